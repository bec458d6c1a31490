/* Offsets, bursts, modes and joins. */
#include "../../tests/harness.h"
#include "../release.h"

#define MICROSECOND INT64_C(1000)

static void do_nothing(hm_job *job, void *context) {
    (void)job;
    (void)context;
}

static size_t jobs_of(recording run, uint32_t task) {
    size_t count = 0;
    while (event_of(run, HM_EVENT_JOB, task, count) != NULL) {
        count++;
    }
    return count;
}

static void check_arrivals(recording run, uint32_t task, const hm_time *microseconds,
                           size_t count) {
    CHECK(jobs_of(run, task) == count);
    for (size_t n = 0; n < count; n++) {
        const hm_event *job = event_of(run, HM_EVENT_JOB, task, n);
        CHECK(job->arrival == microseconds[n] * MICROSECOND && job->start >= job->arrival);
    }
}

static hm_task_spec burst_of(uint32_t count, hm_time gap, hm_time period) {
    hm_task_spec task = task_of(do_nothing, 0, period);
    task.burst = count;
    task.gap = gap;
    return task;
}

CASE(the_clock_releases_bursts_as_soon_as_they_may_come_from_one_zero) {
    hm_task_spec tasks[] = {burst_of(3, 100 * MICROSECOND, 5 * MILLISECOND),
                            burst_of(2, 0, 6 * MILLISECOND),
                            burst_of(3, 2 * MILLISECOND, 5 * MILLISECOND)};
    tasks[0].offset = MILLISECOND;
    tasks[1].offset = 2 * MILLISECOND;
    tasks[1].core = 1;
    const hm_system system = system_of(tasks, 3, 11050 * MICROSECOND);
    const recording run = finish(start(&system));
    check_arrivals(run, 0, (hm_time[]){1000, 1100, 1200, 6000, 6100, 6200, 11000}, 7);
    check_arrivals(run, 1, (hm_time[]){2000, 2000, 8000, 8000}, 4);
    check_arrivals(run, 2, (hm_time[]){0, 2000, 4000, 6000, 8000, 10000}, 6);
}

CASE(the_unfinished_jobs_of_a_burst_are_those_that_would_have_been_released) {
    const hm_system system = {.duration = HM_NEVER};
    static hm_executive executive;
    static hm_job job;
    static hm_job ahead;
    executive.system = &system;
    for (hm_time gap = 0; gap < 6; gap++) {
        const hm_task_spec task = burst_of(3, gap, 12);
        job = (hm_job){.spec = &task, .executive = &executive};
        for (int done = 0; done < 7; done++, hm_next_job(&job)) {
            ahead = job;
            uint32_t count = 0;
            for (hm_time end = 0; end < 80; end++) {
                for (; ahead.record.arrival < end; count++) {
                    hm_next_job(&ahead);
                }
                CHECK(hm_unfinished_jobs(&job, end) == count);
            }
        }
    }
}

static void call_twelve_times(hm_job *job, void *context) {
    (void)context;
    for (int call = 0; call < 12; call++) {
        CHECK(hm_executive_release(job->executive, 1) != HM_FULL);
    }
}

CASE(calls_wait_only_as_long_as_their_burst_demands) {
    hm_task_spec tasks[] = {task_of(call_twelve_times, 1, 10 * SECOND),
                            burst_of(10, 10 * MICROSECOND, 300 * MILLISECOND)};
    tasks[1].event = true;
    tasks[1].backlog = 12;
    const hm_system system = system_of(tasks, 2, SECOND);
    const recording run = finish(start(&system));
    CHECK(jobs_of(run, 1) == 12);
    for (size_t n = 1; n < 12; n++) {
        const hm_time arrival = event_of(run, HM_EVENT_JOB, 1, n)->arrival;
        const hm_time since_first = arrival - event_of(run, HM_EVENT_JOB, 1, n % 10)->arrival;
        CHECK(arrival >= event_of(run, HM_EVENT_JOB, 1, n - 1)->arrival + tasks[1].gap);
        CHECK(n < 10 ? arrival < event_of(run, HM_EVENT_JOB, 1, 0)->arrival + tasks[1].period
                     : since_first >= tasks[1].period);
    }
}

