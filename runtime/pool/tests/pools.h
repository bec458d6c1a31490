/* What the pool's tests share. */
#ifndef HEMIOLA_TESTS_POOLS_H
#define HEMIOLA_TESTS_POOLS_H

#include "../../tests/harness.h"

#include <hemiola/pool.h>

/** Starts a pool in unaligned storage that ends where the address sanitizer's guard begins. */
static inline hm_pool *pool_of(hm_pool_spec spec) {
    static char storage[1 << 20];
    spec.stack_bytes = STACK / 4;
    const size_t size = hm_pool_size(&spec);
    hm_pool *pool = NULL;
    CHECK(size > 0 && size < sizeof storage);
    CHECK(hm_pool_start(&pool, &spec, storage + sizeof storage - size - 1, size) == HM_OK);
    return pool;
}

/** One thread; two that spin, spin first, rest or sleep; and more than there are CPUs. */
static inline void for_each_pool(void (*test)(hm_pool *pool)) {
    const uint32_t cpus[] = {cpu(0), cpu(1), cpu(0), cpu(1), cpu(1)};
    const hm_pool_spec specs[] = {{.threads = 1},
                                  {.threads = 2, .spin = HM_NEVER},
                                  {.threads = 2, .spin = 2000},
                                  {.threads = 2, .spin = HM_NEVER, .rest = true},
                                  {.threads = 2},
                                  {.threads = 5, .spin = HM_NEVER}};
    for (size_t i = 0; i < COUNT(specs); i++) {
        hm_pool_spec spec = specs[i];
        spec.cpus = cpus;
        spec.adopt = true;
        spec.fork_depth = 6;
        hm_pool *pool = pool_of(spec);
        test(pool);
        hm_pool_stop(pool);
    }
}

/** A seeded number below `limit`. */
static inline uint32_t below(uint32_t limit) {
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(state >> 33U) % limit;
}

/** Waits until `count` callers have come. Fails if they do not run at the same time. */
static inline void meet(_Atomic(uint32_t) *arrived, uint32_t count) {
    const hm_time limit = hm_now() + 20 * SECOND;
    const uint32_t round = atomic_fetch_add_explicit(arrived, 1, memory_order_relaxed) / count;
    while (atomic_load_explicit(arrived, memory_order_relaxed) / count == round) {
        CHECK(hm_now() < limit);
        hm_sleep_until(hm_now() + MILLISECOND / 50);
    }
}

#endif
