/* What the executive does for a user's own jobs: calls, yields, hooks and measuring. */
#include "../../tests/harness.h"

#include <hemiola/synthetic.h>

static hm_executive *_Atomic running;

static void burn(hm_time time) {
    for (const hm_time end = hm_cpu_time() + time; hm_cpu_time() < end;) {
    }
}

static void do_nothing(hm_job *job, void *context) {
    (void)job;
    (void)context;
}

static void release(uint32_t task) {
    while (running == NULL) {
        hm_sleep_until(hm_now() + MILLISECOND);
    }
    CHECK(hm_executive_release(running, task) == HM_OK);
}

static size_t count_of(recording run, hm_event_kind kind, uint32_t task) {
    size_t count = 0;
    while (event_of(run, kind, task, count) != NULL) {
        count++;
    }
    return count;
}

static hm_task_spec event_task(void (*body)(hm_job *, void *), hm_level level, hm_time period) {
    hm_task_spec task = task_of(body, level, period);
    task.event = true;
    return task;
}

static int message;
static hm_signal seen;

static void take_message(hm_job *job, void *context) {
    do_nothing(job, context);
    note((char)message);
    hm_signal_raise(&seen);
}

CASE(each_call_releases_one_job_which_sees_what_the_caller_wrote) {
    const hm_task_spec tasks[] = {event_task(take_message, 0, 1000),
                                  task_of(do_nothing, 0, SECOND)};
    const hm_system system = system_of(tasks, 2, HM_NEVER);
    running = start(&system);
    for (message = 'a'; message <= 'z'; message++) {
        release(0);
        CHECK(hm_signal_wait(&seen, hm_now() + 10 * SECOND));
    }
    CHECK(hm_executive_release(running, 1) == HM_INVALID);
    hm_executive_stop(running);
    CHECK(hm_executive_release(running, 0) == HM_REFUSED);
    CHECK(finish(running).ending == HM_STOPPED && order_is("abcdefghijklmnopqrstuvwxyz"));
}

static void call_twelve_times(hm_job *job, void *context) {
    static int jobs;
    do_nothing(job, context);
    if (++jobs == 1) {
        for (int call = 0; call < 12; call++) {
            CHECK(hm_executive_release(running, 0) == (call < 8 ? HM_OK : HM_FULL));
        }
    } else if (jobs == 9) {
        hm_signal_raise(&seen);
    }
}

CASE(calls_that_come_too_soon_wait_for_the_period_or_are_counted_as_lost) {
    const hm_task_spec task = event_task(call_twelve_times, 0, 30 * MILLISECOND);
    const hm_system system = system_of(&task, 1, HM_NEVER);
    running = start(&system);
    release(0);
    CHECK(hm_signal_wait(&seen, hm_now() + 10 * SECOND));
    hm_executive_stop(running);
    const recording run = finish(running);
    for (size_t n = 1; n < 8; n++) {
        const hm_event *job = event_of(run, HM_EVENT_JOB, 0, n);
        CHECK(job->arrival - event_of(run, HM_EVENT_JOB, 0, n - 1)->arrival >= task.period);
        CHECK(job->start >= job->arrival);
    }
    CHECK(event_of(run, HM_EVENT_EARLY, 0, 0)->count == 4);
    const hm_event *last = event_of(run, HM_EVENT_EARLY, 0, count_of(run, HM_EVENT_EARLY, 0) - 1);
    CHECK(last->count == 0 && last->start < last->arrival);
}

CASE(a_task_that_nobody_calls_has_no_job_and_lets_the_run_end) {
    const hm_task_spec task = event_task(do_nothing, 0, MILLISECOND);
    const hm_system system = system_of(&task, 1, 20 * MILLISECOND);
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED && run.count == 1 && run.events[0].count == 0);
}

static void note_name(hm_job *job, void *name) {
    (void)job;
    note(*(const char *)name);
}

static void call_both_then_yield(hm_job *job, void *context) {
    (void)context;
    release(1);
    release(2);
    burn(20 * MILLISECOND);
    note('a');
    hm_job_yield(job);
    note('b');
    hm_signal_raise(&seen);
}

