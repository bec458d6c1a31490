/*
 * The plain queue: a ring of buffers, each ending in a stamp that says on which lap it was last
 * committed. The consumer polls the message itself, and the producer looks at the consumer only
 * when it runs out of known room. Neither needs a read-modify-write.
 *
 * The ring is two batches longer than the capacity, so what the producer reserves beyond a full
 * queue never reaches what the consumer holds behind it.
 *
 * A producer's `limit` is the first position that it does not know to have room. A consumer's is
 * the end of what its predecessor held.
 */
#ifndef HEMIOLA_SYNC_QUEUE_PLAIN_H
#define HEMIOLA_SYNC_QUEUE_PLAIN_H

#include "../../port/prefetch.h"
#include "queue_state.h"

static inline size_t hm_stamp_offset(uint32_t size) {
    return ((size_t)size + sizeof(uint32_t) - 1) & ~(sizeof(uint32_t) - 1);
}

static inline _Atomic(uint32_t) *hm_stamp_at(const hm_queue *queue, uintptr_t position) {
    return (_Atomic(uint32_t) *)(hm_buffer_at(queue, position) + hm_stamp_offset(queue->spec.size));
}

/* Odd, so that a buffer that was never used has none. */
static inline uint32_t hm_stamp_for(const hm_queue *queue, uintptr_t position) {
    return (uint32_t)(position >> queue->index_bits) | 1U;
}

static inline bool hm_is_committed(const hm_queue *queue, uintptr_t position) {
    /* Pairs with the release in hm_plain_commit(). */
    return atomic_load_explicit(hm_stamp_at(queue, position), memory_order_acquire) ==
           hm_stamp_for(queue, position);
}

static inline uintptr_t hm_plain_taken(const hm_queue *queue) {
    /* Pairs with the release in hm_plain_take(). */
    return atomic_load_explicit(&hm_slot_at(queue, 1)->taken, memory_order_acquire);
}

static inline void hm_plain_format(const hm_queue *queue) {
    hm_slot *consumer = hm_slot_at(queue, 1);
    atomic_init(&consumer->taken, hm_first_position(queue));
    consumer->held = hm_first_position(queue);
}

/* Goes on from where the slot's last owner stopped. */
static inline void hm_plain_resume(hm_participant *self) {
    const hm_queue *queue = &self->queue;
    const uintptr_t taken = hm_plain_taken(queue);
    if (hm_is_consumer(self)) {
        self->position = self->slot->held;
        self->limit = taken;
        return;
    }
    self->limit = hm_advance(queue, taken, queue->spec.capacity);
    self->position = taken;
    while (hm_is_committed(queue, self->position)) {
        self->position = hm_advance(queue, self->position, 1);
    }
}

/* Looks at the consumer, and says how many messages the producer may now commit. */
static inline uintptr_t hm_plain_room(hm_participant *self) {
    const hm_queue *queue = &self->queue;
    self->limit = hm_advance(queue, hm_plain_taken(queue), queue->spec.capacity);
    const uintptr_t from = self->position & queue->index_mask;
    const uintptr_t to = self->limit & queue->index_mask;
    return to >= from ? to - from : to + queue->length - from;
}

static inline bool hm_plain_commit(hm_participant *self) {
    const hm_queue *queue = &self->queue;
    const uintptr_t position = self->position;
    if (position == self->limit && hm_plain_room(self) == 0) {
        return false;
    }
    _Atomic(uint32_t) *stamp = hm_stamp_at(queue, position);
    const uint32_t value = hm_stamp_for(queue, position);
    self->position = hm_advance(queue, position, 1);
    atomic_store_explicit(stamp, value, memory_order_release);
    return true;
}

static inline void hm_plain_release(hm_participant *self) {
    self->slot->held = self->position;
}

static inline uint32_t hm_plain_take(hm_participant *self, uint32_t most) {
    const hm_queue *queue = &self->queue;
    uintptr_t position = self->position;
    uint32_t count = 0;
    self->batch_start = position;
    self->redelivered = position != self->limit;
    if (self->redelivered) {
        for (; count < most && position != self->limit; count++) {
            position = hm_advance(queue, position, 1);
        }
        self->position = position;
        return count;
    }
    /* So that the start of the message travels together with its stamp, and not after it. */
    hm_prefetch_to_read(hm_buffer_at(queue, position));
    for (; count < most && hm_is_committed(queue, position); count++) {
        position = hm_advance(queue, position, 1);
    }
    if (count > 0) {
        self->position = position;
        self->limit = position;
        atomic_store_explicit(&self->slot->taken, position, memory_order_release);
    }
    return count;
}

#endif
