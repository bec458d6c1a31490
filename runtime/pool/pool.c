/* Handing a stage to the workers, and sharing its items among them. */
#include "pool_state.h"

#include <assert.h>

bool hm_stage_valid(const hm_stage *stage) {
    const hm_graph *graph = stage->graph;
    return (stage->item == NULL) != (stage->loop == NULL) && stage->items <= HM_MOST_ITEMS &&
           stage->sharing <= HM_STATIC &&
           (graph == NULL ||
            (graph->items == stage->items && stage->item != NULL && stage->sharing == HM_DYNAMIC));
}

void hm_pool_call(hm_worker *worker, uint32_t item) {
    const hm_stage *stage = worker->current;
    if (stage->item != NULL) {
        stage->item(worker, item, stage->context);
        return;
    }
    const size_t from = hm_piece_start(stage->iterations, worker->items, item);
    const size_t until = hm_piece_start(stage->iterations, worker->items, item + 1);
    if (from < until) {
        stage->loop(worker, from, until, stage->context);
    }
}

void hm_pool_perform(hm_worker *worker, uint32_t item) {
    hm_pool *pool = worker->pool;
    if (pool->perform != NULL) {
        pool->perform(worker, item);
    } else {
        hm_pool_call(worker, item);
    }
    if (worker->current->forks &&
        atomic_fetch_sub_explicit(&pool->unfinished, 1, memory_order_relaxed) == 1) {
        hm_pool_bell_ring(&pool->progress);
    }
}

static uint32_t block_start(const hm_pool *pool, uint32_t items, uint32_t worker) {
    return (uint32_t)hm_piece_start(items, pool->threads, worker);
}

static void run_own_block(hm_worker *worker) {
    const uint32_t end = block_start(worker->pool, worker->items, worker->number + 1);
    uint32_t item = block_start(worker->pool, worker->items, worker->number);
    while (item < end) {
        hm_pool_perform(worker, item++);
    }
}

/* No worker idles while an item is left, and none holds more than one. The bound rests on that. */
static void take_items(hm_worker *worker) {
    hm_pool *pool = worker->pool;
    uint32_t owner = worker->number;
    do {
        _Atomic(uint32_t) *next = &pool->workers[owner].next;
        const uint32_t end = block_start(pool, worker->items, owner + 1);
        uint32_t item = atomic_load_explicit(next, memory_order_relaxed);
        while (item < end &&
               (item = atomic_fetch_add_explicit(next, 1, memory_order_relaxed)) < end) {
            hm_pool_perform(worker, item++);
        }
        owner = owner + 1 < pool->threads ? owner + 1 : 0;
    } while (owner != worker->number);
}

static void take_part(hm_worker *worker, const hm_stage *stage, uint32_t number) {
    worker->current = stage;
    worker->current_number = number;
    worker->items = hm_stage_items(stage, worker->pool->threads);
    worker->depth_left = stage->forks && worker->pool->threads > 1 ? worker->pool->fork_depth : 0;
    if (stage->graph != NULL) {
        hm_graph_work(worker, stage->graph);
    } else if (stage->sharing == HM_STATIC) {
        run_own_block(worker);
    } else {
        take_items(worker);
    }
    if (stage->forks) {
        hm_fork_help(worker);
    }
}

/* False if the worker is dismissed. */
static bool await_order(hm_worker *worker) {
    hm_pause pause = {.worker = worker, .bell = &worker->pool->orders};
    for (;;) {
        /* This and the next pair with the release in give_orders(). */
        uint32_t order = atomic_load_explicit(&worker->order, memory_order_acquire);
        if (order == HM_IDLE) {
            hm_pause_step(&pause);
        } else if (order != HM_INVITED) {
            return order == HM_ASSIGNED;
        } else if (atomic_compare_exchange_strong_explicit(&worker->order, &order, HM_ASSIGNED,
                                                           memory_order_acquire,
                                                           memory_order_relaxed)) {
            return true;
        }
    }
}

