/* A pool's own threads. */
#include "pool_state.h"

static void worker_main(void *argument) {
    hm_worker *worker = argument;
    const hm_level level = worker->pool->level;
    const hm_status status = level == HM_LEVEL_NORMAL ? HM_OK : hm_set_level(level);
    worker->status = status;
    hm_signal_raise(&worker->ready);
    /* Spinning now could keep the starter from a CPU that it has not yet left. */
    hm_signal_wait(&worker->go, HM_NEVER);
    hm_pool_serve(worker);
}

static void let_go(hm_pool *pool, uint32_t started) {
    for (uint32_t w = 1; w < started; w++) {
        hm_signal_raise(&pool->workers[w].go);
    }
}

static void join_workers(hm_pool *pool, uint32_t started) {
    for (uint32_t w = 1; w < started; w++) {
        hm_thread_join(&pool->workers[w].thread);
    }
}

hm_status hm_pool_start(hm_pool **pool, const hm_pool_spec *spec, void *storage,
                        size_t storage_bytes) {
    const size_t needed = hm_pool_size(spec);
    if (needed == 0 || needed > storage_bytes) {
        return HM_INVALID;
    }
    hm_pool *own = hm_pool_lay_out(spec, storage);
    hm_status status = HM_OK;
    uint32_t started = 1;
    while (status == HM_OK && started < own->threads) {
        hm_worker *worker = &own->workers[started];
        status =
            hm_thread_start(&worker->thread, worker->cpu, spec->stack_bytes, worker_main, worker);
        if (status == HM_OK) {
            started++;
            hm_signal_wait(&worker->ready, HM_NEVER);
            status = worker->status;
        }
    }
    if (status == HM_OK && spec->adopt) {
        status = hm_confine(&own->workers->cpu, 1);
        status = status == HM_OK && spec->realtime ? hm_set_level(own->level) : status;
    }
    if (status != HM_OK) {
        hm_pool_dismiss(own);
        let_go(own, started);
        join_workers(own, started);
        return status;
    }
    let_go(own, started);
    *pool = own;
    return HM_OK;
}

void hm_pool_stop(hm_pool *pool) {
    hm_pool_dismiss(pool);
    join_workers(pool, pool->threads);
}
