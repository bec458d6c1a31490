/* Mutexes, and accesses within other sections. */
#include "../../tests/harness.h"
#include "../state.h"

#include <hemiola/synthetic.h>

enum { LOW, MIDDLE, HIGH };

static uint64_t data[4][8];
static hm_resource_spec resources[4];

static recording run_with(const hm_task_spec *tasks, uint32_t count, hm_time duration,
                          bool realtime) {
    static hm_system system;
    system = system_of(tasks, count, duration);
    system.resources = resources;
    system.resource_count = COUNT(resources);
    system.realtime = realtime;
    system.trace_accesses = true;
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED);
    return run;
}

static void protect(uint32_t first, uint32_t second, uint32_t third) {
    const uint32_t protections[] = {first, second, third, HM_WORD};
    for (size_t r = 0; r < COUNT(resources); r++) {
        const size_t size = protections[r] == HM_WORD ? sizeof(uintptr_t) : sizeof data[r];
        resources[r] = (hm_resource_spec){data[r], size, 1, protections[r]};
    }
}

static hm_signal cues[3];

static void await_cue(hm_job *job) {
    hm_job_wait(job);
    hm_signal_wait(&cues[job->record.task], HM_NEVER);
    hm_job_resume(job);
}

/* It runs only once the other two wait for their cues. */
static void hold(hm_job *job, void *context) {
    (void)context;
    hm_access_begin(job, 0);
    note('(');
    hm_signal_raise(&cues[HIGH]);
    hm_signal_raise(&cues[MIDDLE]);
    note(')');
    hm_access_end(job);
    note('l');
}

static void come_between(hm_job *job, void *context) {
    (void)context;
    await_cue(job);
    note('m');
}

static void want(hm_job *job, void *context) {
    (void)context;
    await_cue(job);
    note('w');
    hm_access_begin(job, 0);
    note('h');
    hm_access_end(job);
}

static void invert(uint32_t protection, const char *order) {
    need_realtime();
    protect(protection, HM_MSRP, HM_MSRP);
    const hm_access_spec access = {.count = 1};
    hm_task_spec tasks[] = {task_of(hold, LOW, SECOND), task_of(come_between, MIDDLE, SECOND),
                            task_of(want, HIGH, SECOND)};
    tasks[LOW].accesses = tasks[HIGH].accesses = &access;
    tasks[LOW].access_count = tasks[HIGH].access_count = 1;
    tasks[LOW].offset = 5 * MILLISECOND;
    const recording run = run_with(tasks, 3, 6 * MILLISECOND, true);
    CHECK(order_is(order) && event_of(run, HM_EVENT_JOB, HIGH, 0)->waits == 1);
}

IN_BOTH_MODES(inheritance_keeps_out_a_task_that_lies_between) {
    invert(HM_INHERIT, "(w)hml");
}

IN_BOTH_MODES(a_plain_mutex_lets_that_task_in) {
    invert(HM_PLAIN, "(wm)hl");
}

/* Each holds the next, and the last is made twice in each. */
static const hm_access_spec nest[] = {
    {.resource = 0, .write = true, .count = 2, .length = 30000, .ceiling = 1},
    {.resource = 1, .write = true, .count = 2, .length = 20000, .ceiling = 1, .within = 1},
    {.resource = 2, .count = 4, .length = 5000, .ceiling = 1, .within = 2}};

static hm_task_spec nesting_task(void (*body)(hm_job *, void *), uint32_t core) {
    hm_task_spec task = task_of(body, 0, MILLISECOND);
    task.accesses = nest;
    task.access_count = COUNT(nest);
    task.core = core;
    return task;
}

static void add_to_all(hm_job *job, void *context) {
    (void)context;
    volatile uint64_t *values[COUNT(nest)];
    uint64_t before[COUNT(nest)];
    const uint32_t first = job->record.task;
    for (uint32_t a = first; a < COUNT(nest); a++) {
        values[a] = hm_access_begin(job, a);
        before[a] = *values[a];
        hm_yield();
    }
    for (uint32_t a = COUNT(nest); a-- > first;) {
        hm_yield();
        *values[a] = before[a] + 1;
        /* The executive ends the outermost, as for a body that returns early. */
        if (a > first) {
            CHECK(hm_access_end(job) == HM_OK);
        }
    }
}

/* Task n starts at lock n, so each inner lock has a user that the outer ones do not keep out. */
CASE(every_allowed_nest_excludes_at_each_depth) {
    const uint32_t nests[][3] = {{HM_MSRP, HM_MSRP, HM_MSRP},
                                 {HM_CEILING, HM_MSRP, HM_CEILING},
                                 {HM_INHERIT, HM_PLAIN, HM_INHERIT},
                                 {HM_PLAIN, HM_PLAIN, HM_MSRP},
                                 {HM_PLAIN, HM_INHERIT, HM_CEILING}};
    const hm_task_spec tasks[] = {nesting_task(add_to_all, 0), nesting_task(add_to_all, 1),
                                  nesting_task(add_to_all, 0)};
    for (size_t n = 0; n < COUNT(nests); n++) {
        protect(nests[n][0], nests[n][1], nests[n][2]);
        run_with(tasks, 3, 10 * MILLISECOND, false);
        for (size_t r = 0; r < 3; r++) {
            CHECK(data[r][0] == 10 * (r + 1) * (n + 1));
        }
    }
}

CASE(a_synthetic_job_nests_as_declared_and_an_outer_section_spans_its_inner_ones) {
    protect(HM_INHERIT, HM_MSRP, HM_WORD);
    const hm_task_spec task = nesting_task(hm_synthetic_job, 0);
    const recording run = run_with(&task, 1, MILLISECOND, false);
    const uint32_t order[] = {2, 2, 1, 0, 2, 2, 1, 0};
    for (size_t n = 0; n < COUNT(order); n++) {
        const hm_event *access = event_of(run, HM_EVENT_ACCESS, 0, n);
        const hm_event *outermost = event_of(run, HM_EVENT_ACCESS, 0, n / 4 * 4 + 3);
        CHECK(access->access == order[n] && access->start >= outermost->start &&
              access->finish <= outermost->finish);
    }
    CHECK(event_of(run, HM_EVENT_ACCESS, 0, COUNT(order)) == NULL);
}

CASE(a_nest_in_which_a_job_could_sleep_under_a_ceiling_is_refused) {
    const uint32_t nests[][3] = {{HM_MSRP, HM_INHERIT, HM_MSRP},
                                 {HM_PLAIN, HM_CEILING, HM_PLAIN},
                                 {HM_MPCP, HM_CEILING, HM_CEILING},
                                 {HM_INHERIT, HM_INHERIT, HM_MPCP},
                                 {HM_MSRP, HM_WORD, HM_MSRP}};
    const hm_task_spec task = nesting_task(add_to_all, 0);
    hm_system system = system_of(&task, 1, SECOND);
    system.resources = resources;
    system.resource_count = COUNT(resources);
    for (size_t n = 0; n < COUNT(nests); n++) {
        protect(nests[n][0], nests[n][1], nests[n][2]);
        CHECK(hm_executive_size(&system) == 0);
    }
}
