/* A pool's storage, and the events that it keeps there. */
#include "pool_state.h"

#include <string.h>

_Static_assert(sizeof(hm_pool) <= 3 * (size_t)HM_APART &&
                   sizeof(hm_worker) <= 4 * (size_t)HM_APART &&
                   sizeof(hm_offer) <= 3 * sizeof(void *),
               "HM_POOL_BYTES is too small");

void *hm_carve(char *base, uint64_t *used, uint64_t count, size_t size) {
    const uint64_t bytes = (count * size + HM_APART - 1) / HM_APART * HM_APART;
    void *piece = base != NULL ? memset(base + *used, 0, (size_t)bytes) : NULL;
    *used += bytes;
    return piece;
}

static uint32_t count_threads(const hm_pool_spec *spec) {
    if (spec->threads > 0 || spec->cpus != NULL) {
        return spec->threads;
    }
    const size_t allowed = hm_allowed_cpus(NULL, 0);
    return allowed < HM_MOST_THREADS ? (uint32_t)allowed : HM_MOST_THREADS;
}

static void choose_cpus(const hm_pool_spec *spec, uint32_t threads, uint32_t *cpus) {
    if (spec->cpus != NULL) {
        memcpy(cpus, spec->cpus, threads * sizeof *cpus);
        return;
    }
    const size_t allowed = hm_allowed_cpus(cpus, threads);
    for (size_t w = allowed; w < threads; w++) {
        cpus[w] = cpus[w - allowed];
    }
}

/* With no `base`, it only counts the bytes. */
static uint64_t divide(const hm_pool_spec *spec, uint32_t threads, char *base) {
    uint64_t used = 0;
    hm_pool *pool = hm_carve(base, &used, 1, sizeof(hm_pool));
    hm_worker *workers = hm_carve(base, &used, threads, sizeof(hm_worker));
    uint32_t *cpus = hm_carve(base, &used, threads, sizeof(uint32_t));
    if (base != NULL) {
        pool->workers = workers;
        pool->threads = threads;
        choose_cpus(spec, threads, cpus);
    }
    for (uint32_t w = 0; w < threads; w++) {
        hm_offer *offers = hm_carve(base, &used, spec->fork_depth, sizeof(hm_offer));
        hm_event *events = hm_carve(base, &used, spec->trace_events, sizeof(hm_event));
        if (base != NULL) {
            workers[w].pool = pool;
            workers[w].number = w;
            workers[w].cpu = cpus[w];
            workers[w].offers = offers;
            workers[w].ring.events = events;
            workers[w].ring.capacity = spec->trace_events;
        }
    }
    return used;
}

size_t hm_pool_size(const hm_pool_spec *spec) {
    const uint32_t threads = count_threads(spec);
    if (threads == 0 || threads > HM_MOST_THREADS || spec->spin < 0 ||
        spec->fork_depth > HM_MOST_FORK_DEPTH ||
        (spec->trace_events & (spec->trace_events - 1)) != 0 ||
        (spec->realtime && (spec->level < 0 || spec->level >= hm_levels()))) {
        return 0;
    }
    const uint64_t bytes = HM_APART + divide(spec, threads, NULL);
    return bytes == (size_t)bytes ? (size_t)bytes : 0;
}

static bool is_crowded(const hm_pool *pool) {
    for (uint32_t w = 0; w < pool->threads; w++) {
        for (uint32_t other = 0; other < w; other++) {
            if (pool->workers[other].cpu == pool->workers[w].cpu) {
                return true;
            }
        }
    }
    return false;
}

void hm_pool_choose_waiting(hm_pool *pool, hm_time spin, bool rest) {
    pool->spin = is_crowded(pool) ? 0 : spin;
    pool->rest = rest && pool->spin > 0;
    pool->progress.has_sleepers = pool->spin != HM_NEVER;
    pool->orders.has_sleepers = pool->spin != HM_NEVER || pool->rest;
    atomic_init(&pool->resting, pool->rest);
}

void hm_pool_record(hm_worker *worker, hm_event event) {
    event.stage = worker->current_number;
    event.worker = worker->number;
    hm_ring_push(&worker->ring, &event);
}

static void perform_timed(hm_worker *worker, uint32_t item) {
    const hm_time start = hm_now();
    hm_pool_call(worker, item);
    const hm_time finish = hm_now();
    hm_pool_record(worker, (hm_event){.kind = HM_EVENT_ITEM,
                                      .item = item,
                                      .start = start,
                                      .finish = finish,
                                      .execution = finish - start});
}

hm_pool *hm_pool_lay_out(const hm_pool_spec *spec, void *storage) {
    char *base = hm_align_apart(storage);
    divide(spec, count_threads(spec), base);
    hm_pool *pool = (hm_pool *)base;
    pool->level = spec->realtime ? spec->level : HM_LEVEL_NORMAL;
    pool->fork_depth = spec->fork_depth;
    pool->traced = spec->trace_events > 0;
    pool->perform = pool->traced ? perform_timed : NULL;
    hm_pool_choose_waiting(pool, spec->spin,
                           spec->rest || (spec->realtime && spec->spin == HM_NEVER));
    return pool;
}

size_t hm_pool_drain(hm_pool *pool, hm_event *events, size_t capacity) {
    size_t count = 0;
    for (uint32_t w = 0; w < pool->threads; w++) {
        count += hm_ring_take(&pool->workers[w].ring, events + count, capacity - count);
    }
    return count;
}
