/* The pool's threads, stages, loops and events. */
#include "pools.h"

#include <sched.h>
#include <string.h>

enum { ITEMS = 37, CYCLES = 12 };

/* Plain data, so that the thread sanitizer sees any missing order. */
static uint32_t runs[3][ITEMS];
static uint32_t threads_of[ITEMS];
static _Atomic(uint32_t) arrived;

static void count_run(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    uint32_t(*own)[ITEMS] = context;
    (*own)[item]++;
    for (size_t i = 0; own != runs && i < ITEMS; i++) {
        CHECK(own[-1][i] == (*own)[item]);
    }
}

static void run_three_stages(hm_pool *pool) {
    const hm_stage stages[] = {
        {.item = count_run, .context = &runs[0], .items = ITEMS},
        {.item = count_run, .context = &runs[1], .items = ITEMS, .sharing = HM_STATIC},
        {.item = count_run, .items = 0},
        {.item = count_run, .context = &runs[2], .items = ITEMS, .forks = true}};
    memset(runs, 0, sizeof runs);
    for (uint32_t cycle = 1; cycle <= CYCLES; cycle++) {
        hm_pool_run(pool, stages, COUNT(stages));
        for (size_t i = 0; i < ITEMS; i++) {
            CHECK(runs[0][i] == cycle && runs[1][i] == cycle && runs[2][i] == cycle);
        }
    }
}

CASE(each_item_runs_once_and_after_the_stage_before) {
    for_each_pool(run_three_stages);
}

static void count_range(hm_worker *worker, size_t from, size_t until, void *context) {
    (void)worker;
    (void)context;
    CHECK(from < until && until <= ITEMS);
    while (from < until) {
        runs[0][from++]++;
    }
}

static void run_loops(hm_pool *pool) {
    for (uint32_t round = 0; round < 2 * CYCLES; round++) {
        const hm_stage stage = {.loop = count_range,
                                .iterations = round < 4 ? round : below(ITEMS + 1),
                                .items = round % 3 == 0 ? 0 : below(2 * ITEMS),
                                .sharing = round % 2};
        memset(runs, 0, sizeof runs);
        hm_pool_run(pool, &stage, 1);
        for (size_t i = 0; i < ITEMS; i++) {
            CHECK(runs[0][i] == (i < stage.iterations));
        }
    }
}

CASE(a_loop_covers_each_iteration_once) {
    for_each_pool(run_loops);
}

static void meet_the_others(hm_worker *worker, uint32_t item, void *pool) {
    threads_of[item] = hm_worker_number(worker);
    meet(&arrived, hm_pool_threads(pool));
}

static void run_a_meeting(hm_pool *pool) {
    hm_stage stage = {.item = meet_the_others, .context = pool, .items = hm_pool_threads(pool)};
    arrived = 0;
    for (stage.sharing = HM_DYNAMIC; stage.sharing <= HM_STATIC; stage.sharing++) {
        /* Long enough for those that spin first to fall asleep. */
        hm_sleep_until(hm_now() + MILLISECOND);
        hm_pool_run(pool, &stage, 1);
        for (uint32_t i = 0; i < stage.items; i++) {
            CHECK(threads_of[i] == i);
        }
    }
}

CASE(every_thread_takes_part_and_starts_on_its_own_block) {
    for_each_pool(run_a_meeting);
}

/* The first item lasts until all the others have ended, the rest of its block included. */
static void outlast_the_rest(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    static _Atomic(uint32_t) ended;
    if (item == 0) {
        spin_until(context);
    } else if (++ended == ITEMS - 1) {
        arrived = 1;
    }
}

CASE(a_long_item_does_not_hold_back_its_block) {
    hm_pool *pool = pool_of((hm_pool_spec){.threads = 2});
    const hm_stage stage = {.item = outlast_the_rest, .context = (void *)&arrived, .items = ITEMS};
    hm_pool_run(pool, &stage, 1);
    hm_pool_stop(pool);
}

static void check_place(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    struct sched_param parameter;
    uint32_t allowed[2];
    CHECK(hm_allowed_cpus(allowed, 2) == 1 && allowed[0] == cpu(1 - item));
    CHECK(sched_getparam(0, &parameter) == 0 && parameter.sched_priority == *(int *)context);
}

CASE(threads_have_their_cpus_and_their_level) {
    need_realtime();
    hm_pool *pool = pool_of((hm_pool_spec){.cpus = (const uint32_t[]){cpu(1), cpu(0)},
                                           .threads = 2,
                                           .level = 4,
                                           .realtime = true,
                                           .adopt = true});
    int priority = sched_get_priority_min(SCHED_FIFO) + 4;
    hm_pool_run(
        pool,
        &(hm_stage){.item = check_place, .context = &priority, .items = 2, .sharing = HM_STATIC},
        1);
    hm_pool_stop(pool);
}

