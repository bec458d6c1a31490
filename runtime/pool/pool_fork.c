/*
 * Nested forks. A worker has one offer for each depth, since it is inside one fork at each.
 *
 * One that waits for its offer takes only offers that are deeper than that. So its own offers are
 * free for what it takes, its stack stays bounded, and no two workers can wait for each other.
 */
#include "pool_state.h"

enum { EMPTY, OFFERED, TAKEN };

/* Offers are indexed by the depth that is left to their calls, so the last has the most work. */
static bool take_from(hm_worker *worker, hm_worker *owner) {
    const uint32_t left = worker->depth_left;
    for (uint32_t depth = left; depth-- > 0;) {
        hm_offer *offer = &owner->offers[depth];
        uint32_t state = atomic_load_explicit(&offer->state, memory_order_relaxed);
        /* Pairs with the release in hm_fork_join(). */
        if (state == OFFERED &&
            atomic_compare_exchange_strong_explicit(&offer->state, &state, TAKEN,
                                                    memory_order_acquire, memory_order_relaxed)) {
            worker->depth_left = depth;
            offer->function(worker, offer->argument);
            worker->depth_left = left;
            /* Pairs with the acquire in is_zero(). */
            atomic_store_explicit(&offer->state, EMPTY, memory_order_release);
            hm_pool_bell_ring(&worker->pool->progress);
            return true;
        }
    }
    return false;
}

static bool take_any(hm_worker *worker) {
    hm_pool *pool = worker->pool;
    for (uint32_t step = 1; step < pool->threads; step++) {
        if (take_from(worker, &pool->workers[(worker->number + step) % pool->threads])) {
            return true;
        }
    }
    return false;
}

static bool is_zero(_Atomic(uint32_t) *word) {
    return atomic_load_explicit(word, memory_order_acquire) == 0;
}

static void help_until_zero(hm_worker *worker, _Atomic(uint32_t) *word) {
    const hm_pause fresh = {.worker = worker, .bell = &worker->pool->progress};
    hm_pause pause = fresh;
    while (!is_zero(word)) {
        if (take_any(worker)) {
            pause = fresh;
        } else {
            hm_pause_step(&pause);
        }
    }
}

void hm_fork_help(hm_worker *worker) {
    help_until_zero(worker, &worker->pool->unfinished);
}

bool hm_fork_is_cut_off(const hm_worker *worker) {
    return worker->depth_left == 0;
}

void hm_fork_join(hm_worker *worker, void (*function)(hm_worker *worker, void *argument),
                  void *first, void *second) {
    if (hm_fork_is_cut_off(worker)) {
        function(worker, first);
        function(worker, second);
        return;
    }
    hm_offer *offer = &worker->offers[--worker->depth_left];
    offer->function = function;
    offer->argument = second;
    /* Pairs with the acquire in take_from(). */
    atomic_store_explicit(&offer->state, OFFERED, memory_order_release);
    hm_pool_bell_ring(&worker->pool->progress);

    function(worker, first);

    uint32_t state = OFFERED;
    if (atomic_compare_exchange_strong_explicit(&offer->state, &state, EMPTY, memory_order_relaxed,
                                                memory_order_relaxed)) {
        function(worker, second);
    } else {
        help_until_zero(worker, &offer->state);
    }
    worker->depth_left++;
}
