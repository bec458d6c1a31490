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
 * still shows it, or some slot has seen it. A queue inside one process leaves out these notes.
 */
#ifndef HEMIOLA_SYNC_QUEUE_SWAP_H
#define HEMIOLA_SYNC_QUEUE_SWAP_H

#include "queue_state.h"

#include <hemiola/sized.h>

/* How many places ahead a buffer is fetched, one that shares its line, and the cells themselves. */
enum { HM_LOOK_AHEAD = 4, HM_SHORT_AHEAD = 16, HM_CELLS_AHEAD = 32 };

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

/* The compare-and-swap waits for all earlier stores, so their lines had better be here by then. */
HM_INLINE void hm_fetch_buffer(const hm_queue *queue, uintptr_t cell, bool to_write) {
    const char *buffer = hm_buffer_at(queue, cell);
    for (size_t at = 0; at < queue->spec.size && at < HM_SHORT; at += HM_LINE) {
        if (to_write) {
            hm_prefetch_to_write(buffer + at);
        } else {
            hm_prefetch_to_read(buffer + at);
        }
    }
}

/* Whether hm_swap_quickly() may be used: there is no journal, and one hand for each participant. */
static inline bool hm_swaps_quickly(const hm_queue *queue) {
    return !hm_is_plain(queue) && !hm_is_shared(queue) && queue->spec.batch == 1;
}

/*
 * The usual swap, where the cell at the participant's position is ready and nobody races for it.
 * Gives the buffer that it got, or else NULL.
 */
HM_INLINE char *hm_swap_quickly(hm_participant *self, bool produces) {
    const hm_queue *queue = &self->queue;
    const uintptr_t position = self->position;
    const uintptr_t mask = queue->index_mask;
    const uintptr_t turn = queue->turn;
    _Atomic(uintptr_t) *at = &queue->cells[position & mask];
    volatile uint32_t *hand = hm_hands(queue, self->slot);
    uintptr_t cell = atomic_load_explicit(at, memory_order_relaxed);
    const uintptr_t offer = ((position & (0 - turn)) + turn) | *hand;
    /* Pairs with itself, and with load_cell() and replace(). */
    if ((cell ^ position) >= turn ||
        !atomic_compare_exchange_strong_explicit(at, &cell, offer, memory_order_acq_rel,
                                                 memory_order_relaxed)) {
        return NULL;
    }
    *hand = (uint32_t)(cell & mask);
    self->position = hm_advance(queue, position, 1);
    if (self->streak > 2 && (position & mask) + HM_CELLS_AHEAD < queue->length) {
        hm_prefetch_to_write(at + HM_CELLS_AHEAD);
    }
    const uintptr_t ahead = queue->stride < HM_LINE ? HM_SHORT_AHEAD : HM_LOOK_AHEAD;
    if ((position & mask) + ahead < queue->length) {
        const uintptr_t later = atomic_load_explicit(at + ahead, memory_order_relaxed);
        if ((later ^ position) < turn) {
            hm_fetch_buffer(queue, later, produces);
        }
    }
    return hm_buffer_at(queue, cell);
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
    self->slot->cursor.held = hm_span(self->batch_start, self->limit);
}

#endif
