/* Graphs, forks, and the bound on a cycle. */
#include "pools.h"

#include <string.h>

enum { ITEMS = 24, SIGNALS = 12, MOST_USES = 3 };

/* Random items, each of which mixes the signals that it reads into those that it writes. */
static struct program {
    uint32_t reads[ITEMS][MOST_USES];
    uint32_t writes[ITEMS][MOST_USES];
    hm_signals items[ITEMS];
} program;

static _Atomic(uint32_t) arrived;

static hm_graph *graph_of(const hm_signals *items, uint32_t count) {
    static char storage[1 << 14];
    const hm_graph_spec spec = {.items = items, .item_count = count, .signal_count = SIGNALS};
    const size_t size = hm_graph_size(&spec);
    hm_graph *graph = NULL;
    CHECK(hm_graph_init(&graph, &spec, storage + sizeof storage - size - 1, size) == HM_OK);
    return graph;
}

static hm_graph *random_graph(uint32_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t use = 0; use < MOST_USES; use++) {
            program.reads[i][use] = below(SIGNALS);
            program.writes[i][use] = below(SIGNALS);
        }
        program.items[i] = (hm_signals){program.reads[i], program.writes[i], below(MOST_USES + 1),
                                        below(MOST_USES)};
    }
    return graph_of(program.items, count);
}

static void mix(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    uint64_t *values = context;
    const hm_signals *uses = &program.items[item];
    uint64_t sum = item + 1;
    for (uint32_t i = 0; i < uses->read_count; i++) {
        sum = sum * 31 + values[uses->reads[i]];
    }
    for (uint32_t i = 0; i < uses->write_count; i++) {
        values[uses->writes[i]] = values[uses->writes[i]] * 7 + sum;
    }
}

static void run_random_graphs(hm_pool *pool) {
    for (uint32_t count = 0; count <= ITEMS; count += 3) {
        uint64_t expected[SIGNALS] = {0};
        uint64_t values[SIGNALS] = {0};
        const hm_stage stage = {.item = mix,
                                .context = values,
                                .graph = random_graph(count),
                                .items = count,
                                .forks = count % 2 == 1};
        for (int cycle = 0; cycle < 3; cycle++) {
            hm_pool_run(pool, &stage, 1);
            for (uint32_t item = 0; item < count; item++) {
                mix(NULL, item, expected);
            }
            CHECK(memcmp(values, expected, sizeof values) == 0);
        }
    }
}

CASE(a_graph_gives_the_results_of_running_in_order) {
    for_each_pool(run_random_graphs);
}

static void meet_in_the_middle(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    if (item == 1 || item == 2) {
        meet(&arrived, 2);
    }
    CHECK(item != 3 || arrived == 2);
}

CASE(readers_of_one_signal_run_together_and_before_its_next_writer) {
    const uint32_t signal = 5;
    const hm_signals writer = {.writes = &signal, .write_count = 1};
    const hm_signals reader = {.reads = &signal, .read_count = 1};
    hm_graph *graph = graph_of((const hm_signals[]){writer, reader, reader, writer}, 4);
    hm_pool *pool = pool_of((hm_pool_spec){.threads = 2});
    hm_pool_run(pool, &(hm_stage){.item = meet_in_the_middle, .graph = graph, .items = 4}, 1);
    hm_pool_stop(pool);
}

CASE(a_signal_out_of_range_is_refused) {
    char storage[4096];
    hm_graph *graph = NULL;
    const hm_signals item = {.reads = &(uint32_t){SIGNALS}, .read_count = 1};
    hm_graph_spec spec = {.items = &item, .item_count = 1, .signal_count = SIGNALS};
    CHECK(hm_graph_init(&graph, &spec, storage, sizeof storage) == HM_INVALID);
    spec.signal_count++;
    CHECK(hm_graph_init(&graph, &spec, storage, hm_graph_size(&spec) - 1) == HM_INVALID);
    CHECK(hm_graph_init(&graph, &spec, storage, sizeof storage) == HM_OK);
}

typedef struct term {
    uint32_t n;
    uint32_t depth;
    uint32_t value;
} term;

static uint32_t cut_off;

static void fibonacci(hm_worker *worker, void *argument) {
    term *own = argument;
    term parts[] = {{own->n - 1, own->depth + 1, 0}, {own->n - 2, own->depth + 1, 0}};
    CHECK(hm_fork_is_cut_off(worker) == (own->depth >= cut_off));
    if (own->n >= 2) {
        hm_fork_join(worker, fibonacci, &parts[0], &parts[1]);
    }
    own->value = own->n < 2 ? own->n : parts[0].value + parts[1].value;
}

static void compute_term(hm_worker *worker, uint32_t item, void *terms) {
    fibonacci(worker, (term *)terms + item);
}

