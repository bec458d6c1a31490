/* Plain data passes through a pool's stages, a graph and a fork. A lost wake-up is a deadlock. */
/* Weakens: pool */
#include "../../verify/scenario.h"
#include "../pool_state.h"

static struct state {
    hm_pool *pool;
    hm_stage stages[2];
    uint32_t stage_count;
    unsigned input;
    unsigned values[4];
} state;

static void take_part(unsigned thread) {
    if (thread > 0) {
        hm_pool_serve(&state.pool->workers[thread]);
        return;
    }
    state.input = 1;
    hm_pool_run(state.pool, state.stages, state.stage_count);
    for (size_t i = 0; i < 4; i++) {
        CHECK(state.values[i] == 1);
    }
    hm_pool_dismiss(state.pool);
}

static void run(hm_time spin, hm_stage first, hm_stage second) {
    static char storage[4096];
    const hm_pool_spec spec = {
        .cpus = (const uint32_t[]){0, 1}, .threads = 2, .spin = spin, .fork_depth = 2};
    CHECK(hm_pool_size(&spec) <= sizeof storage);
    state = (struct state){.pool = hm_pool_lay_out(&spec, storage),
                           .stages = {first, second},
                           .stage_count = second.item != NULL ? 2 : 1};
    run_threads(take_part, 2);
}

static void from_input(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    state.values[item] += state.input;
}

static void from_the_other(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    state.values[2 + item] += state.values[1 - item];
}

SCENARIO(static_then_dynamic, 3) {
    run(HM_NEVER, (hm_stage){.item = from_input, .items = 2, .sharing = HM_STATIC},
        (hm_stage){.item = from_the_other, .items = 2});
}

SCENARIO(worker_that_is_a_stage_late, 3) {
    run(HM_NEVER, (hm_stage){.item = from_input, .items = 2},
        (hm_stage){.item = from_the_other, .items = 2});
}

SCENARIO(dynamic_then_static_with_sleep, 2) {
    run(0, (hm_stage){.item = from_input, .items = 2},
        (hm_stage){.item = from_the_other, .items = 2, .sharing = HM_STATIC});
}

static void join_and_spread(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    state.values[item] += item < 2 ? state.input : state.values[0] * state.values[1];
}

static void run_graph(hm_time spin) {
    static char storage[2048];
    const uint32_t signals[] = {0, 1};
    const hm_signals reader = {.reads = signals, .read_count = 2};
    const hm_signals items[] = {{.writes = &signals[0], .write_count = 1},
                                {.writes = &signals[1], .write_count = 1},
                                reader,
                                reader};
    hm_graph *graph = NULL;
    CHECK(hm_graph_init(&graph, &(hm_graph_spec){items, 4, 2}, storage, sizeof storage) == HM_OK);
    run(spin, (hm_stage){.item = join_and_spread, .graph = graph, .items = 4}, (hm_stage){0});
}

SCENARIO(graph_with_two_forerunners, 3) {
    run_graph(HM_NEVER);
}

SCENARIO(the_same_with_sleep, 2) {
    run_graph(0);
}

static void set(hm_worker *worker, void *value) {
    (void)worker;
    *(unsigned *)value += state.values[0];
}

static void fork_two(hm_worker *worker, uint32_t item, void *context) {
    from_input(worker, item, context);
    hm_fork_join(worker, set, &state.values[1], &state.values[2]);
    state.values[3] = state.values[1] * state.values[2];
}

SCENARIO(fork_that_may_be_taken, 2) {
    run(0, (hm_stage){.item = fork_two, .items = 1, .forks = true}, (hm_stage){0});
}
