/*
 * The queue for many: a ring of one-word cells, each of which always owns one buffer.
 *
 * Each participant has buffers of its own, in its hands. One compare-and-swap trades one of them
 * for a cell's and moves the cell to its next turn: a producer gives a message for a spare, and a
 * consumer a spare for a message. So there is no state in between in which to stall the others.
 *
 * There is no head or tail. Cells change in order, so each participant finds its end of the queue
 * by searching on from where it last was.
 *
 * A cell is a turn, the slot that last swapped there, and a buffer. Whoever is about to replace
 * it first notes that it saw it. So a dead participant's last swap landed exactly if the cell
 * still shows it, or some slot has seen it.
 */
#ifndef HEMIOLA_SYNC_QUEUE_SWAP_H
#define HEMIOLA_SYNC_QUEUE_SWAP_H

#include "queue_state.h"

static inline volatile uint32_t *hm_hands(const hm_queue *queue, hm_slot *slot) {
    return (volatile uint32_t *)&slot->seen[hm_slot_count(queue)];
}

/* A consumer's batch starts at one hand and ends without wrapping. A producer's goes round. */
static inline uint32_t hm_hand_for(const hm_participant *self, uint32_t index) {
    const uint32_t hand = (uint32_t)self->batch_start + index;
    return hand >= self->queue.spec.batch ? hand - self->queue.spec.batch : hand;
}

static inline char *hm_swap_buffer(const hm_participant *self, uint32_t index) {
    return hm_buffer_at(&self->queue, hm_hands(&self->queue, self->slot)[hm_hand_for(self, index)]);
}

void hm_swap_format(const hm_queue *queue);

/** Completes the journal of the slot's last owner, and goes on from there. */
void hm_swap_resume(hm_participant *self);

/** Commits the first reserved message. If the queue is full, fails unless `evict`. */
bool hm_swap_commit(hm_participant *self, bool evict);

uint32_t hm_swap_take(hm_participant *self, uint32_t most);

/* The hands from `first` up to `end`. */
static inline uintptr_t hm_span(uintptr_t first, uintptr_t end) {
    return first << 16U | end;
}

/* A consumer's `limit` is the end of the hands in which its predecessor left messages. */
static inline void hm_swap_release(hm_participant *self) {
    self->batch_start += self->held;
    if (self->batch_start >= self->limit) {
        self->batch_start = 0;
        self->limit = 0;
    }
    self->slot->held = hm_span(self->batch_start, self->limit);
}

#endif