static void run_fibonacci(hm_pool *pool) {
    for (uint32_t round = 0; round < 8; round++) {
        term terms[] = {{.n = 15}, {.n = 1}, {.n = 12}};
        const hm_stage stage = {.item = compute_term,
                                .context = terms,
                                .items = COUNT(terms),
                                .sharing = round % 2,
                                .forks = round > 1};
        cut_off = stage.forks && hm_pool_threads(pool) > 1 ? 6 : 0;
        hm_pool_run(pool, &stage, 1);
        CHECK(terms[0].value == 610 && terms[1].value == 1 && terms[2].value == 144);
    }
}

CASE(nested_forks_join_and_stop_at_the_cut_off) {
    for_each_pool(run_fibonacci);
}

static void split_until_cut_off(hm_worker *worker, void *argument) {
    if (hm_fork_is_cut_off(worker)) {
        meet(&arrived, 4);
    } else {
        hm_fork_join(worker, split_until_cut_off, argument, argument);
    }
}

static void split(hm_worker *worker, uint32_t item, void *context) {
    (void)item;
    split_until_cut_off(worker, context);
}

CASE(the_forks_of_one_item_reach_every_worker) {
    hm_pool *pool = pool_of((hm_pool_spec){.threads = 4, .fork_depth = 2});
    hm_pool_run(pool, &(hm_stage){.item = split, .items = 1, .forks = true}, 1);
    CHECK(arrived == 4);
    hm_pool_stop(pool);
}

static bool writes_any(const hm_signals *item, const uint32_t *signals, uint32_t count) {
    for (uint32_t i = 0; i < item->write_count * count; i++) {
        if (item->writes[i / count] == signals[i % count]) {
            return true;
        }
    }
    return false;
}

static bool conflict(const hm_signals *one, const hm_signals *other) {
    return writes_any(one, other->reads, other->read_count) ||
           writes_any(one, other->writes, other->write_count) ||
           writes_any(other, one->reads, one->read_count);
}

/* The length of a random schedule in which no thread idles while an item could start. */
static hm_time greedy_schedule(const hm_stage *stage, uint32_t threads) {
    hm_time ends[ITEMS] = {0};
    hm_time last = 0;
    for (uint32_t now = 0, started = 0; started < stage->items; now++) {
        uint32_t busy = 0;
        for (uint32_t i = 0; i < stage->items; i++) {
            busy += ends[i] > now;
        }
        for (uint32_t step = 0, first = below(ITEMS); step < stage->items; step++) {
            const uint32_t item = (first + step) % stage->items;
            bool ready = ends[item] == 0 && busy < threads;
            for (uint32_t i = 0; stage->graph != NULL && i < item; i++) {
                ready &= (ends[i] != 0 && ends[i] <= now) ||
                         !conflict(&program.items[i], &program.items[item]);
            }
            if (ready) {
                ends[item] = now + (below(4) > 0 ? stage->times[item] : 1);
                last = ends[item] > last ? ends[item] : last;
                busy++;
                started++;
            }
        }
    }
    return last;
}

CASE(no_schedule_exceeds_the_bound_and_many_reach_it) {
    uint32_t reached = 0;
    for (uint32_t round = 0; round < 600; round++) {
        const uint32_t count = 1 + below(ITEMS / 2);
        const uint32_t threads = 1 + below(4);
        hm_time times[ITEMS];
        for (uint32_t i = 0; i < count; i++) {
            times[i] = 1 + below(1 + round % 7);
        }
        const hm_stage stage = {.item = mix,
                                .graph = round % 2 ? random_graph(count) : NULL,
                                .times = times,
                                .items = count};
        const hm_time bound = hm_pool_bound(&stage, 1, threads, (hm_pool_costs){0});
        const hm_time length = greedy_schedule(&stage, threads);
        CHECK(length <= bound);
        reached += threads > 1 && length == bound;
    }
    CHECK(reached > 50);
}

CASE(the_bound_adds_costs_and_never_wraps) {
    const hm_pool_costs costs = {.stage = 100, .item = 1};
    const hm_time times[] = {9, 9, 1, 1};
    const hm_stage stages[] = {{.item = mix, .items = 7, .time = 10},
                               {.item = mix, .items = 4, .times = times, .sharing = HM_STATIC},
                               {.item = mix, .items = 3, .time = 10, .forks = true},
                               {.item = mix, .items = 5, .time = HM_NEVER / 2}};
    CHECK(hm_pool_bound(&stages[0], 1, 2, costs) == 100 + 4 * 11);
    CHECK(hm_pool_bound(&stages[1], 2, 2, costs) == 100 + 2 * 10 + 100 + 3 * 11);
    CHECK(hm_pool_bound(stages, 4, 2, costs) == HM_NEVER);
    CHECK(hm_pool_bound(stages, 1, 0, costs) == HM_NEVER);
    CHECK(hm_pool_bound(&(hm_stage){.items = 1}, 1, 2, costs) == HM_NEVER);
}
