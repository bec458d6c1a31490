/* The pool's state, which its parts share. */
#ifndef HEMIOLA_POOL_POOL_STATE_H
#define HEMIOLA_POOL_POOL_STATE_H

#include "../sync/ring.h"

#include <hemiola/pool.h>

/* Two cache lines, since processors fetch them in pairs. */
#define HM_APART 128

/* What sleepers wait on. It is odd while one may be asleep, and counts up. */
typedef struct hm_pool_bell {
    _Atomic(uint32_t) state;
    bool has_sleepers;
} hm_pool_bell;

/* A fork's second call, while another worker may take it. A worker has one for each depth. */
typedef struct hm_offer {
    _Atomic(uint32_t) state;
    void (*function)(hm_worker *worker, void *argument);
    void *argument;
} hm_offer;

/* What worker 0 asks of another. That one may decline an invitation by being late. */
enum { HM_IDLE, HM_INVITED, HM_ASSIGNED, HM_DISMISSED };

struct hm_worker {
    /* A stage moves this one line to the worker and back. */
    _Alignas(HM_APART) _Atomic(uint32_t) order;
    /* The first item of its block that nobody has taken. */
    _Atomic(uint32_t) next;
    const hm_stage *stage;
    uint32_t stage_number;

    _Alignas(HM_APART) hm_pool *pool;
    hm_offer *offers;
    /* For the pool's hooks. */
    void *owner;
    uint32_t number;
    uint32_t cpu;
    hm_status status;
    hm_signal ready;
    hm_signal go;
    hm_thread thread;

    /* Its own copies of what it was asked, which no other thread's reading takes away. */
    _Alignas(HM_APART) const hm_stage *current;
    uint32_t current_number;
    uint32_t items;
    /* How many more levels of its forks may be offered. */
    uint32_t depth_left;
    hm_ring ring;
};

struct hm_pool {
    hm_worker *workers;
    /* If set, these run an item in place of hm_pool_call(), and each step of spinning. */
    void (*perform)(hm_worker *worker, uint32_t item);
    void (*on_spin)(hm_worker *worker);
    hm_time spin;
    hm_level level;
    uint32_t threads;
    uint32_t fork_depth;
    bool rest;
    bool traced;

    /* Workers wait on the first for an order, and all wait on the second within a stage. */
    _Alignas(HM_APART) hm_pool_bell orders;
    hm_pool_bell progress;
    _Atomic(uint32_t) resting;

    /* In a stage with forks, the items that have not ended. */
    _Alignas(HM_APART) _Atomic(uint32_t) unfinished;
};

typedef struct hm_node {
    /* Its forerunners that have not ended in this cycle, and how many it has. */
    _Atomic(uint32_t) waiting;
    uint32_t forerunners;
    /* Its part of `followers`. */
    uint32_t first;
    uint32_t count;
    /* For hm_pool_bound(): the longest path that leads to it. */
    hm_time path;
} hm_node;

struct hm_graph {
    hm_node *nodes;
    uint32_t *followers;
    /* Each item's number + 1, in the order in which they became ready. The roots stay. */
    _Atomic(uint32_t) *ready;
    uint32_t items;
    uint32_t roots;
    /* How many places in `ready` have been claimed by takers, and by givers. */
    _Alignas(HM_APART) _Atomic(uint32_t) taken;
    _Atomic(uint32_t) given;
};

/** One wait: `while (!condition) hm_pause_step(&pause);`, with the other fields zero at first. */
typedef struct hm_pause {
    hm_worker *worker;
    hm_pool_bell *bell;
    hm_time since;
    uint32_t steps;
    /* The bell's state, once the caller has said that it may sleep. */
    uint32_t armed;
    bool tired;
} hm_pause;

/** Spins once, or gets ready to sleep, or sleeps. */
void hm_pause_step(hm_pause *pause);

void hm_pool_bell_wake(hm_pool_bell *bell);

/** Follows each store that a pause on this bell waits for. */
static inline void hm_pool_bell_ring(hm_pool_bell *bell) {
    if (bell->has_sleepers) {
        hm_pool_bell_wake(bell);
    }
}

/** Builds a pool without threads in `storage`, which must hold hm_pool_size() bytes. */
hm_pool *hm_pool_lay_out(const hm_pool_spec *spec, void *storage);

/** Sets how its threads wait, once their CPUs are known. */
void hm_pool_choose_waiting(hm_pool *pool, hm_time spin, bool rest);

/** A worker's life, until hm_pool_dismiss(). */
void hm_pool_serve(hm_worker *worker);
void hm_pool_dismiss(hm_pool *pool);

/** Begin and end a cycle. Between the two, workers wait as `spin` says even if they `rest`. */
void hm_pool_rouse(hm_pool *pool);
void hm_pool_rest(hm_pool *pool);

void hm_pool_run_stage(hm_pool *pool, const hm_stage *stage, uint32_t number);

/** Calls the item of the worker's current stage, and nothing else. */
void hm_pool_call(hm_worker *worker, uint32_t item);

/** Runs the item with all that goes with it. */
void hm_pool_perform(hm_worker *worker, uint32_t item);

/** Records that the worker ran an item or, as worker 0, a stage. The caller gives the times. */
void hm_pool_record(hm_worker *worker, hm_event event);

bool hm_stage_valid(const hm_stage *stage);

/** Worker 0 calls the first before a graph's stage, and then all call the second. */
void hm_graph_begin(hm_graph *graph);
void hm_graph_work(hm_worker *worker, hm_graph *graph);

/** Runs other workers' forks until all the stage's items have ended. */
void hm_fork_help(hm_worker *worker);

static inline uint32_t hm_stage_items(const hm_stage *stage, uint32_t threads) {
    return stage->loop != NULL && stage->items == 0 ? threads : stage->items;
}

static inline hm_time hm_item_time(const hm_stage *stage, uint32_t item) {
    return stage->times != NULL ? stage->times[item] : stage->time;
}

/** Where piece number `piece` begins, of `total` things in `pieces` that differ by at most one. */
static inline size_t hm_piece_start(size_t total, uint32_t pieces, uint32_t piece) {
    const size_t over = total % pieces;
    return total / pieces * piece + (piece < over ? piece : over);
}

/** Takes zeroed lines of its own for `count` things. With no `base`, it only counts the bytes. */
void *hm_carve(char *base, uint64_t *used, uint64_t count, size_t size);

static inline char *hm_align_apart(void *storage) {
    return (char *)storage + (HM_APART - (uintptr_t)storage % HM_APART);
}

#endif
