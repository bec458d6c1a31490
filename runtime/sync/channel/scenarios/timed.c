/* A reader asks for the values of instants while the writer runs ahead of it. */
#include "../timed.h"
#include "../../../verify/scenario.h"

/* Value n shows from instant n × STEP on. */
enum { BUFFERS = 3, WRITES = 4, STEP = 10 };

static struct state {
    hm_timed timed;
    hm_timed_slot slots[BUFFERS];
    hm_timed_pin pin;
    _Atomic(hm_time) clock;
    _Atomic(hm_time) halves[BUFFERS][2];
    hm_time plain[BUFFERS];
} state;

static hm_time read_clock(void) {
    return atomic_load_explicit(&state.clock, memory_order_seq_cst);
}

/* Each value is written before it shows if `ahead`, and otherwise shows as its write ends. */
static void write_all(bool ahead) {
    for (hm_time number = 1; number <= WRITES; number++) {
        const uint32_t buffer = hm_timed_write_begin(&state.timed, read_clock());
        state.plain[buffer] = number;
        atomic_store_explicit(&state.halves[buffer][0], number, memory_order_relaxed);
        atomic_store_explicit(&state.halves[buffer][1], number, memory_order_relaxed);
        if (!ahead) {
            atomic_store_explicit(&state.clock, number * STEP, memory_order_seq_cst);
        }
        hm_timed_write_end(&state.timed, number * STEP);
        atomic_store_explicit(&state.clock, number * STEP, memory_order_seq_cst);
    }
}

/* Gives the value's number, or -1 if the read was refused. With `kept`, it cannot be. */
static hm_time finish_read(bool kept) {
    const uint32_t buffer = state.pin.buffer;
    const hm_time first = atomic_load_explicit(&state.halves[buffer][0], memory_order_relaxed);
    const hm_time second = atomic_load_explicit(&state.halves[buffer][1], memory_order_relaxed);
    CHECK(!kept || state.plain[buffer] == first);
    const bool holds = hm_timed_holds(&state.timed, &state.pin);
    hm_timed_read_end(&state.pin);
    CHECK(holds ? first == second : !kept);
    return holds ? first : -1;
}

static hm_time read_at(hm_time instant, bool kept) {
    hm_timed_ask(&state.pin, instant);
    hm_timed_read_begin(&state.timed, &state.pin, instant);
    return finish_read(kept);
}

static void run(void (*part)(unsigned), uint32_t instants) {
    state = (struct state){
        .timed = {.slots = state.slots, .pins = &state.pin, .buffers = BUFFERS, .pin_count = 1},
        .pin = {.instants = instants, .period = STEP}};
    hm_timed_init(&state.timed, 0);
    run_threads(part, 2);
}

static void write_or_read_late(unsigned thread) {
    if (thread == 0) {
        write_all(true);
        return;
    }
    CHECK(read_at(0, true) == 0);
    if (read_clock() >= STEP) {
        const hm_time number = read_at(STEP, false);
        CHECK(number == 1 || number == -1);
    }
}

SCENARIO(an_expected_value_is_kept_and_a_lost_one_is_refused, 3) {
    run(write_or_read_late, 1);
}

/* A value that shows as it is written may be missed while its write is ending. */
static void write_or_read_now(unsigned thread, bool ahead) {
    if (thread == 0) {
        write_all(ahead);
        return;
    }
    for (int round = 0; round < 2; round++) {
        const hm_time before = read_clock();
        hm_timed_ask(&state.pin, before);
        hm_timed_read_begin(&state.timed, &state.pin, read_clock());
        const hm_time shows = finish_read(true) * STEP;
        CHECK(shows >= before - (ahead ? 0 : STEP) && shows <= read_clock());
    }
}

static void write_ahead_or_read_now(unsigned thread) {
    write_or_read_now(thread, true);
}

static void write_at_once_or_read_now(unsigned thread) {
    write_or_read_now(thread, false);
}

SCENARIO(the_present_value_is_never_early_or_stale, 3) {
    run(write_ahead_or_read_now, 0);
}

SCENARIO(the_present_value_of_a_direct_writer_is_never_lost, 3) {
    run(write_at_once_or_read_now, 0);
}