static const hm_mode modes[] = {{2 * MILLISECOND, SECOND, SECOND}, {5 * MILLISECOND, SECOND, 0}};

/* Its jobs are of the modes 0, 1, 1, 0, 0 and so on, though only two say so. */
static void change_mode(hm_job *job, void *context) {
    (void)context;
    if (job->maxima.jobs == 1 || job->maxima.jobs == 3) {
        hm_job_set_mode(job, job->maxima.jobs == 1);
    }
    hm_sleep_until(hm_now() + 1);
}

CASE(a_mode_gives_its_job_a_deadline_and_the_next_an_arrival) {
    hm_task_spec task = task_of(change_mode, 0, modes[0].period);
    task.modes = modes;
    task.mode_count = 2;
    const hm_system system = system_of(&task, 1, 15 * MILLISECOND);
    hm_executive *executive = start(&system);
    const recording run = finish(executive);
    check_arrivals(run, 0, (hm_time[]){0, 2000, 7000, 12000, 14000}, 5);
    for (size_t n = 0; n < 5; n++) {
        CHECK(event_of(run, HM_EVENT_JOB, 0, n)->mode == (n == 1 || n == 2 ? 2 : 1));
    }
    CHECK(executive->tasks[0].maxima.missed == 2);
}

static void dawdle_sometimes(hm_job *job, void *context) {
    (void)context;
    if (job->maxima.jobs % 8 == job->record.task) {
        hm_sleep_until(hm_now() + 3 * job->spec->period);
    }
}

/* Task 3 follows 1 and 2, which both follow 0. */
static void make_diamond(hm_task_spec *tasks) {
    static const uint32_t other = 2;
    for (uint32_t t = 0; t < 4; t++) {
        tasks[t] = task_of(t == 1 || t == 2 ? dawdle_sometimes : do_nothing, 0, MILLISECOND);
        tasks[t].after = t == 0 ? NULL : &tasks[t == 3];
        tasks[t].backlog = 64;
        tasks[t].core = t % 2;
    }
    tasks[3].also_after = &other;
    tasks[3].also_after_count = 1;
}

static const hm_event *job_at(recording run, uint32_t task, hm_time arrival) {
    const hm_event *job = NULL;
    for (size_t n = 0; (job = event_of(run, HM_EVENT_JOB, task, n)) != NULL; n++) {
        if (job->arrival == arrival) {
            break;
        }
    }
    return job;
}

static size_t run_diamond(uint32_t overrun) {
    hm_task_spec tasks[4];
    make_diamond(tasks);
    tasks[1].overrun = tasks[2].overrun = overrun;
    const hm_system system = system_of(tasks, 4, 30 * MILLISECOND);
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED);
    for (hm_time arrival = 0; arrival < system.duration; arrival += MILLISECOND) {
        const hm_event *left = job_at(run, 1, arrival);
        const hm_event *right = job_at(run, 2, arrival);
        const hm_event *join = job_at(run, 3, arrival);
        CHECK((join != NULL) == (left != NULL && right != NULL));
        CHECK(join == NULL || (join->start >= left->finish && join->start >= right->finish));
    }
    return jobs_of(run, 3);
}

CASE(a_join_runs_once_the_same_job_of_each_predecessor_has_ended) {
    CHECK(run_diamond(HM_CATCH_UP) == 30);
}

CASE(a_join_leaves_out_the_jobs_that_any_predecessor_skipped) {
    const size_t jobs = run_diamond(HM_SKIP);
    CHECK(jobs > 0 && jobs < 30);
}

CASE(a_join_ends_with_a_predecessor_that_has_stopped) {
    CHECK(run_diamond(HM_STOP) < 30);
}

CASE(a_cycle_through_a_join_is_refused) {
    static char storage[1 << 16];
    hm_task_spec tasks[4];
    make_diamond(tasks);
    tasks[2].after = &tasks[3];
    for (size_t t = 0; t < 4; t++) {
        tasks[t].trace_events = 1;
    }
    const hm_system system = system_of(tasks, 4, MILLISECOND);
    hm_executive *executive = NULL;
    CHECK(hm_executive_size(&system) > 0 && hm_executive_size(&system) <= sizeof storage);
    CHECK(hm_executive_start(&executive, &system, storage, sizeof storage) == HM_INVALID);
}