CASE(the_threads_follow_the_allowed_cpus) {
    hm_pool *pool = pool_of((hm_pool_spec){0});
    CHECK(hm_pool_threads(pool) == hm_allowed_cpus(NULL, 0));
    hm_pool_stop(pool);
    CHECK(hm_confine(&(uint32_t){cpu(1)}, 1) == HM_OK);
    pool = pool_of((hm_pool_spec){0});
    CHECK(hm_pool_threads(pool) == 1);
    hm_pool_stop(pool);
}

CASE(real_time_threads_on_one_cpu_do_not_starve_each_other) {
    need_realtime();
    CHECK(hm_confine(&(uint32_t){cpu(0)}, 1) == HM_OK);
    hm_pool *pool =
        pool_of((hm_pool_spec){.threads = 4, .spin = HM_NEVER, .realtime = true, .adopt = true});
    run_three_stages(pool);
    hm_pool_stop(pool);
}

static void leave_the_cpu(void *done) {
    *(_Atomic(uint32_t) *)done = 1;
}

CASE(real_time_workers_leave_their_cpus_between_cycles) {
    need_realtime();
    need_two_cpus();
    hm_pool *pool = pool_of((hm_pool_spec){.cpus = (const uint32_t[]){cpu(0), cpu(1)},
                                           .threads = 2,
                                           .spin = HM_NEVER,
                                           .realtime = true,
                                           .adopt = true});
    run_three_stages(pool);
    hm_thread normal;
    CHECK(hm_thread_start(&normal, cpu(1), STACK, leave_the_cpu, (void *)&arrived) == HM_OK);
    hm_thread_join(&normal);
    CHECK(arrived == 1);
    hm_pool_stop(pool);
}

CASE(a_bad_spec_or_cpu_is_refused) {
    static char storage[1 << 16];
    hm_pool *pool = NULL;
    const hm_pool_spec invalid[] = {{.threads = HM_MOST_THREADS + 1},
                                    {.cpus = (const uint32_t[]){0}},
                                    {.spin = -1},
                                    {.fork_depth = HM_MOST_FORK_DEPTH + 1},
                                    {.trace_events = 3},
                                    {.realtime = true, .level = hm_levels()}};
    for (size_t i = 0; i < COUNT(invalid); i++) {
        CHECK(hm_pool_size(&invalid[i]) == 0);
        CHECK(hm_pool_start(&pool, &invalid[i], storage, sizeof storage) == HM_INVALID);
    }
    const hm_pool_spec spec = {.cpus = (const uint32_t[]){cpu(0), cpu(1), 8000}, .threads = 3};
    CHECK(hm_pool_start(&pool, &spec, storage, hm_pool_size(&spec) - 1) == HM_INVALID);
    CHECK(hm_pool_start(&pool, &spec, storage, sizeof storage) == HM_REFUSED && pool == NULL);
}

static void note_thread(hm_worker *worker, uint32_t item, void *context) {
    (void)context;
    threads_of[item] = hm_worker_number(worker);
}

CASE(each_item_and_stage_is_recorded_and_losses_are_counted) {
    enum { RING = 16 };
    hm_pool *pool = pool_of((hm_pool_spec){.threads = 2, .trace_events = RING});
    const hm_stage stages[] = {{.item = count_run, .context = runs, .items = 3},
                               {.item = note_thread, .items = 6, .sharing = HM_STATIC}};
    hm_event events[2 * RING];
    hm_event of_stage[2] = {0};
    hm_pool_run(pool, stages, 2);
    CHECK(hm_pool_drain(pool, events, COUNT(events)) == 11);
    for (const hm_event *event = events; event < events + 11; event++) {
        if (event->kind == HM_EVENT_STAGE) {
            of_stage[event->stage] = *event;
        }
    }
    uint32_t seen = 0;
    for (const hm_event *event = events; event < events + 11; event++) {
        const hm_event *stage = &of_stage[event->stage];
        CHECK(stage->start <= event->start && event->finish <= stage->finish);
        if (event->kind == HM_EVENT_ITEM) {
            seen |= 1U << (3 * event->stage + event->item);
            CHECK(event->stage == 0 || event->worker == threads_of[event->item]);
        }
    }
    CHECK(seen == 0x1FF && of_stage[0].finish <= of_stage[1].start);

    /* In each cycle the caller has four events, and the worker three. */
    for (int cycle = 0; cycle < 6; cycle++) {
        hm_pool_run(pool, &stages[1], 1);
    }
    CHECK(hm_pool_drain(pool, events, COUNT(events)) == COUNT(events));
    hm_pool_run(pool, &stages[1], 1);
    CHECK(hm_pool_drain(pool, events, COUNT(events)) == 7);
    CHECK(events[0].dropped == 6 * 4 - RING && events[4].dropped == 6 * 3 - RING);
    hm_pool_stop(pool);
}
