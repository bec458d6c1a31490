/* The state of a start-up. A step's rank is its place in the sequence. */
#ifndef HEMIOLA_EXECUTIVE_STARTUP_STATE_H
#define HEMIOLA_EXECUTIVE_STARTUP_STATE_H

#include <hemiola/broadcast.h>
#include <hemiola/queue.h>
#include <hemiola/startup.h>

#define HM_NO_STEP UINT32_MAX

enum { HM_STEPS_IN_WORD = 32, HM_STARTUP_LINE = 64 };

typedef struct hm_step_state {
    /* How many of the steps that it follows have not ended. */
    _Atomic(uint32_t) waits_for;
    uint32_t rank;
    /* Its part of `followers`. */
    uint32_t first_follower;
    uint32_t follower_count;
} hm_step_state;

typedef struct hm_step_worker {
    /* 1 while it has nothing to do. Whoever else takes that back to 0 owes it one signal. */
    _Alignas(HM_STARTUP_LINE) _Atomic(uint32_t) idle;
    hm_signal semaphore;
    uint32_t core;
    /* Unless the mode is dynamic, the rank from which it looks for its next step. */
    uint32_t cursor;
    bool needed;
    bool started;
    struct hm_startup_state *state;
    /* Its end of each worker's `inbox`. */
    hm_producer *outboxes;
    hm_queue inbox;
    hm_consumer receiver;
    hm_thread thread;
} hm_step_worker;

typedef struct hm_startup_state {
    const hm_startup *spec;
    hm_step_worker *workers;
    hm_step_state *steps;
    uint32_t *followers;
    /* A bit for each rank: the step may start, and no worker has taken it. */
    _Atomic(uint32_t) *ready;
    _Atomic(uint32_t) untaken;
    /* The next two are written before this is sent. */
    hm_broadcast go;
    hm_time origin;
    bool cancelled;
    /* Whether two cores are one CPU, so that a spinner can be in the way. */
    bool crowded;
} hm_startup_state;

/** Builds the state in `storage`. NULL if `sequence` is not an order in which the steps can run. */
hm_startup_state *hm_startup_lay_out(const hm_startup *spec, void *storage);

/** Whether the step can end up on this core, in the start-up's mode. */
bool hm_step_belongs(const hm_startup *spec, uint32_t step, uint32_t core);

static inline void hm_step_offer(hm_startup_state *state, uint32_t step) {
    const uint32_t rank = state->steps[step].rank;
    /* Pairs with the acquire in take_rank(). */
    atomic_fetch_or_explicit(&state->ready[rank / HM_STEPS_IN_WORD],
                             UINT32_C(1) << rank % HM_STEPS_IN_WORD, memory_order_release);
}

#endif
