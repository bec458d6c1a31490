/* How a pool's threads wait: by spinning, by sleeping, or by the one and then the other. */
#include "pool_state.h"

#include <hemiola/region.h>

enum { HAS_SLEEPERS = 1, STEPS_BETWEEN_CLOCKS = 64 };

static bool may_spin(hm_pause *pause) {
    hm_pool *pool = pause->worker->pool;
    if (pool->spin == 0 || (pause->bell == &pool->orders &&
                            atomic_load_explicit(&pool->resting, memory_order_relaxed))) {
        return false;
    }
    if (pool->spin != HM_NEVER && !pause->tired && ++pause->steps % STEPS_BETWEEN_CLOCKS == 0) {
        const hm_time now = hm_now();
        pause->since = pause->steps == STEPS_BETWEEN_CLOCKS ? now : pause->since;
        pause->tired = now - pause->since >= pool->spin;
    }
    return !pause->tired;
}

void hm_pause_step(hm_pause *pause) {
    hm_worker *worker = pause->worker;
    hm_pool_bell *bell = pause->bell;
    if (may_spin(pause)) {
        if (worker->pool->on_spin != NULL) {
            worker->pool->on_spin(worker);
        }
        hm_relax();
    } else if (pause->armed == 0) {
        pause->armed = atomic_fetch_or_explicit(&bell->state, HAS_SLEEPERS, memory_order_relaxed) |
                       HAS_SLEEPERS;
        /* With the fence below: the caller now sees the news, or its author sees the flag. */
        atomic_thread_fence(memory_order_seq_cst);
    } else {
        hm_word_wait(&bell->state, pause->armed, false, HM_NEVER);
        *pause = (hm_pause){.worker = worker, .bell = bell};
    }
}

void hm_pool_bell_wake(hm_pool_bell *bell) {
    atomic_thread_fence(memory_order_seq_cst);
    uint32_t state = atomic_load_explicit(&bell->state, memory_order_relaxed);
    if (state & HAS_SLEEPERS) {
        /* If this fails, another ringer has counted. */
        atomic_compare_exchange_strong_explicit(&bell->state, &state, state + 1,
                                                memory_order_relaxed, memory_order_relaxed);
        hm_word_wake(&bell->state, false);
    }
}
