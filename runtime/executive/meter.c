#include "meter.h"

#include "hooks.h"
#include "stamp.h"

static hm_time own_clock(const hm_job *job, hm_time *accounted) {
    hm_time now;
    do {
        *accounted = atomic_load_explicit(&job->core->accounted, memory_order_relaxed);
        now = hm_now();
    } while (*accounted != atomic_load_explicit(&job->core->accounted, memory_order_relaxed));
    return now - *accounted;
}

static void open_span(hm_job *job, hm_time cpu) {
    hm_time accounted = 0;
    job->meter.own = own_clock(job, &accounted);
    job->meter.cpu = cpu;
}

/* Accounts for the thread's running since the span was opened, and opens the next. */
static hm_time close_span(hm_job *job, hm_time cpu) {
    hm_meter *meter = &job->meter;
    hm_time accounted = 0;
    const hm_time own = own_clock(job, &accounted);
    hm_time ran = cpu - meter->cpu;
    /* Threads at normal priority take turns, so that no job lies wholly within another. */
    if (job->executive->system->realtime && own - meter->own < ran) {
        ran = hm_later(0, own - meter->own);
    }
    atomic_fetch_add_explicit(&job->core->accounted, ran, memory_order_relaxed);
    meter->own = own - ran;
    meter->cpu = cpu;
    return ran;
}

/* A job that stamps is measured by that. Its spans matter only to an opaque one that it preempts.
 */
static bool needs_spans(const hm_job *job) {
    return atomic_load_explicit(&job->core->opaque_tasks, memory_order_relaxed) > 0;
}

void hm_meter_start(hm_job *job, hm_time cpu) {
    if (needs_spans(job)) {
        open_span(job, cpu);
    }
}

void hm_meter_finish(hm_job *job, hm_time cpu) {
    const hm_time ran = needs_spans(job) ? close_span(job, cpu) : 0;
    if (job->opaque) {
        job->record.execution += ran;
        HM_ON_TRACE(hm_trace_unblind(job));
    }
}

void hm_meter_split(hm_job *job) {
    const hm_time ran = needs_spans(job) ? close_span(job, hm_cpu_time()) : 0;
    job->record.execution += job->opaque ? ran : 0;
}

void hm_meter_wait(hm_actor *actor) {
    hm_job *job = (hm_job *)actor;
    hm_stamp_core(job, 0);
    if (job->meter.waiting_since == HM_NEVER) {
        job->meter.waiting_since = job->seen;
        hm_meter_split(job);
    }
}

void hm_meter_resume(hm_job *job) {
    if (needs_spans(job)) {
        (void)close_span(job, hm_cpu_time());
    }
}

void hm_meter_trust(hm_job *job) {
    if (job->opaque) {
        hm_stamp_core(job, 0);
        HM_ON_TRACE(hm_trace_unblind(job));
        job->opaque = false;
        atomic_fetch_sub_explicit(&job->core->opaque_tasks, 1, memory_order_relaxed);
    }
}
