/*
 * Owned words. The kernel's mutexes cannot serve: they are not taken with a compare-and-swap, and
 * they pass no priority along a chain of owners. All here runs with the scheduler suspended.
 */
#include "kernel.h"

#define WAITERS UINT32_C(0x80000000)

static uint32_t last_turn;

static uint32_t id_in(_Atomic(uint32_t) *word) {
    return atomic_load_explicit(word, memory_order_relaxed) & HM_OWNER_BITS;
}

/* NULL if there is no word, or if its owner has ended. */
static hm_rtos_task *owner_of(_Atomic(uint32_t) *word) {
    const uint32_t id = word != NULL ? id_in(word) : 0;
    hm_rtos_task *task = id != 0 ? hm_rtos_tasks : NULL;
    while (task != NULL && task->id != id) {
        task = task->next;
    }
    return task;
}

/* Gives `owner` the priority of its most urgent waiter, and so on for the owner that it awaits. */
static void settle(hm_rtos_task *owner) {
    for (; owner != NULL; owner = owner_of(owner->awaited)) {
        UBaseType_t highest = 0;
        for (hm_rtos_task *task = hm_rtos_tasks; task != NULL; task = task->next) {
            if (task->awaited != NULL && id_in(task->awaited) == owner->id) {
                const UBaseType_t urgency = hm_rtos_urgency(task);
                highest = urgency > highest ? urgency : highest;
            }
        }
        if (highest == owner->inherited) {
            return;
        }
        hm_rtos_inherit(owner, highest);
    }
}

static bool could_never_get(const hm_rtos_task *self, _Atomic(uint32_t) *word) {
    const hm_rtos_task *owner = owner_of(word);
    if (owner == NULL) {
        return true;
    }
    while (owner != NULL && owner != self) {
        owner = owner_of(owner->awaited);
    }
    return owner == self;
}

/* HM_TIMEOUT means that the caller is now a waiter. */
static hm_status take_or_queue(hm_rtos_task *self, _Atomic(uint32_t) *word) {
    uint32_t seen = atomic_load_explicit(word, memory_order_relaxed);
    /* With WAITERS set, its owner on another core can no longer give the word back unseen. */
    while (!atomic_compare_exchange_weak_explicit(word, &seen,
                                                  seen == 0 ? self->id : seen | WAITERS,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    if (seen == 0) {
        return HM_OK;
    }
    if (could_never_get(self, word)) {
        atomic_store_explicit(word, seen, memory_order_relaxed);
        return HM_DEADLOCK;
    }
    self->awaited = word;
    self->turn = ++last_turn;
    atomic_store_explicit(&self->granted, 0, memory_order_relaxed);
    settle(owner_of(word));
    return HM_TIMEOUT;
}

static void give_up(hm_rtos_task *task) {
    hm_rtos_task *owner = owner_of(task->awaited);
    task->awaited = NULL;
    settle(owner);
}

static bool is_granted(hm_rtos_task *self) {
    /* Pairs with the release in pass(). */
    return atomic_load_explicit(&self->granted, memory_order_acquire) != 0;
}

hm_status hm_owner_wait(_Atomic(uint32_t) *word, hm_time deadline) {
    hm_rtos_task *self = hm_rtos_self();
    vTaskSuspendAll();
    const hm_status status = take_or_queue(self, word);
    (void)xTaskResumeAll();
    if (status != HM_TIMEOUT) {
        return status;
    }
    while (!is_granted(self) && hm_now() < deadline) {
        hm_word_wait(&self->granted, 0, false, deadline);
    }
    if (!is_granted(self)) {
        vTaskSuspendAll();
        give_up(self);
        (void)xTaskResumeAll();
    }
    return is_granted(self) ? HM_OK : HM_TIMEOUT;
}

static bool goes_before(hm_rtos_task *task, hm_rtos_task *other) {
    const UBaseType_t urgency = hm_rtos_urgency(task);
    const UBaseType_t others = hm_rtos_urgency(other);
    return urgency != others ? urgency > others : hm_rtos_came_sooner(task, other);
}

static void pass(_Atomic(uint32_t) *word) {
    hm_rtos_task *heir = NULL;
    uint32_t more = 0;
    for (hm_rtos_task *task = hm_rtos_tasks; task != NULL; task = task->next) {
        if (task->awaited == word) {
            more = heir != NULL ? WAITERS : 0;
            heir = heir == NULL || goes_before(task, heir) ? task : heir;
        }
    }
    /* Pairs with the acquires in hm_owner_try() and hm_owner_await(). */
    atomic_store_explicit(word, heir != NULL ? heir->id | more : 0, memory_order_release);
    if (heir != NULL) {
        heir->awaited = NULL;
        settle(heir);
        atomic_store_explicit(&heir->granted, 1, memory_order_release);
        hm_word_wake(&heir->granted, false);
    }
}

void hm_owner_pass(_Atomic(uint32_t) *word) {
    hm_rtos_task *self = hm_rtos_self();
    vTaskSuspendAll();
    pass(word);
    settle(self);
    (void)xTaskResumeAll();
}

void hm_rtos_disown(hm_rtos_task *task) {
    give_up(task);
    for (const hm_rtos_task *waiter = hm_rtos_tasks; waiter != NULL; waiter = waiter->next) {
        if (waiter->awaited != NULL && id_in(waiter->awaited) == task->id) {
            pass(waiter->awaited);
        }
    }
}
