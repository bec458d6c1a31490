#include "task.h"

#include "calls.h"
#include "control.h"
#include "flows.h"
#include "handler.h"
#include "hooks.h"
#include "job.h"
#include "let.h"
#include "release.h"
#include "split.h"
#include "stamp.h"
#include "steps.h"
#include "succession.h"

/* Polls, so that a single store starts all the tasks however its author is preempted. */
static hm_time await_zero(hm_job *job) {
    hm_await_steps(job);
    while (hm_zero(job->executive) == HM_NEVER && !hm_is_stopping(job->executive)) {
        hm_signal_wait(&job->alarm, hm_now() + 2 * HM_MILLISECOND);
    }
    return hm_zero(job->executive);
}

/* Leaves the next job's arrival in the record. False if none is left. */
static bool await_release(hm_job *job, hm_time zero) {
    hm_executive *executive = job->executive;
    if (job->halted) {
        return false;
    }
    if (job->spec->after != NULL) {
        return hm_await_predecessor(job);
    }
    while (job->record.arrival < executive->system->duration && !hm_is_stopping(executive)) {
        if (job->spec->event && !job->calls.taken && !hm_await_call(job, zero)) {
            return false;
        }
        if (!hm_signal_wait(&job->alarm, hm_release_time(job, zero))) {
            return true;
        }
    }
    return false;
}

static void serve_all(hm_job *job, hm_time zero) {
    while (await_release(job, zero)) {
        hm_actor_resume(&job->actor);
        /* A follower has always waited, for its predecessor. */
        job->actor.waits = job->spec->after != NULL;
        if (!hm_split_enter(job) || !hm_flows_await(job)) {
            break;
        }
        hm_serve(job, zero);
    }
}

void hm_task_main(void *argument) {
    hm_job *job = argument;
    hm_executive *executive = job->executive;
    job->actor.id = hm_thread_id();
    if (executive->system->cooperative && !hm_is_handler(job->spec) &&
        !job->core->has_inheritance) {
        /* This fails only in a run that is not real-time, whose locks change no level anyway. */
        (void)hm_actor_cooperate(&job->actor, &job->core->domain);
    }
    if (!hm_handler_is_possible(job)) {
        atomic_store_explicit(&executive->refused, true, memory_order_relaxed);
    }
    hm_report_ready(executive, job->spec->level);
    const hm_time zero = await_zero(job);
    HM_ON_TRACE(hm_trace_task_start(job));
    if (hm_is_handler(job->spec)) {
        hm_handler_keep(job, zero);
    } else {
        serve_all(job, zero);
    }
    hm_dismiss_followers(job);
    if (job->spec->communication == HM_LET) {
        hm_let_expect(job, HM_NEVER);
    }
    if (zero != HM_NEVER) {
        /* A job that was left unfinished is judged too, so what delayed it must be recorded. */
        hm_stamp_core(job, 0);
    }
    atomic_store_explicit(&job->actor.ready_at, HM_NEVER, memory_order_relaxed);
    atomic_store_explicit(&job->done, true, memory_order_relaxed);
    const uint32_t done =
        atomic_fetch_add_explicit(&executive->tasks_done, 1, memory_order_relaxed);
    if (done + 1 == executive->system->task_count) {
        hm_signal_raise(&executive->watchdog_alarm);
    }
    /* Ending a thread is slow, and would delay the jobs that are still running. */
    while (!atomic_load_explicit(&executive->dismissed, memory_order_relaxed)) {
        hm_signal_wait(&job->alarm, HM_NEVER);
    }
}
