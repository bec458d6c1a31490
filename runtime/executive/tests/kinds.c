/* Followers, waits for devices, overruns, the recorder and the safe state. */
#include "../../tests/harness.h"
#include "../state.h"

static void do_nothing(hm_job *job, void *context) {
    (void)job;
    (void)context;
}

static void overrun_third(hm_job *job, void *context) {
    (void)context;
    if (job->maxima.jobs == 2) {
        hm_sleep_until(hm_now() + 3 * job->spec->period);
    }
}

static hm_task_spec follower_of(const hm_task_spec *task, hm_level level, uint32_t core) {
    hm_task_spec follower = task_of(do_nothing, level, task->period);
    follower.after = task;
    follower.backlog = 32;
    follower.core = core;
    return follower;
}

static size_t count_of(recording run, hm_event_kind kind, uint32_t task) {
    size_t count = 0;
    for (const hm_event *event = run.events; event < run.events + run.count; event++) {
        const size_t weight = kind == HM_EVENT_SKIPPED ? event->count : 1;
        count += event->kind == kind && event->task == task ? weight : 0;
    }
    return count;
}

static void check_follows(recording run, uint32_t task, uint32_t predecessor) {
    const size_t jobs = count_of(run, HM_EVENT_JOB, predecessor);
    CHECK(jobs > 0 && count_of(run, HM_EVENT_JOB, task) == jobs);
    for (size_t n = 0; n < jobs; n++) {
        const hm_event *first = event_of(run, HM_EVENT_JOB, predecessor, n);
        const hm_event *second = event_of(run, HM_EVENT_JOB, task, n);
        CHECK(second->arrival == first->arrival && second->start >= first->finish);
    }
}

CASE(a_follower_runs_once_after_each_job_and_shares_its_arrival) {
    hm_task_spec tasks[3];
    tasks[1] = task_of(overrun_third, 1, MILLISECOND);
    tasks[0] = follower_of(&tasks[1], 2, 1);
    tasks[2] = follower_of(&tasks[0], 0, 0);
    const hm_system system = system_of(tasks, 3, 20 * MILLISECOND);
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED && count_of(run, HM_EVENT_JOB, 1) == 20);
    check_follows(run, 0, 1);
    check_follows(run, 2, 0);
}

CASE(a_follower_with_no_room_counts_the_jobs_that_it_loses) {
    hm_task_spec tasks[2] = {task_of(do_nothing, 0, MILLISECOND)};
    tasks[1] = follower_of(&tasks[0], 1, 0);
    tasks[1].body = overrun_third;
    tasks[1].period = 100 * MILLISECOND;
    tasks[1].backlog = 4;
    const hm_system system = system_of(tasks, 2, 20 * MILLISECOND);
    const recording run = finish(start(&system));
    const size_t skipped = count_of(run, HM_EVENT_SKIPPED, 1);
    CHECK(skipped > 0 && skipped + count_of(run, HM_EVENT_JOB, 1) == 20);
}

CASE(followers_in_a_cycle_are_refused) {
    hm_task_spec tasks[2] = {task_of(do_nothing, 0, MILLISECOND)};
    tasks[1] = follower_of(&tasks[0], 0, 0);
    tasks[0] = follower_of(&tasks[1], 0, 0);
    const hm_system system = system_of(tasks, 2, SECOND);
    CHECK(hm_executive_size(&system) == 0);
}

CASE(skipping_leaves_out_exactly_the_arrivals_that_found_a_job_unfinished) {
    hm_task_spec tasks[2] = {task_of(overrun_third, 0, 2 * MILLISECOND)};
    tasks[0].overrun = HM_SKIP;
    tasks[1] = follower_of(&tasks[0], 0, 1);
    const hm_system system = system_of(tasks, 2, 60 * MILLISECOND);
    const recording run = finish(start(&system));
    const size_t jobs = count_of(run, HM_EVENT_JOB, 0);
    CHECK(jobs <= 27 && jobs + count_of(run, HM_EVENT_SKIPPED, 0) == 30);
    for (size_t n = 1; n < jobs; n++) {
        const hm_time finish = event_of(run, HM_EVENT_JOB, 0, n - 1)->finish;
        const hm_time arrival = event_of(run, HM_EVENT_JOB, 0, n)->arrival;
        CHECK(arrival >= finish && arrival <= finish + tasks[0].period);
    }
    check_follows(run, 1, 0);
}

