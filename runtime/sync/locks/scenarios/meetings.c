/* Plain data passes through a broadcast, a barrier and a word. A lost wake-up is a deadlock. */
/* Weakens: broadcast barrier atomic */
#include "../../../verify/scenario.h"

#include <hemiola/atomic.h>
#include <hemiola/barrier.h>

enum { ROUNDS = 2 };

static struct state {
    hm_actor actors[MOST_THREADS];
    hm_broadcast broadcast;
    hm_barrier barrier;
    hm_atomic word;
    unsigned written[ROUNDS][MOST_THREADS];
    unsigned threads;
} state;

static void run(void (*part)(unsigned), unsigned threads, hm_time spin) {
    state = (struct state){.threads = threads};
    hm_barrier_init(&state.barrier, threads, spin, false);
    for (unsigned i = 0; i < threads; i++) {
        hm_actor_init(&state.actors[i], HM_LEVEL_NORMAL);
    }
    run_threads(part, threads);
}

static void send_or_wait(unsigned thread) {
    for (uint32_t seen = 0; seen < ROUNDS;) {
        if (thread == 0) {
            state.written[seen++][0] = 1;
            hm_broadcast_send(&state.broadcast);
            continue;
        }
        CHECK(hm_broadcast_wait(&state.broadcast, &state.actors[thread], &seen, HM_NEVER) == HM_OK);
        CHECK(state.written[seen - 1][0] == 1);
    }
}

SCENARIO(two_events_for_two_waiters, 3) {
    run(send_or_wait, 3, 0);
}

static void two_send_one_waits(unsigned thread) {
    if (thread > 0) {
        state.written[0][thread] = 1;
        hm_broadcast_send(&state.broadcast);
        return;
    }
    for (uint32_t seen = 0; seen < 2;) {
        CHECK(hm_broadcast_wait(&state.broadcast, &state.actors[0], &seen, HM_NEVER) == HM_OK);
    }
    CHECK(state.written[0][1] == 1 && state.written[0][2] == 1);
}

SCENARIO(two_senders, 4) {
    run(two_send_one_waits, 3, 0);
}

static void meet(unsigned thread) {
    for (unsigned round = 0; round < ROUNDS; round++) {
        state.written[round][thread] = 1;
        CHECK(hm_barrier_wait(&state.barrier, &state.actors[thread]) == HM_OK);
        for (unsigned other = 0; other < state.threads; other++) {
            CHECK(state.written[round][other] == 1);
        }
    }
}

SCENARIO(barrier_of_three, 2) {
    run(meet, 3, 0);
}

SCENARIO(spinning_barrier_of_two, 4) {
    run(meet, 2, 1000);
}

static void publish_or_look(unsigned thread) {
    if (thread == 0) {
        state.written[0][0] = 1;
        hm_atomic_write(&state.word, 1);
    } else if (hm_atomic_read(&state.word) == 1) {
        CHECK(state.written[0][0] == 1);
    }
}

SCENARIO(word_that_publishes, 2) {
    run(publish_or_look, 2, 0);
}
