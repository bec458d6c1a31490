/*
 * The queue is the users' tickets, so no inner lock guards it that a preempted thread could hold.
 * A waiter publishes its ticket and then tries the lock; a holder opens the lock and then looks for
 * tickets. Each has a fence between the two, so at least one of them sees the other.
 */
#include "levels.h"

#include <hemiola/mpcp.h>

void hm_mpcp_join(hm_mpcp_user *user, hm_mpcp *lock, hm_actor *actor, int64_t priority,
                  hm_level ceiling) {
    *user = (hm_mpcp_user){.lock = lock,
                           .actor = actor,
                           .next = lock->users,
                           .priority = priority,
                           .ceiling = ceiling};
    lock->users = user;
}

static bool take_if_open(hm_mpcp *lock) {
    /* Pairs with the release in pass_on(). */
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static hm_mpcp_user *first_waiter(hm_mpcp *lock) {
    hm_mpcp_user *first = NULL;
    uint32_t first_ticket = 0;
    for (hm_mpcp_user *user = lock->users; user != NULL; user = user->next) {
        const uint32_t ticket = atomic_load_explicit(&user->ticket, memory_order_relaxed);
        const bool came_sooner = ticket - first_ticket > UINT32_MAX / 2;
        if (ticket != 0 && (first == NULL || user->priority > first->priority ||
                            (user->priority == first->priority && came_sooner))) {
            first = user;
            first_ticket = ticket;
        }
    }
    return first;
}

/* The caller has the lock, and gives it to the first waiter or leaves it open. */
static void pass_on(hm_mpcp *lock) {
    do {
        hm_mpcp_user *waiter = first_waiter(lock);
        if (waiter != NULL) {
            atomic_store_explicit(&waiter->ticket, 0, memory_order_relaxed);
            atomic_store_explicit(&waiter->actor->ready_at, hm_now(), memory_order_relaxed);
            hm_signal_raise(&waiter->actor->granted);
            return;
        }
        atomic_store_explicit(&lock->held, false, memory_order_release);
        atomic_thread_fence(memory_order_seq_cst);
    } while (first_waiter(lock) != NULL && take_if_open(lock));
}

static void await_grant(hm_mpcp_user *user) {
    hm_mpcp *lock = user->lock;
    hm_actor *actor = user->actor;
    actor->waits++;
    if (actor->on_spin != NULL) {
        actor->on_spin(actor);
    }
    atomic_store_explicit(&actor->ready_at, 0, memory_order_relaxed);
    const uint32_t ticket = atomic_fetch_add_explicit(&lock->tickets, 2, memory_order_relaxed) + 1;
    atomic_store_explicit(&user->ticket, ticket, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
    if (take_if_open(lock)) {
        pass_on(lock);
    }
    hm_time not_granted = 0;
    atomic_compare_exchange_strong_explicit(&actor->ready_at, &not_granted, HM_NEVER,
                                            memory_order_relaxed, memory_order_relaxed);
    hm_signal_wait(&actor->granted, HM_NEVER);
    hm_actor_resume(actor);
}

hm_status hm_mpcp_lock(hm_mpcp_user *user) {
    hm_actor *actor = user->actor;
    if (!hm_actor_holds_nothing(actor)) {
        return HM_NESTED;
    }
    user->restore = actor->level;
    if (hm_actor_raise(actor, user->ceiling) != HM_OK) {
        return HM_REFUSED;
    }
    if (!take_if_open(user->lock)) {
        /* A waiter sleeps at its ceiling, so that the grant alone makes it preempt its core. */
        if (hm_actor_enforce(actor, actor->level) != HM_OK) {
            return HM_REFUSED;
        }
        await_grant(user);
    }
    hm_actor_set_global(actor, user);
    return HM_OK;
}

hm_status hm_mpcp_unlock(hm_mpcp_user *user) {
    if (user->actor->innermost != user) {
        return HM_NOT_HELD;
    }
    hm_actor_set_global(user->actor, NULL);
    pass_on(user->lock);
    hm_actor_lower(user->actor, user->restore);
    return HM_OK;
}