CASE(stopping_ends_one_task_at_its_first_overrun_and_leaves_the_others) {
    hm_task_spec tasks[] = {task_of(overrun_third, 0, 2 * MILLISECOND),
                            task_of(do_nothing, 0, 2 * MILLISECOND)};
    tasks[0].overrun = HM_STOP;
    const hm_system system = system_of(tasks, 2, 60 * MILLISECOND);
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED && count_of(run, HM_EVENT_HALTED, 0) == 1);
    CHECK(count_of(run, HM_EVENT_JOB, 0) <= 3 && count_of(run, HM_EVENT_JOB, 1) == 30);
    CHECK(event_of(run, HM_EVENT_END, 0, 0)->count == 0);
}

static hm_signal device;

static void ask_the_device(hm_job *job, void *context) {
    (void)context;
    note('a');
    hm_job_wait(job);
    hm_signal_wait(&device, HM_NEVER);
    hm_job_resume(job);
    note('b');
}

static void answer_in_a_section(hm_job *job, void *context) {
    (void)context;
    hm_access_begin(job, 0);
    note('(');
    hm_signal_raise(&device);
    note(')');
    hm_access_end(job);
    note('z');
}

static void resume_into_a_section(bool by_claims) {
    need_realtime();
    static uint64_t data;
    const hm_resource_spec lock = {&data, sizeof data, 1, HM_CEILING};
    const hm_access_spec access = {.ceiling = 2, .count = 1};
    hm_task_spec tasks[] = {task_of(ask_the_device, 1, SECOND),
                            task_of(answer_in_a_section, 0, SECOND)};
    tasks[0].suspends = SECOND;
    tasks[0].job_level = 3;
    tasks[1].offset = MILLISECOND;
    tasks[1].accesses = &access;
    tasks[1].access_count = 1;
    hm_system system = system_of(tasks, 2, 2 * MILLISECOND);
    system.resources = &lock;
    system.resource_count = 1;
    system.realtime = true;
    system.cooperative = by_claims;
    const recording run = finish(start(&system));
    CHECK(order_is("a()bz"));
    const hm_event *wait = event_of(run, HM_EVENT_WAIT, 0, 0);
    CHECK(event_of(run, HM_EVENT_WAITED, 0, 0)->execution <= wait->finish - wait->start);
    CHECK(wait->finish <= event_of(run, HM_EVENT_JOB, 0, 0)->finish);
}

CASE(a_job_that_waited_for_a_device_stays_out_of_a_section) {
    resume_into_a_section(false);
}

CASE(a_job_that_waited_for_a_device_stays_out_of_a_claim) {
    resume_into_a_section(true);
}

static void miss_the_tenth(hm_job *job, void *context) {
    (void)context;
    if (job->maxima.jobs == 9) {
        hm_sleep_until(hm_now() + job->spec->deadline);
    }
}

CASE(a_recorder_keeps_the_last_events_before_the_first_miss_and_the_maxima_of_all) {
    hm_task_spec task = task_of(miss_the_tenth, 0, MILLISECOND);
    task.deadline = 500 * MILLISECOND;
    task.trace_events = 4;
    hm_system system = system_of(&task, 1, 20 * MILLISECOND);
    system.recorder = true;
    hm_executive *executive = start(&system);
    const recording run = finish(executive);
    CHECK(run.count == 5 && event_of(run, HM_EVENT_END, 0, 0)->dropped == 0);
    CHECK(run.events[0].arrival == 6 * MILLISECOND && run.events[3].arrival == 9 * MILLISECOND);
    const hm_maxima maxima = executive->tasks[0].maxima;
    CHECK(maxima.jobs == 20 && maxima.missed >= 1 && maxima.response > task.deadline);
}

static _Atomic(uint32_t) is_safe;

static void make_safe(void) {
    note('s');
    is_safe = 1;
}

static void hang_until_safe(hm_job *job, void *context) {
    (void)job;
    (void)context;
    while (!is_safe) {
        hm_sleep_until(hm_now() + MILLISECOND);
    }
    note('j');
}

CASE(the_safe_state_comes_once_and_before_any_job_is_ended) {
    const hm_task_spec task = task_of(hang_until_safe, 0, SECOND);
    hm_system system = system_of(&task, 1, MILLISECOND);
    system.watchdog = 10 * MILLISECOND;
    system.on_runaway = make_safe;
    CHECK(finish(start(&system)).ending == HM_RUNAWAY && order_is("sj"));
}
