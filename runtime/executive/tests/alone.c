/*
 * The executive, linked without the folders after it: once without trace/ and rig/, and once
 * without rig/. The harness needs both, so this is a program of its own.
 */
#undef NDEBUG
#include <assert.h>
#include <hemiola/executive.h>

#define MILLISECOND INT64_C(1000000)

enum { JOBS = 5, ITEMS = 6, STACK = 256 * 1024 };

#ifdef HM_NO_TRACE
enum { RING = 0 };
#else
enum { RING = 256 };
#endif

static uint32_t cpus[2];
static uint32_t counter;
static _Atomic(uint32_t) jobs, items, misses, excesses, runaways;
static const hm_resource_spec resource = {&counter, sizeof counter, 1, HM_MSRP};
static const hm_access_spec counting = {.write = true, .count = 1};

static hm_task_spec task_of(void (*body)(hm_job *, void *)) {
    return (hm_task_spec){.body = body,
                          .accesses = &counting,
                          .access_count = 1,
                          .period = MILLISECOND,
                          .stack_bytes = STACK,
                          .trace_events = RING};
}

static hm_system system_of(const hm_task_spec *tasks, uint32_t count) {
    return (hm_system){.cpus = cpus,
                       .tasks = tasks,
                       .resources = &resource,
                       .core_count = 2,
                       .task_count = count,
                       .resource_count = 1,
                       .watchdog_cpu = cpus[0],
                       .watchdog = 3000 * MILLISECOND,
                       .duration = JOBS * MILLISECOND};
}

static hm_executive *start(const hm_system *system) {
    static char storage[1 << 18];
    hm_executive *executive = NULL;
    const size_t size = hm_executive_size(system);
    assert(size > 0 && size <= sizeof storage);
    /* At the very end, so that the address sanitizer sees any excess. */
    const hm_status status =
        hm_executive_start(&executive, system, storage + sizeof storage - size, size);
    assert(status == HM_OK);
    return executive;
}

static void run(const hm_system *system, hm_ending expected) {
    const hm_ending ending = hm_executive_join(start(system));
    assert(ending == expected);
}

static void count(hm_job *job, void *context) {
    (void)context;
    ++*(uint32_t *)hm_access_begin(job, 0);
    (void)hm_access_end(job);
    jobs++;
}

static void note_miss(uint32_t task, hm_time response) {
    (void)task;
    misses += response > 0;
}

static void note_excess(uint32_t task, hm_time execution) {
    (void)task;
    excesses += execution > 0;
}

static void work_and_count(hm_job *job, void *context) {
    for (const hm_time before = hm_cpu_time(); hm_cpu_time() == before;) {
    }
    count(job, context);
}

/* The deadlines and wcets are 0, so every job breaks both. */
static void jobs_run_and_their_overruns_are_reported(void) {
    hm_task_spec tasks[] = {task_of(work_and_count), task_of(work_and_count)};
    tasks[1].core = 1;
    tasks[1].after = tasks;
    tasks[1].backlog = 8;
    hm_system system = system_of(tasks, 2);
    system.on_miss = note_miss;
    system.on_excess = note_excess;
    run(&system, HM_COMPLETED);
    assert(counter == 2 * JOBS && misses == 2 * JOBS && excesses == 2 * JOBS);
}

/* With the rig, most of the jobs would be put off for half an hour or more. */
static void jitter_delays_nothing(void) {
    hm_task_spec task = task_of(count);
    task.jitter = 3600000 * MILLISECOND;
    const hm_system system = system_of(&task, 1);
    jobs = 0;
    hm_executive *executive = start(&system);
    for (const hm_time give_up = hm_now() + 20000 * MILLISECOND; jobs < JOBS;) {
        assert(hm_now() < give_up);
        hm_sleep_until(hm_now() + MILLISECOND);
    }
    (void)hm_executive_join(executive);
}

static void count_item(hm_worker *worker, uint32_t item, void *context) {
    (void)worker, (void)item, (void)context;
    items++;
}

static void run_the_stage(hm_job *job, void *context) {
    (void)context;
    hm_run_stage(job, 0);
}

static void a_pool_runs_each_item(void) {
    const hm_task_pool pool = {.cores = (const uint32_t[]){1},
                               .stages = &(hm_stage){.item = count_item, .items = ITEMS},
                               .worker_count = 1,
                               .stage_count = 1,
                               .trace_events = RING};
    hm_task_spec task = task_of(run_the_stage);
    task.pool = &pool;
    const hm_system system = system_of(&task, 1);
    run(&system, HM_COMPLETED);
    assert(items == JOBS * ITEMS);
}

static void note_runaway(void) {
    runaways++;
}

static void outlast_the_run(hm_job *job, void *context) {
    (void)job, (void)context;
    while (runaways == 0) {
        hm_sleep_until(hm_now() + MILLISECOND);
    }
}

static void the_watchdog_ends_a_run(void) {
    const hm_task_spec task = task_of(outlast_the_run);
    hm_system system = system_of(&task, 1);
    system.watchdog = 20 * MILLISECOND;
    system.on_runaway = note_runaway;
    run(&system, HM_RUNAWAY);
    assert(runaways == 1);
}

#ifdef HM_NO_TRACE
static void a_trace_is_given_or_refused(void) {
    const hm_task_spec task = task_of(count);
    hm_system systems[] = {system_of(&task, 1), system_of(&task, 1), system_of(&task, 1)};
    systems[0].witness = true;
    systems[1].trace_accesses = true;
    systems[2].recorder = true;
    for (size_t i = 0; i < 3; i++) {
        assert(hm_executive_size(&systems[i]) == 0);
    }
}
#else
static void a_trace_is_given_or_refused(void) {
    const hm_task_spec task = task_of(count);
    hm_system system = system_of(&task, 1);
    system.trace_accesses = true;
    hm_executive *executive = start(&system);
    (void)hm_executive_join(executive);
    hm_event events[RING];
    const size_t drained = hm_executive_drain(executive, events, RING);
    assert(drained == 2 * JOBS + 1);
    assert(events[0].kind == HM_EVENT_ACCESS && events[1].kind == HM_EVENT_JOB);
}
#endif

int main(void) {
    if (hm_allowed_cpus(cpus, 2) < 2) {
        cpus[1] = cpus[0];
    }
    jobs_run_and_their_overruns_are_reported();
    jitter_delays_nothing();
    a_pool_runs_each_item();
    the_watchdog_ends_a_run();
    a_trace_is_given_or_refused();
    return 0;
}
