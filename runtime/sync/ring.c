#include "ring.h"

bool hm_ring_push(hm_ring *ring, const hm_event *event) {
    hm_event *slot = hm_ring_reserve(ring);
    if (slot != NULL) {
        *slot = *event;
        hm_ring_commit(ring, slot);
    }
    return slot != NULL;
}

size_t hm_ring_waiting(hm_ring *ring) {
    return atomic_load_explicit(&ring->written, memory_order_acquire) -
           atomic_load_explicit(&ring->read, memory_order_relaxed);
}

size_t hm_ring_take(hm_ring *ring, hm_event *events, size_t capacity) {
    const uint32_t written = atomic_load_explicit(&ring->written, memory_order_acquire);
    uint32_t read = atomic_load_explicit(&ring->read, memory_order_relaxed);
    size_t count = 0;
    while (read != written && count < capacity) {
        events[count++] = ring->events[read++ & (ring->capacity - 1)];
    }
    atomic_store_explicit(&ring->read, read, memory_order_release);
    return count;
}
