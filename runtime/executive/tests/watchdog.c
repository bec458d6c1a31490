#include "../../tests/harness.h"

#include <hemiola/synthetic.h>

/* Fails after three seconds, so that a broken watchdog does not freeze the machine. */
static void run_away(hm_job *job, void *context) {
    (void)job;
    (void)context;
    const hm_time give_up = hm_now() + 3 * SECOND;
    for (;;) {
        CHECK(hm_now() < give_up);
    }
}

static recording run_watched(const hm_task_spec *task, hm_time duration, bool realtime) {
    static hm_system system;
    system = system_of(task, 1, duration);
    system.watchdog = 200 * MILLISECOND;
    system.realtime = realtime;
    return finish(start(&system));
}

CASE(a_real_time_job_that_never_returns_is_ended) {
    need_realtime();
    const hm_task_spec task = task_of(run_away, 5, MILLISECOND);
    const recording run = run_watched(&task, HM_NEVER, true);
    CHECK(run.ending == HM_RUNAWAY && run.count == 1 && run.events[0].arrival == 0);
}

CASE(a_job_that_outlasts_the_run_is_ended_without_real_time_rights_too) {
    const hm_task_spec task = task_of(run_away, 0, MILLISECOND);
    CHECK(run_watched(&task, MILLISECOND, false).ending == HM_RUNAWAY);
}

static void take_a_millisecond(hm_job *job, void *context) {
    (void)job;
    (void)context;
    const hm_time until = hm_now() + MILLISECOND;
    while (hm_now() < until) {
    }
}

CASE(an_overloaded_core_ends_the_run_though_its_jobs_finish) {
    need_realtime();
    const hm_task_spec task = task_of(take_a_millisecond, 0, MILLISECOND / 2);
    const recording run = run_watched(&task, 2 * SECOND, true);
    CHECK(run.ending == HM_RUNAWAY && event_of(run, HM_EVENT_JOB, 0, 0) != NULL);
    CHECK(event_of(run, HM_EVENT_END, 0, 0)->arrival < 2 * SECOND);
}

CASE(a_core_that_is_sometimes_idle_is_left_alone) {
    need_realtime();
    /* Busy whenever the watchdog looks, since they have the same period. */
    hm_task_spec task = task_of(hm_synthetic_job, 0, 100 * MILLISECOND);
    task.wcet = 30 * MILLISECOND;
    task.offset = 80 * MILLISECOND;
    CHECK(run_watched(&task, SECOND, true).ending == HM_COMPLETED);
}
