#include "release.h"

hm_time hm_ready_time(const hm_job *job, hm_time zero) {
    const hm_system *system = job->executive->system;
    if (job->record.arrival >= system->duration || job->halted) {
        return HM_NEVER;
    }
    return (job->spec->event || job->spec->after != NULL) && !job->calls.taken
               ? HM_AWAITS_A_CALL
               : hm_release_time(job, zero) + system->release_latency;
}

void hm_wake_if_awaiting(hm_job *job, hm_time ready) {
    hm_time awaits = HM_AWAITS_A_CALL;
    if (atomic_compare_exchange_strong_explicit(&job->actor.ready_at, &awaits, ready,
                                                memory_order_seq_cst, memory_order_seq_cst)) {
        hm_signal_raise(&job->alarm);
    }
}

bool hm_job_sleep_until(hm_job *job, hm_time instant) {
    while (!hm_is_stopping(job->executive) && hm_signal_wait(&job->alarm, instant)) {
    }
    return !hm_is_stopping(job->executive);
}

uint32_t hm_arrivals_before(const hm_job *job, hm_time instant) {
    const hm_time duration = job->executive->system->duration;
    const hm_time open = (instant < duration ? instant : duration) - job->record.arrival;
    if (open <= 0) {
        return 0;
    }
    const hm_time count = (open - 1) / job->spec->period + 1;
    return count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
}

uint32_t hm_unfinished_jobs(const hm_job *job, hm_time end) {
    const uint32_t count = job->halted ? 0 : hm_arrivals_before(job, end);
    return job->spec->event || job->spec->after != NULL ? count > 0 && job->calls.taken : count;
}

void hm_record_skipped(hm_job *job, uint32_t count) {
    if (count > 0) {
        job->maxima.skipped += count;
        HM_ON_TRACE(hm_trace_skipped(job, count));
    }
}

void hm_skip_before(hm_job *job, hm_time instant) {
    const uint32_t count = hm_arrivals_before(job, instant);
    hm_record_skipped(job, count);
    job->record.arrival += count * job->spec->period;
}
