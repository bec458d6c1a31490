/* A task's thread: waits for each release, runs the job and records it. */
#include "../sync/locks/levels.h"
#include "../trace/meter.h"
#include "../trace/witness.h"
#include "handler.h"
#include "overrun.h"
#include "release.h"
#include "succession.h"
#include "team.h"

#include <assert.h>

/* Polls, so that a single store starts all the tasks however its author is preempted. */
static hm_time await_zero(hm_job *job) {
    hm_await_steps(job);
    while (hm_zero(job->executive) == HM_NEVER && !hm_is_stopping(job->executive)) {
        hm_signal_wait(&job->alarm, hm_now() + 2 * HM_MILLISECOND);
    }
    return hm_zero(job->executive);
}

static bool measures_stretches(const hm_job *job) {
    const hm_system *system = job->executive->system;
    return job->spec->stretch > 0 && system->trace_accesses && (system->realtime || !job->opaque);
}

static void end_stretch(hm_job *job) {
    if (measures_stretches(job)) {
        hm_meter *meter = &job->meter;
        const hm_time work = hm_meter_read(job).work;
        meter->longest_stretch = hm_later(meter->longest_stretch, work - meter->yielded);
        meter->yielded = work;
    }
}

void hm_job_yield(hm_job *job) {
    assert(job->open == NULL);
    if (job->spec->stretch > 0) {
        end_stretch(job);
        hm_actor_lower(&job->actor, job->spec->level);
        hm_actor_raise(&job->actor, job->spec->job_level);
    }
}

hm_time hm_job_arrival(const hm_job *job) {
    return job->record.arrival;
}

static void run_job(hm_job *job, hm_time zero) {
    const hm_system *system = job->executive->system;
    hm_event *record = &job->record;
    hm_actor_raise(&job->actor, job->spec->job_level);
    hm_witness_stamp(job, system->context_switch);
    atomic_store_explicit(&job->actor.ready_at, 0, memory_order_relaxed);
    record->start = job->seen - zero;
    record->execution = 0;
    job->meter.yielded = 0;
    job->meter.longest_stretch = 0;
    job->device.waited = 0;
    const hm_time cpu = hm_cpu_time();
    hm_meter_start(job, cpu);

    job->spec->body(job, job->spec->context);

    /* A body that returns early must not leave the others locked out. */
    if (job->open != NULL) {
        (void)hm_access_end(job);
    }
    if (!job->opaque) {
        hm_witness_work(job);
    }
    end_stretch(job);
    if (job->flow_ends != NULL) {
        hm_flows_finish(job);
    }
    if (job->flow_ends != NULL || job->opaque) {
        hm_witness_stamp(job, 0);
    }
    record->finish = job->seen - zero;
    record->cpu = hm_cpu_time() - cpu;
    record->waits = job->actor.waits;
    hm_meter_finish(job, cpu + record->cpu);
    hm_team_end_job(job);
}

static void call_hook(hm_job *job, void (*hook)(uint32_t, hm_time), hm_time time) {
    if (hook != NULL) {
        hm_witness_blind(job);
        hook(job->record.task, time);
        hm_witness_stamp(job, 0);
        hm_witness_unblind(job);
    }
}

static void add_to_maxima(hm_maxima *maxima, const hm_event *record, bool is_late) {
    maxima->jobs++;
    maxima->missed += is_late;
    maxima->execution = hm_later(maxima->execution, record->execution);
    if (record->finish - record->arrival > maxima->response) {
        maxima->response = record->finish - record->arrival;
        maxima->arrival = record->arrival;
    }
}

/*
 * Linux moves even locked pages, and a thread that meets one sleeps until the move is done. Other
 * jobs run meanwhile, so the witness sees no gap.
 */
static void record_faults(hm_job *job) {
    const uint32_t before = job->faults;
    job->faults = hm_page_faults();
    if (job->faults != before) {
        hm_ring_push(&job->ring, &(hm_event){.kind = HM_EVENT_FAULTS,
                                             .task = job->record.task,
                                             .count = job->faults - before});
    }
}

static void retire_job(hm_job *job, hm_time zero) {
    const hm_system *system = job->executive->system;
    hm_event *record = &job->record;
    const bool is_late = record->finish - record->arrival > job->spec->deadline;
    add_to_maxima(&job->maxima, record, is_late);
    if (job->spec->suspends > 0 && system->realtime) {
        hm_ring_push(&job->ring, &(hm_event){.kind = HM_EVENT_WAITED,
                                             .task = record->task,
                                             .execution = job->device.waited});
    }
    if (measures_stretches(job)) {
        hm_ring_push(&job->ring, &(hm_event){.kind = HM_EVENT_STRETCH,
                                             .task = record->task,
                                             .execution = job->meter.longest_stretch});
    }
    if (system->witness && system->realtime) {
        record_faults(job);
    }
    if (hm_ring_push(&job->ring, record)) {
        record->torn_reads = 0;
        record->overrun_reads = 0;
    }
    if (is_late && system->recorder) {
        atomic_store_explicit(&job->executive->frozen, true, memory_order_relaxed);
    }
    hm_release_followers(job);
    if (record->execution > job->spec->wcet && !job->synthetic) {
        call_hook(job, system->on_excess, record->execution);
    }
    if (is_late) {
        call_hook(job, system->on_miss, record->finish - record->arrival);
    }
    record->arrival += job->spec->period;
    hm_handle_overrun(job);
    job->calls.taken = false;
    atomic_store_explicit(&job->actor.ready_at, hm_ready_time(job, zero), memory_order_relaxed);
}

void hm_serve(hm_job *job, hm_time zero) {
    run_job(job, zero);
    if (job->seen < hm_end(job->executive)) {
        retire_job(job, zero);
    }
    hm_actor_lower(&job->actor, job->spec->level);
}

static void serve_all(hm_job *job, hm_time zero) {
    while (hm_await_release(job, zero)) {
        hm_actor_resume(&job->actor);
        /* A follower has always waited, for its predecessor. */
        job->actor.waits = job->spec->after != NULL;
        if (!hm_flows_await(job)) {
            break;
        }
        hm_serve(job, zero);
    }
}

void hm_task_main(void *argument) {
    hm_job *job = argument;
    hm_executive *executive = job->executive;
    job->actor.id = hm_thread_id();
    if (executive->system->cooperative && !hm_is_handler(job->spec)) {
        /* This fails only in a run that is not real-time, whose locks change no level anyway. */
        (void)hm_actor_cooperate(&job->actor, &job->core->domain);
    }
    if (!hm_handler_is_possible(job)) {
        atomic_store_explicit(&executive->refused, true, memory_order_relaxed);
    }
    hm_report_ready(executive, job->spec->level);
    const hm_time zero = await_zero(job);
    job->faults = hm_page_faults();
    if (hm_is_handler(job->spec)) {
        hm_handler_keep(job, zero);
    } else {
        serve_all(job, zero);
    }
    hm_dismiss_followers(job);
    if (zero != HM_NEVER) {
        /* A job that was left unfinished is judged too, so what delayed it must be recorded. */
        hm_witness_stamp(job, 0);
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
