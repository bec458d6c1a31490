/*
 * Parallel work inside a cycle: stages that are declared once, and pinned workers that run them.
 *
 * The thread that calls hm_pool_run() takes part as worker 0. A cycle takes no lock and allocates
 * nothing, and makes no system call while no worker sleeps.
 */
#ifndef HEMIOLA_POOL_H
#define HEMIOLA_POOL_H

#include <hemiola/port.h>
#include <hemiola/trace.h>

HM_BEGIN_DECLS

/** The most threads of a pool, items of a stage or a graph, and levels of parallel forks. */
#define HM_MOST_THREADS UINT32_C(1024)
#define HM_MOST_ITEMS (UINT32_C(1) << 24)
#define HM_MOST_FORK_DEPTH UINT32_C(64)

/** A constant expression of at least hm_pool_size(). `threads` must not be 0. */
#define HM_POOL_BYTES(threads, fork_depth, trace_events)                                           \
    (640 + (size_t)(threads) *                                                                     \
               (772 + 3 * sizeof(void *) * (fork_depth) + sizeof(hm_event) * (trace_events)))

typedef struct hm_pool hm_pool;
/** The thread that an item runs on. It is valid until the item returns. */
typedef struct hm_worker hm_worker;
/** An order among a stage's items. One stage at a time may use it. */
typedef struct hm_graph hm_graph;

/** Either way each worker starts on the same block of neighbouring items in every cycle. */
typedef enum hm_sharing {
    /** A worker that has finished its block takes the others' items, one at a time. */
    HM_DYNAMIC = 0,
    /** Each keeps to its block. That costs nothing for an item, but waits for a late worker. */
    HM_STATIC = 1
} hm_sharing;

/** Items that may run at the same time. Set either `item` or `loop`. */
typedef struct hm_stage {
    /** Called once for each number below `items`. */
    void (*item)(hm_worker *worker, uint32_t item, void *context);
    /** Called once for each of `items` even pieces of the numbers below `iterations`. */
    void (*loop)(hm_worker *worker, size_t from, size_t until, void *context);
    void *context;
    /** If set, each item starts as soon as those before it in the graph have ended. */
    hm_graph *graph;
    /** If set, the longest that each item takes, in place of `time`. */
    const hm_time *times;
    size_t iterations;
    /** The longest that an item takes, with all its forks on one thread. It is for bounds. */
    hm_time time;
    /** For a loop, 0 means one for each thread. */
    uint32_t items;
    /** An hm_sharing. A graph must be HM_DYNAMIC. */
    uint32_t sharing;
    /** Whether workers that have no item left stay to help with hm_fork_join(). */
    bool forks;
} hm_stage;

typedef struct hm_pool_spec {
    /** A CPU for each thread, the caller's first. NULL takes the allowed CPUs in turn. */
    const uint32_t *cpus;
    /** How many there are, with the caller. 0 means one for each allowed CPU. */
    uint32_t threads;
    /** The workers' level if `realtime` is set. Otherwise it is HM_LEVEL_NORMAL. */
    hm_level level;
    /**
     * How long a thread that waits spins before it sleeps: from 0 to HM_NEVER. If two threads share
     * a CPU it is taken as 0, since one could keep the other from running.
     */
    hm_time spin;
    /** For each worker. */
    size_t stack_bytes;
    /** The cut-off: forks that are nested this deep run on one thread. */
    uint32_t fork_depth;
    /** How many events of each thread can wait for hm_pool_drain(). A power of two, or 0. */
    uint32_t trace_events;
    bool realtime;
    /** Moves the thread that starts the pool to the first CPU, and to `level`. It stays there. */
    bool adopt;
    /**
     * Workers sleep from the end of each cycle, whatever `spin` is. Real-time workers with a `spin`
     * of HM_NEVER always do, since they would keep every less urgent thread off their CPUs for
     * good.
     */
    bool rest;
} hm_pool_spec;

/** The storage that `spec` needs, in bytes. 0 if it is invalid. */
size_t hm_pool_size(const hm_pool_spec *spec);

