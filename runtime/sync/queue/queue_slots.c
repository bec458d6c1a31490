/* Who may use a queue: joining, leaving, and taking over from the dead. */
#include "queue_plain.h"
#include "queue_swap.h"
#include "queue_wait.h"

#define MOVE_TIME INT64_C(2000000)

enum { JOIN_ATTEMPTS = 10 };

/* Always 0. A quiet participant looks here for sleepers. */
static _Atomic(uint32_t) silent_bell;

static uint32_t owner_of(const hm_queue *queue, uint32_t number) {
    return atomic_load_explicit(&hm_slot_at(queue, number)->owner, memory_order_relaxed);
}

static bool pass_slot(const hm_queue *queue, uint32_t number, uint32_t from, uint32_t to) {
    /* Hands the slot's journal from each owner to the next. */
    return atomic_compare_exchange_strong_explicit(&hm_slot_at(queue, number)->owner, &from, to,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

static void announce_abandoned(const hm_queue *queue) {
    /* Pairs with the acquire in has_leftovers(). */
    atomic_fetch_add_explicit(&queue->header->recoveries, 1, memory_order_release);
    hm_bell_ring(queue, &queue->header->messages);
}

uint32_t hm_queue_recover(const hm_queue *queue) {
    uint32_t freed = 0;
    bool abandoned = false;
    for (uint32_t i = 0; hm_is_shared(queue) && i < hm_slot_count(queue); i++) {
        const uint32_t owner = owner_of(queue, i);
        if (owner >= HM_FIRST_MARK && owner != queue->mark &&
            !queue->is_marked(&queue->region, owner)) {
            freed += pass_slot(queue, i, owner, HM_SLOT_ABANDONED);
        }
        /* Also one that was so before: whoever found it may have died before saying so. */
        abandoned |= i >= queue->spec.producers && owner_of(queue, i) == HM_SLOT_ABANDONED;
    }
    if (abandoned) {
        announce_abandoned(queue);
    }
    return freed;
}

/* Takes one of this side's slots whose owner is `from`. */
static bool sit(hm_participant *self, bool consumes, uint32_t from) {
    const hm_queue *queue = &self->queue;
    const uint32_t end = consumes ? hm_slot_count(queue) : queue->spec.producers;
    for (uint32_t i = consumes ? queue->spec.producers : 0; i < end; i++) {
        if (owner_of(queue, i) == from && pass_slot(queue, i, from, queue->mark)) {
            self->number = i;
            self->slot = hm_slot_at(queue, i);
            self->cursor = &self->slot->cursor;
            return true;
        }
    }
    return false;
}

bool hm_adopt_slot(hm_participant *self) {
    const uint32_t old = self->number;
    if (!sit(self, true, HM_SLOT_ABANDONED)) {
        return false;
    }
    pass_slot(&self->queue, old, self->queue.mark, HM_SLOT_FREE);
    hm_swap_resume(self);
    return true;
}

/* A consumer that adopts a slot has two for an instant, so a second look may find one free. */
static bool find_slot(hm_participant *self, bool consumes) {
    const hm_queue *queue = &self->queue;
    for (int attempt = 1;; attempt++) {
        hm_queue_recover(queue);
        if (sit(self, consumes, HM_SLOT_ABANDONED) || sit(self, consumes, HM_SLOT_FREE)) {
            return true;
        }
        if (!consumes || queue->spec.consumers == 1 || attempt == JOIN_ATTEMPTS ||
            atomic_load_explicit(&queue->header->recoveries, memory_order_relaxed) == 0) {
            return false;
        }
        hm_sleep_until(hm_now() + attempt * MOVE_TIME);
    }
}

static hm_status join_queue(hm_participant *self, const hm_queue *queue, uint32_t options,
                            bool consumes) {
    *self = (hm_participant){.queue = *queue, .options = options};
    if (!find_slot(self, consumes)) {
        return HM_EXHAUSTED;
    }
    if (hm_is_plain(queue)) {
        hm_plain_resume(self);
    } else {
        hm_swap_resume(self);
    }
    /* The slot's last owner may have died before it could ring. */
    hm_bell *others = consumes ? &queue->header->room : &queue->header->messages;
    if ((options & HM_QUIET) != 0) {
        atomic_store_explicit(&others->unreliable, 1, memory_order_relaxed);
    }
    self->bell = (options & HM_QUIET) != 0 ? &silent_bell : &others->state;
    hm_queue_aim(self);
    hm_bell_ring(queue, others);
    return HM_OK;
}

hm_status hm_producer_join(hm_producer *producer, const hm_queue *queue, uint32_t options) {
    const uint32_t policy = options & ~(uint32_t)HM_QUIET;
    const bool valid = policy == 0 || policy == HM_DROP_NEWEST ||
                       (policy == HM_DROP_OLDEST && queue->spec.overwrite);
    return valid ? join_queue(&producer->self, queue, options, false) : HM_INVALID;
}

hm_status hm_consumer_join(hm_consumer *consumer, const hm_queue *queue, uint32_t options) {
    const bool valid = options == 0 || options == HM_QUIET;
    return valid ? join_queue(&consumer->self, queue, options, true) : HM_INVALID;
}

static void leave_queue(hm_participant *self, uint32_t state) {
    pass_slot(&self->queue, self->number, self->queue.mark, state);
    self->slot = NULL;
}

void hm_producer_leave(hm_producer *producer) {
    leave_queue(&producer->self, HM_SLOT_FREE);
}

void hm_consumer_leave(hm_consumer *consumer) {
    hm_participant *self = &consumer->self;
    hm_queue_release(consumer);
    const bool leftovers = !hm_is_plain(&self->queue) && self->limit != 0;
    leave_queue(self, leftovers ? HM_SLOT_ABANDONED : HM_SLOT_FREE);
    if (leftovers) {
        announce_abandoned(&self->queue);
    }
}

uint64_t hm_queue_dropped(const hm_queue *queue) {
    uint64_t dropped = 0;
    for (uint32_t i = 0; i < queue->spec.producers; i++) {
        dropped += atomic_load_explicit(&hm_slot_at(queue, i)->dropped, memory_order_relaxed);
    }
    return dropped;
}
