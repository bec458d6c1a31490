/* Threads add to a plain counter under each lock, so any gap in its order is a data race. */
/* Weakens: owner msrp mpcp */
#include "../../../verify/scenario.h"

#include <hemiola/ceiling.h>
#include <hemiola/mpcp.h>
#include <hemiola/msrp.h>
#include <hemiola/mutex.h>

static struct state {
    hm_actor actors[MOST_THREADS];
    hm_mpcp_user users[MOST_THREADS];
    hm_ceiling ceiling;
    hm_msrp msrp;
    hm_mpcp mpcp;
    hm_mutex mutex;
    unsigned counter;
    unsigned rounds;
    void (*add)(unsigned thread);
} state;

static void repeat(unsigned thread) {
    for (unsigned round = 0; round < state.rounds; round++) {
        state.add(thread);
    }
}

static void contend(void (*add)(unsigned), unsigned threads, unsigned rounds) {
    state = (struct state){.add = add, .rounds = rounds};
    atomic_init(&state.msrp.next, UINT32_MAX);
    atomic_init(&state.msrp.serving, UINT32_MAX);
    for (unsigned i = 0; i < threads; i++) {
        hm_actor_init(&state.actors[i], HM_LEVEL_NORMAL);
        hm_mpcp_join(&state.users[i], &state.mpcp, &state.actors[i], i / 2, 0);
    }
    run_threads(repeat, threads);
    CHECK(state.counter == threads * rounds);
}

static void under_ceiling(unsigned thread) {
    CHECK(hm_ceiling_lock(&state.ceiling, &state.actors[thread], 0) == HM_OK);
    state.counter++;
    CHECK(hm_ceiling_unlock(&state.ceiling, &state.actors[thread]) == HM_OK);
}

static void under_mutex(unsigned thread) {
    CHECK(hm_mutex_lock(&state.mutex, &state.actors[thread], HM_NEVER) == HM_OK);
    state.counter++;
    CHECK(hm_mutex_unlock(&state.mutex, &state.actors[thread]) == HM_OK);
}

static void under_msrp(unsigned thread) {
    CHECK(hm_msrp_lock(&state.msrp, &state.actors[thread], 0) == HM_OK);
    state.counter++;
    CHECK(hm_msrp_unlock(&state.msrp, &state.actors[thread]) == HM_OK);
}

static void under_mpcp(unsigned thread) {
    CHECK(hm_mpcp_lock(&state.users[thread]) == HM_OK);
    state.counter++;
    CHECK(hm_mpcp_unlock(&state.users[thread]) == HM_OK);
}

SCENARIO(ceiling_of_three, 3) {
    contend(under_ceiling, 3, 1);
}

SCENARIO(mutex_of_three_twice, 2) {
    contend(under_mutex, 3, 2);
}

SCENARIO(msrp_of_three_twice, 2) {
    contend(under_msrp, 3, 2);
}

SCENARIO(mpcp_of_two_twice, 3) {
    contend(under_mpcp, 2, 2);
}

SCENARIO(mpcp_of_three, 2) {
    contend(under_mpcp, 3, 1);
}