/**
 * Starts the workers, each pinned and at its level, with all their memory touched. `storage` needs
 * no alignment, and must last until hm_pool_stop() returns.
 *
 * Failure: HM_INVALID, HM_REFUSED or HM_EXHAUSTED. No thread is left then.
 */
hm_status hm_pool_start(hm_pool **pool, const hm_pool_spec *spec, void *storage,
                        size_t storage_bytes);

/** How many threads run items, with the caller. */
uint32_t hm_pool_threads(const hm_pool *pool);

/**
 * One cycle: runs each item exactly once, and no item before the stages ahead of it have ended.
 *
 * Caller:   one thread at a time, outside any item. An actor that cooperates calls
 *           hm_actor_resume() afterwards, unless no thread of the pool ever sleeps.
 * Progress: waits for the items that workers have begun, and for their blocks of a static stage.
 * Ordering: an item sees all that the caller, earlier stages and its forerunners in a graph wrote.
 *           Afterwards the caller sees all that the items wrote.
 */
void hm_pool_run(hm_pool *pool, const hm_stage *stages, uint32_t count);

/**
 * Moves up to `capacity` of the HM_EVENT_ITEM and HM_EVENT_STAGE events out, each worker's in
 * order, and counts them. Their instants are on hm_now()'s clock.
 *
 * Caller:   one thread at a time.
 * Progress: wait-free, and never delays an item.
 */
size_t hm_pool_drain(hm_pool *pool, hm_event *events, size_t capacity);

/** Ends the workers, and waits for that. Caller: once, while no cycle runs. */
void hm_pool_stop(hm_pool *pool);

/** From 0, which is the caller of hm_pool_run(), to one below hm_pool_threads(). */
uint32_t hm_worker_number(const hm_worker *worker);

/**
 * Calls `function` on `first` and on `second`, and returns when both calls have. An idle worker
 * may take the second, if the stage has `forks` and the cut-off is not reached. Nothing is stored
 * but the caller's frame, and helping adds at most `fork_depth` frames of the pool's to a stack.
 *
 * Caller:   an item, or a function that was forked, with the worker that it was given.
 * Ordering: each call sees what the caller wrote before, and the caller what they wrote.
 */
void hm_fork_join(hm_worker *worker, void (*function)(hm_worker *worker, void *argument),
                  void *first, void *second);

/** Whether hm_fork_join() would only make two calls. Plain recursion is quicker from here on. */
bool hm_fork_is_cut_off(const hm_worker *worker);

/** The signals that an item uses, by numbers of the caller's choosing. */
typedef struct hm_signals {
    const uint32_t *reads;
    const uint32_t *writes;
    uint32_t read_count;
    uint32_t write_count;
} hm_signals;

typedef struct hm_graph_spec {
    const hm_signals *items;
    uint32_t item_count;
    /** Every signal's number is below this. */
    uint32_t signal_count;
} hm_graph_spec;

/** The storage that `spec` needs, in bytes. 0 if it is invalid. */
size_t hm_graph_size(const hm_graph_spec *spec);

/**
 * Orders two items by their numbers wherever one writes a signal that the other reads or writes.
 * So the results are those of running the items one by one, and an item that reads a signal ahead
 * of its writer gets the last cycle's value. `storage` needs no alignment, and must last.
 *
 * Caller:  start-up code.
 * Failure: HM_INVALID.
 */
hm_status hm_graph_init(hm_graph **graph, const hm_graph_spec *spec, void *storage,
                        size_t storage_bytes);

/** What the pool adds: the costs `pool_stage` and `pool_item` of a platform. */
typedef struct hm_pool_costs {
    hm_time stage;
    hm_time item;
} hm_pool_costs;

/**
 * The longest that a cycle of these stages takes on so many threads, if each has a CPU to itself
 * and no item exceeds its time. It is HM_NEVER if a stage is invalid, or the sum too large.
 *
 * Caller: one thread at a time for each graph.
 */
hm_time hm_pool_bound(const hm_stage *stages, uint32_t count, uint32_t threads,
                      hm_pool_costs costs);

HM_END_DECLS

#endif
