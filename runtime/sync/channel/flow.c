#include "flow.h"

static uint32_t tag_of(uint64_t number) {
    return (uint32_t)(2 * number);
}

static bool has_tag(hm_flow *flow, uint32_t buffer, uint32_t tag) {
    return atomic_load_explicit(&flow->slots[buffer].tag, memory_order_relaxed) == tag;
}

static _Atomic(uint32_t) *home_of(hm_flow *flow, uint64_t number) {
    return &flow->slots[number % flow->buffers].home;
}

/* The buffer that holds the value, if any does. It is 0 for the initial value. */
static uint32_t find(hm_flow *flow, hm_flow_pin *pin, uint64_t number) {
    /* Pairs with the releases in hm_flow_write_begin(). */
    const uint32_t home = atomic_load_explicit(home_of(flow, number), memory_order_acquire);
    return pin == NULL || has_tag(flow, home, tag_of(number))
               ? home
               : atomic_load_explicit(&pin->buffer, memory_order_relaxed);
}

static void mark_pinned(hm_flow *flow, hm_flow_pin *pin, uint64_t write) {
    /* Pairs with the release in hm_flow_keep(): the reader has done with its earlier values. */
    const uint32_t tag = atomic_load_explicit(&pin->tag, memory_order_acquire);
    /* For a value that is still to come this is wrong, but then no buffer has the tag. */
    const uint32_t age = (tag_of(write) - tag) / 2;
    const uint32_t buffer = find(flow, pin, write - age);
    if (has_tag(flow, buffer, tag)) {
        flow->slots[buffer].pinned_at = write;
        atomic_store_explicit(&pin->buffer, buffer, memory_order_relaxed);
    }
}

uint32_t hm_flow_write_begin(hm_flow *flow, uint64_t number) {
    for (uint32_t i = 0; i < flow->pin_count; i++) {
        mark_pinned(flow, &flow->pins[i], number);
    }
    uint32_t buffer = flow->taken;
    do {
        buffer = buffer + 1 == flow->buffers ? 0 : buffer + 1;
    } while (flow->slots[buffer].pinned_at == number);
    flow->taken = buffer;
    atomic_store_explicit(&flow->slots[buffer].tag, tag_of(number) - 1, memory_order_relaxed);
    /* Unchecked: it only saves a value that was pinned too late to be sure of. */
    atomic_store_explicit(home_of(flow, number), buffer, memory_order_release);
    /* Pairs with the fence in hm_flow_read_end(). */
    atomic_thread_fence(memory_order_release);
    return buffer;
}

void hm_flow_write_end(hm_flow *flow, uint64_t number, bool begun) {
    if (begun) {
        atomic_store_explicit(&flow->slots[flow->taken].tag, tag_of(number), memory_order_relaxed);
    }
    /* Pairs with the acquire in hm_flow_has(). */
    atomic_store_explicit(&flow->written, (uint32_t)number, memory_order_release);
    /* With the fence in hm_flow_enlist(), a reader sees the value or the writer sees it. */
    atomic_thread_fence(memory_order_seq_cst);
}

bool hm_flow_wakes(hm_flow_waiter *waiter, uint64_t number) {
    uint32_t awaited = tag_of(number) - 1;
    return atomic_load_explicit(&waiter->tag, memory_order_relaxed) == awaited &&
           atomic_compare_exchange_strong_explicit(&waiter->tag, &awaited, 0, memory_order_relaxed,
                                                   memory_order_relaxed);
}

bool hm_flow_has(hm_flow *flow, uint64_t number) {
    const uint32_t written = atomic_load_explicit(&flow->written, memory_order_acquire);
    return written - (uint32_t)number <= UINT32_MAX / 2;
}

bool hm_flow_enlist(hm_flow *flow, hm_flow_waiter *waiter, uint64_t number) {
    atomic_store_explicit(&waiter->tag, tag_of(number) - 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
    /* Whichever of the two clears the tag decides. */
    return !hm_flow_has(flow, number) || !hm_flow_wakes(waiter, number);
}

void hm_flow_keep(hm_flow_pin *pin, uint64_t number) {
    atomic_store_explicit(&pin->tag, tag_of(number), memory_order_release);
}

uint32_t hm_flow_read_begin(hm_flow *flow, hm_flow_pin *pin, uint64_t number) {
    return find(flow, pin, number);
}

bool hm_flow_read_end(hm_flow *flow, uint32_t buffer, uint64_t number) {
    /* Pairs with the fence in hm_flow_write_begin(): whoever saw new data sees the new tag. */
    atomic_thread_fence(memory_order_acquire);
    return has_tag(flow, buffer, tag_of(number));
}