void hm_pool_serve(hm_worker *worker) {
    while (await_order(worker)) {
        take_part(worker, worker->stage, worker->stage_number);
        /* Pairs with the acquire in await_worker(). */
        atomic_store_explicit(&worker->order, HM_IDLE, memory_order_release);
        hm_pool_bell_ring(&worker->pool->progress);
    }
}

void hm_pool_dismiss(hm_pool *pool) {
    for (uint32_t w = 1; w < pool->threads; w++) {
        atomic_store_explicit(&pool->workers[w].order, HM_DISMISSED, memory_order_relaxed);
    }
    hm_pool_bell_ring(&pool->orders);
}

static void give_orders(hm_pool *pool, const hm_stage *stage, uint32_t number, uint32_t items) {
    const bool is_static = stage->sharing == HM_STATIC;
    if (stage->forks) {
        atomic_store_explicit(&pool->unfinished, items, memory_order_relaxed);
    }
    if (stage->graph != NULL) {
        hm_graph_begin(stage->graph);
    } else if (!is_static) {
        for (uint32_t w = 0; w < pool->threads; w++) {
            atomic_store_explicit(&pool->workers[w].next, block_start(pool, items, w),
                                  memory_order_relaxed);
        }
    }
    /* Workers beyond the items have nothing to do, unless there are forks. */
    const uint32_t wanted = items < pool->threads && !stage->forks ? items : pool->threads;
    for (uint32_t w = 1; w < wanted; w++) {
        hm_worker *worker = &pool->workers[w];
        worker->stage = stage;
        worker->stage_number = number;
        /* Pairs with the acquires in await_order(). */
        atomic_store_explicit(&worker->order, is_static && w < items ? HM_ASSIGNED : HM_INVITED,
                              memory_order_release);
    }
    if (wanted > 1) {
        hm_pool_bell_ring(&pool->orders);
    }
}

/* Every item has been taken by now, so a worker that has not yet come is not needed. */
static void await_worker(hm_pool *pool, hm_worker *worker) {
    hm_pause pause = {.worker = pool->workers, .bell = &pool->progress};
    for (;;) {
        /* Pairs with the release in hm_pool_serve(). */
        uint32_t order = atomic_load_explicit(&worker->order, memory_order_acquire);
        if (order == HM_ASSIGNED) {
            hm_pause_step(&pause);
        } else if (order == HM_IDLE || atomic_compare_exchange_strong_explicit(
                                           &worker->order, &order, HM_IDLE, memory_order_relaxed,
                                           memory_order_relaxed)) {
            return;
        }
    }
}

void hm_pool_run_stage(hm_pool *pool, const hm_stage *stage, uint32_t number) {
    assert(hm_stage_valid(stage) && pool->workers->current == NULL);
    give_orders(pool, stage, number, hm_stage_items(stage, pool->threads));
    take_part(pool->workers, stage, number);
    for (uint32_t w = 1; w < pool->threads; w++) {
        await_worker(pool, &pool->workers[w]);
    }
    pool->workers->current = NULL;
}

void hm_pool_rouse(hm_pool *pool) {
    if (pool->rest) {
        atomic_store_explicit(&pool->resting, false, memory_order_relaxed);
        hm_pool_bell_ring(&pool->orders);
    }
}

void hm_pool_rest(hm_pool *pool) {
    if (pool->rest) {
        atomic_store_explicit(&pool->resting, true, memory_order_relaxed);
    }
}

void hm_pool_run(hm_pool *pool, const hm_stage *stages, uint32_t count) {
    hm_time start = pool->traced ? hm_now() : 0;
    hm_pool_rouse(pool);
    for (uint32_t s = 0; s < count; s++) {
        hm_pool_run_stage(pool, &stages[s], s);
        if (pool->traced) {
            const hm_time finish = hm_now();
            hm_pool_record(pool->workers,
                           (hm_event){.kind = HM_EVENT_STAGE, .start = start, .finish = finish});
            start = finish;
        }
    }
    hm_pool_rest(pool);
}

uint32_t hm_pool_threads(const hm_pool *pool) {
    return pool->threads;
}

uint32_t hm_worker_number(const hm_worker *worker) {
    return worker->number;
}
