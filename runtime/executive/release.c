#include "release.h"

#include "handler.h"
#include "succession.h"

/* The longest delay and none are the cases that bounds turn on, so most jobs get one of those. */
static hm_time release_delay(const hm_job *job) {
    const uint64_t mixed =
        ((uint64_t)job->record.arrival + job->record.task) * UINT64_C(0x9E3779B97F4A7C15);
    const hm_time jitter = job->spec->event || hm_is_handler(job->spec) ? 0 : job->spec->jitter;
    const hm_time delays[] = {jitter, 0, jitter / 2, jitter};
    return delays[(mixed >> 40U) % 4];
}

hm_time hm_ready_time(const hm_job *job, hm_time zero) {
    const hm_system *system = job->executive->system;
    if (job->record.arrival >= system->duration || job->halted) {
        return HM_NEVER;
    }
    return (job->spec->event || job->spec->after != NULL) && !job->calls.taken
               ? HM_AWAITS_A_CALL
               : zero + job->record.arrival + release_delay(job) + system->release_latency;
}

void hm_wake_if_awaiting(hm_job *job, hm_time ready) {
    hm_time awaits = HM_AWAITS_A_CALL;
    if (atomic_compare_exchange_strong_explicit(&job->actor.ready_at, &awaits, ready,
                                                memory_order_seq_cst, memory_order_seq_cst)) {
        hm_signal_raise(&job->alarm);
    }
}

hm_status hm_executive_release(hm_executive *executive, uint32_t task) {
    const hm_system *system = executive->system;
    if (task >= system->task_count || !system->tasks[task].event) {
        return HM_INVALID;
    }
    hm_job *job = &executive->tasks[task];
    const hm_time now = hm_later(1, hm_now());
    if (hm_is_stopping(executive) || now - hm_zero(executive) >= system->duration ||
        atomic_load_explicit(&job->done, memory_order_relaxed)) {
        return HM_REFUSED;
    }
    if (hm_is_handler(job->spec)) {
        return hm_handler_call(job, now);
    }
    for (size_t slot = 0; slot < HM_WAITING_CALLS; slot++) {
        hm_time empty = 0;
        /* This and the next step mirror those in await_call(), so one of us sees the other. */
        if (atomic_compare_exchange_strong_explicit(&job->calls.at[slot], &empty, now,
                                                    memory_order_seq_cst, memory_order_relaxed)) {
            hm_wake_if_awaiting(job, now + system->release_latency);
            return HM_OK;
        }
    }
    atomic_fetch_add_explicit(&job->calls.lost, 1, memory_order_relaxed);
    return HM_FULL;
}

/* The instant of the oldest call, or 0. */
static hm_time take_call(hm_calls *calls) {
    hm_time oldest = 0;
    size_t place = 0;
    for (size_t slot = 0; slot < HM_WAITING_CALLS; slot++) {
        const hm_time at = atomic_load_explicit(&calls->at[slot], memory_order_seq_cst);
        if (at != 0 && (oldest == 0 || at < oldest)) {
            oldest = at;
            place = slot;
        }
    }
    if (oldest != 0) {
        atomic_store_explicit(&calls->at[place], 0, memory_order_relaxed);
    }
    return oldest;
}

uint32_t hm_drop_calls(hm_job *job) {
    uint32_t count = 0;
    while (count < HM_WAITING_CALLS && take_call(&job->calls) != 0) {
        count++;
    }
    return count;
}

static void record_early(hm_job *job, hm_time call) {
    const uint32_t lost = atomic_exchange_explicit(&job->calls.lost, 0, memory_order_relaxed);
    if (lost > 0 || call < job->record.arrival) {
        hm_ring_push(&job->ring, &(hm_event){.kind = HM_EVENT_EARLY,
                                             .task = job->record.task,
                                             .count = lost,
                                             .start = call,
                                             .arrival = hm_later(call, job->record.arrival)});
    }
}

/* The record's arrival is the soonest that the period allows. A call may move it later. */
static bool await_call(hm_job *job, hm_time zero) {
    const hm_time duration = job->executive->system->duration;
    const hm_time last = duration == HM_NEVER ? HM_NEVER : zero + duration;
    hm_time call = take_call(&job->calls);
    for (bool open = true; call == 0 && open && !hm_is_stopping(job->executive);) {
        atomic_store_explicit(&job->actor.ready_at, HM_AWAITS_A_CALL, memory_order_seq_cst);
        call = take_call(&job->calls);
        if (call == 0) {
            open = hm_signal_wait(&job->alarm, last);
            call = take_call(&job->calls);
        }
    }
    if (call == 0) {
        return false;
    }
    call = hm_later(call - zero, job->spec->offset);
    record_early(job, call);
    /* The event itself may have come up to the jitter before its call. */
    const hm_time release = hm_later(job->record.arrival, call);
    job->record.arrival = hm_later(job->record.arrival, call - job->spec->jitter);
    job->calls.taken = true;
    atomic_store_explicit(&job->actor.ready_at,
                          zero + release + job->executive->system->release_latency,
                          memory_order_relaxed);
    return true;
}

bool hm_job_sleep_until(hm_job *job, hm_time instant) {
    while (!hm_is_stopping(job->executive) && hm_signal_wait(&job->alarm, instant)) {
    }
    return !hm_is_stopping(job->executive);
}

bool hm_await_release(hm_job *job, hm_time zero) {
    hm_executive *executive = job->executive;
    if (job->halted) {
        return false;
    }
    if (job->spec->after != NULL) {
        return hm_await_predecessor(job);
    }
    while (job->record.arrival < executive->system->duration && !hm_is_stopping(executive)) {
        if (job->spec->event && !job->calls.taken && !await_call(job, zero)) {
            return false;
        }
        if (!hm_signal_wait(&job->alarm, zero + job->record.arrival + release_delay(job))) {
            return true;
        }
    }
    return false;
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
