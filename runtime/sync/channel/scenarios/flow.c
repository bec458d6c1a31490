/* A reader asks for values by number while the writer runs ahead, or lags and has to wake it. */
/* Weakens: flow */
#include "../flow.h"
#include "../../../verify/scenario.h"

#include <hemiola/port.h>

enum { BUFFERS = 2, WRITES = 4 };

static struct state {
    hm_flow flow;
    hm_flow_slot slots[BUFFERS];
    hm_flow_pin pin;
    hm_flow_waiter waiter;
    hm_signal alarm;
    _Atomic(uint64_t) halves[BUFFERS][2];
    uint64_t plain[BUFFERS];
} state;

static void write_all(void) {
    for (uint64_t number = 1; number <= WRITES; number++) {
        const uint32_t buffer = hm_flow_write_begin(&state.flow, number);
        state.plain[buffer] = number;
        atomic_store_explicit(&state.halves[buffer][0], number, memory_order_relaxed);
        atomic_store_explicit(&state.halves[buffer][1], number, memory_order_relaxed);
        hm_flow_write_end(&state.flow, number, true);
        if (hm_flow_wakes(&state.waiter, number)) {
            hm_signal_raise(&state.alarm);
        }
    }
}

/* With `kept`, the value was pinned before it was written, so it cannot be lost. */
static void read_value(hm_flow_pin *pin, uint64_t number, bool kept) {
    if (!hm_flow_has(&state.flow, number) && hm_flow_enlist(&state.flow, &state.waiter, number)) {
        hm_signal_wait(&state.alarm, HM_NEVER);
    }
    const uint32_t buffer = hm_flow_read_begin(&state.flow, pin, number);
    const uint64_t first = atomic_load_explicit(&state.halves[buffer][0], memory_order_relaxed);
    const uint64_t second = atomic_load_explicit(&state.halves[buffer][1], memory_order_relaxed);
    CHECK(!kept || state.plain[buffer] == number);
    CHECK(hm_flow_read_end(&state.flow, buffer, number) ? first == number && second == number
                                                        : !kept);
}

static void run(void (*part)(unsigned), uint32_t pins, uint64_t kept) {
    state = (struct state){
        .flow = {.slots = state.slots, .pins = &state.pin, .buffers = BUFFERS, .pin_count = pins}};
    hm_flow_keep(&state.pin, kept);
    run_threads(part, 2);
}

static void write_or_read_slowly(unsigned thread) {
    if (thread == 0) {
        write_all();
        return;
    }
    read_value(&state.pin, 1, true);
    hm_flow_keep(&state.pin, 3);
    read_value(&state.pin, 3, false);
}

SCENARIO(slow_reader, 3) {
    run(write_or_read_slowly, 1, 1);
}

static void write_or_read_fast(unsigned thread) {
    if (thread == 0) {
        write_all();
        return;
    }
    read_value(NULL, 0, false);
    read_value(NULL, 2, false);
}

SCENARIO(fast_reader, 3) {
    run(write_or_read_fast, 0, 0);
}

static void write_or_read_initial(unsigned thread) {
    if (thread == 0) {
        write_all();
    } else {
        read_value(&state.pin, 0, true);
    }
}

SCENARIO(initial_value, 3) {
    run(write_or_read_initial, 1, 0);
}
