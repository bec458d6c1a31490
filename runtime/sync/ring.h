/* One task's events, on their way to the thread that drains them. */
#ifndef HEMIOLA_SYNC_RING_H
#define HEMIOLA_SYNC_RING_H

#include <hemiola/trace.h>

typedef struct hm_ring {
    hm_event *events;
    /* A power of two. */
    uint32_t capacity;
    uint32_t dropped;
    _Atomic(uint32_t) written;
    _Atomic(uint32_t) read;
    /* Unless this is NULL, new events push out the oldest until it is set, and are ignored after.
     */
    _Atomic(bool) *frozen;
} hm_ring;

/** The place of the next event. If the ring is full, counts a drop and gives NULL. */
static inline hm_event *hm_ring_reserve(hm_ring *ring) {
    const uint32_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    if (ring->frozen != NULL && atomic_load_explicit(ring->frozen, memory_order_relaxed)) {
        return NULL;
    }
    /* Pairs with the release in hm_ring_take(). */
    if (written - atomic_load_explicit(&ring->read, memory_order_acquire) == ring->capacity) {
        if (ring->frozen == NULL) {
            ring->dropped += ring->dropped < UINT32_MAX;
            return NULL;
        }
        atomic_store_explicit(&ring->read, written + 1 - ring->capacity, memory_order_relaxed);
    }
    return &ring->events[written & (ring->capacity - 1)];
}

/** Appends the reserved event, and fills in its `dropped`. */
static inline void hm_ring_commit(hm_ring *ring, hm_event *event) {
    const uint32_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    event->dropped = ring->dropped;
    ring->dropped = 0;
    /* Pairs with the acquire in hm_ring_take(). */
    atomic_store_explicit(&ring->written, written + 1, memory_order_release);
}

/** Wait-free, for one producer. If the ring is full, counts a drop and returns false. */
bool hm_ring_push(hm_ring *ring, const hm_event *event);

/** How many events the consumer could take. It sees all that was written before them. */
size_t hm_ring_waiting(hm_ring *ring);

/** Wait-free, for one consumer. Returns how many events it took. */
size_t hm_ring_take(hm_ring *ring, hm_event *events, size_t capacity);

#endif