IN_BOTH_MODES(a_cooperative_job_gives_way_to_its_kind_only_at_a_yield_point) {
    need_realtime();
    hm_task_spec tasks[] = {event_task(call_both_then_yield, 0, SECOND),
                            event_task(note_name, 1, SECOND), event_task(note_name, 2, SECOND)};
    tasks[0].job_level = 1;
    tasks[0].stretch = tasks[1].stretch = SECOND;
    tasks[1].context = "C";
    tasks[2].context = "P";
    hm_system system = system_of(tasks, 3, HM_NEVER);
    system.realtime = true;
    running = start(&system);
    release(0);
    CHECK(hm_signal_wait(&seen, hm_now() + 10 * SECOND));
    hm_executive_stop(running);
    finish(running);
    CHECK(order_is("PaCb"));
}

CASE(a_synthetic_cooperative_job_yields_after_each_stretch) {
    hm_task_spec task = task_of(hm_synthetic_job, 0, 20 * MILLISECOND);
    task.wcet = 4 * MILLISECOND;
    task.stretch = MILLISECOND / 2;
    hm_system system = system_of(&task, 1, 60 * MILLISECOND);
    system.witness = system.trace_accesses = true;
    const recording run = finish(start(&system));
    CHECK(count_of(run, HM_EVENT_STRETCH, 0) == 3);
    for (size_t n = 0; n < 3; n++) {
        CHECK(event_of(run, HM_EVENT_STRETCH, 0, n)->execution < 2 * task.stretch);
    }
}

static void fine_then_long_then_late(hm_job *job, void *context) {
    (void)context;
    const hm_time number = hm_job_arrival(job) / (500 * MILLISECOND);
    note((char)('0' + number));
    if (number == 1) {
        burn(60 * MILLISECOND);
    } else if (number == 2) {
        hm_sleep_until(hm_now() + 450 * MILLISECOND);
    }
}

static void note_miss(uint32_t task, hm_time response) {
    CHECK(task == 0 && response >= 450 * MILLISECOND);
    note('m');
}

static void note_excess(uint32_t task, hm_time execution) {
    CHECK(task == 0 && execution > 50 * MILLISECOND);
    note('x');
}

CASE(the_hooks_tell_a_long_job_from_a_late_one) {
    hm_task_spec task = task_of(fine_then_long_then_late, 0, 500 * MILLISECOND);
    task.wcet = 50 * MILLISECOND;
    task.deadline = 449 * MILLISECOND;
    hm_system system = system_of(&task, 1, 1001 * MILLISECOND);
    system.on_miss = note_miss;
    system.on_excess = note_excess;
    finish(start(&system));
    CHECK(order_is("01x2m"));
}

static void burn_thirty(hm_job *job, void *context) {
    do_nothing(job, context);
    burn(30 * MILLISECOND);
}

static void be_preempted_in_an_access(hm_job *job, void *context) {
    (void)context;
    burn(4 * MILLISECOND);
    hm_access_begin(job, 0);
    release(1);
    burn(4 * MILLISECOND);
    hm_access_end(job);
}

/* These are CPU times, which a stall of the host does not lengthen. */
CASE(a_preemption_counts_neither_as_execution_nor_as_part_of_an_access) {
    need_realtime();
    static uint32_t word;
    const hm_resource_spec resource = {&word, sizeof word, 1, HM_WORD};
    const hm_access_spec access = {.write = true, .count = 1};
    hm_task_spec tasks[] = {task_of(be_preempted_in_an_access, 0, SECOND),
                            event_task(burn_thirty, 1, SECOND)};
    tasks[0].accesses = &access;
    tasks[0].access_count = 1;
    hm_system system = system_of(tasks, 2, 300 * MILLISECOND);
    system.resources = &resource;
    system.resource_count = 1;
    system.sampling = MILLISECOND / 4;
    system.realtime = system.witness = system.trace_accesses = true;
    running = start(&system);
    const recording run = finish(running);
    const hm_event *job = event_of(run, HM_EVENT_JOB, 0, 0);
    const hm_event *section = event_of(run, HM_EVENT_ACCESS, 0, 0);
    CHECK(section->finish - section->start > 30 * MILLISECOND);
    CHECK(section->execution > MILLISECOND && section->execution < 20 * MILLISECOND);
    CHECK(job->execution > 2 * MILLISECOND && job->execution < 20 * MILLISECOND);
    CHECK(job->start < section->start && section->finish <= job->finish + MILLISECOND);
}
