/* A task's pool under the executive. */
#include "../../pool/tests/pools.h"

#include <hemiola/synthetic.h>

enum { ITEMS = 6, JOBS = 3 };

#define PERIOD (5 * MILLISECOND)

static const uint32_t second_core = 1;
static _Atomic(uint32_t) arrived;
static uint32_t values[ITEMS];

static hm_task_pool workers_for(const hm_stage *stages, uint32_t count) {
    return (hm_task_pool){.cores = &second_core,
                          .stages = stages,
                          .worker_count = 1,
                          .stage_count = count,
                          .trace_events = 256};
}

static void meet_and_write(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    meet(&arrived, 2);
    values[item]++;
}

static void read_both(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    values[2 + item] = values[0] + values[1];
}

static void run_both_stages(hm_job *job, void *context) {
    (void)context;
    hm_run_stage(job, 0);
    hm_run_stage(job, 1);
    CHECK(values[ITEMS - 1] == 2 * values[0]);
}

CASE(each_job_runs_its_stages_and_follows_their_events) {
    const hm_stage stages[] = {{.item = meet_and_write, .items = 2},
                               {.item = read_both, .items = ITEMS - 2}};
    const hm_task_pool pool = workers_for(stages, 2);
    hm_task_spec task = task_of(run_both_stages, 0, PERIOD);
    task.pool = &pool;
    const hm_system system = system_of(&task, 1, JOBS * PERIOD);
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED && values[0] == JOBS);
    for (size_t j = 0; j < JOBS; j++) {
        const hm_event *job = event_of(run, HM_EVENT_JOB, 0, j);
        const hm_event *stage = event_of(run, HM_EVENT_STAGE, 0, 2 * j + 1);
        CHECK(stage->stage == 1 && job->start <= stage->start && stage->finish <= job->finish);
        uint32_t items = 0;
        for (const hm_event *event = run.events; event < job; event++) {
            if (event->kind == HM_EVENT_ITEM && event->start >= job->start &&
                event->finish <= job->finish) {
                items += 1U << (2 * event->stage + event->item);
                CHECK(event->stage == 1 || event->worker == event->item);
            }
        }
        CHECK(items == (1U << ITEMS) - 1);
    }
}

CASE(a_synthetic_job_keeps_its_items_out_of_its_execution) {
    need_realtime();
    need_two_cpus();
    const hm_stage stage = {.item = hm_synthetic_item, .items = ITEMS, .time = MILLISECOND / 2};
    const hm_task_pool pool = workers_for(&stage, 1);
    hm_task_spec task = task_of(hm_synthetic_job, 0, PERIOD);
    task.pool = &pool;
    task.wcet = MILLISECOND / 10;
    hm_system system = system_of(&task, 1, JOBS * PERIOD);
    system.witness = true;
    system.realtime = true;
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED);
    for (size_t j = 0; j < JOBS; j++) {
        CHECK(event_of(run, HM_EVENT_JOB, 0, j)->execution < 2 * task.wcet);
    }
    for (size_t i = 0; i < (size_t)JOBS * ITEMS; i++) {
        const hm_event *item = event_of(run, HM_EVENT_ITEM, 0, i);
        CHECK(item->execution < stage.time / 10 * 11);
        CHECK(item->finish - item->start > stage.time / 10 * 9);
    }
}

static void burn(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    const hm_time until = hm_cpu_time() + (item == 0 ? 4 : 1) * MILLISECOND;
    while (hm_cpu_time() < until) {
    }
}

static void run_first_stage(hm_job *job, void *context) {
    (void)context;
    hm_run_stage(job, 0);
}

static void burn_as_a_job(hm_job *job, void *context) {
    (void)job;
    burn(NULL, 0, context);
}

CASE(a_users_item_is_measured_without_the_job_that_preempts_it) {
    need_realtime();
    need_two_cpus();
    const hm_stage stage = {.item = burn, .items = 2, .time = MILLISECOND, .sharing = HM_STATIC};
    const hm_task_pool pool = workers_for(&stage, 1);
    hm_task_spec tasks[] = {task_of(run_first_stage, 0, SECOND), task_of(burn_as_a_job, 1, SECOND)};
    tasks[0].pool = &pool;
    tasks[1].offset = 2 * MILLISECOND;
    hm_system system = system_of(tasks, 2, PERIOD);
    system.witness = true;
    system.sampling = MILLISECOND / 2;
    system.realtime = true;
    const recording run = finish(start(&system));
    const hm_event *job = event_of(run, HM_EVENT_JOB, 0, 0);
    const hm_event *item = event_of(run, HM_EVENT_ITEM, 0, 0);
    CHECK(item->item == 0 && item->execution > 0);
    CHECK(item->execution + job->execution <= job->cpu + MILLISECOND);
}

static void hang_on_the_worker(hm_worker *worker, uint32_t item, void *context) {
    (void)worker;
    (void)context;
    const hm_time limit = hm_now() + 4 * SECOND;
    while (item == 1) {
        CHECK(hm_now() < limit);
        hm_sleep_until(hm_now() + MILLISECOND);
    }
}

CASE(the_watchdog_ends_an_item_that_hangs) {
    const hm_stage stage = {.item = hang_on_the_worker, .items = 2, .sharing = HM_STATIC};
    const hm_task_pool pool = workers_for(&stage, 1);
    hm_task_spec task = task_of(run_first_stage, 0, PERIOD);
    task.pool = &pool;
    hm_system system = system_of(&task, 1, 1);
    system.watchdog = MILLISECOND;
    CHECK(finish(start(&system)).ending == HM_RUNAWAY);
}

CASE(a_worker_needs_a_core_of_its_own_and_valid_stages) {
    hm_stage stage = {.item = read_both, .items = 1};
    hm_task_pool pool = workers_for(&stage, 1);
    hm_task_spec tasks[] = {task_of(run_first_stage, 0, PERIOD),
                            task_of(hm_synthetic_job, 0, PERIOD)};
    tasks[0].pool = &pool;
    const hm_system system = system_of(tasks, 2, 1);
    CHECK(hm_executive_size(&system) > 0);
    tasks[1].core = 1;
    CHECK(hm_executive_size(&system) == 0);
    tasks[1].core = 0;
    stage.item = NULL;
    CHECK(hm_executive_size(&system) == 0);
    stage.item = read_both;
    pool.cores = &(uint32_t){2};
    CHECK(hm_executive_size(&system) == 0);
}
