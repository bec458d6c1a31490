/*
 * Measures the work of a job whose body is opaque: it does not stamp as it goes.
 *
 * Each core keeps the sum of the time that is accounted for, as some job's work or as taken. The
 * clock less that sum stands still while a job is preempted or stalled, and costs no system call.
 * It misses what the sentinel misses, and the thread's CPU clock may include a host's stalls, so
 * a job's execution is the less of the two.
 */
#ifndef HEMIOLA_TRACE_METER_H
#define HEMIOLA_TRACE_METER_H

#include "../executive/state.h"
#include "../port/counter.h"

enum { HM_COUNTER_SHIFT = 24 };

/** Finds the counter's rate, if the system traces accesses. That takes a few milliseconds. */
void hm_meter_calibrate(hm_executive *executive);

/** These follow the stamps at a job's start and at its end. `cpu` is the thread's CPU time. */
void hm_meter_start(hm_job *job, hm_time cpu);
void hm_meter_finish(hm_job *job, hm_time cpu);

/** Leaves a wait for a lock out of the job's work. The first is the actor's `on_spin`. */
void hm_meter_wait(hm_actor *actor);
void hm_meter_resume(hm_job *job);

/** Adds what has run so far to the job's work. It goes before and after a wait for a device. */
void hm_meter_split(hm_job *job);

/** Notes that the task's body stamps, from now on. */
void hm_meter_trust(hm_job *job);

/** The time, and the job's work so far. An opaque job needs a system that traces accesses. */
static inline hm_reading hm_meter_read(const hm_job *job) {
    if (!job->opaque) {
        return (hm_reading){job->seen, job->record.execution};
    }
    const hm_meter *meter = &job->meter;
    hm_time accounted;
    uint64_t counter;
    do {
        accounted = atomic_load_explicit(&job->core->accounted, memory_order_relaxed);
        counter = hm_counter();
    } while (accounted != atomic_load_explicit(&job->core->accounted, memory_order_relaxed));
    const uint64_t since = (counter - meter->counter) * job->executive->counter_scale;
    const hm_time now = HM_COUNTER_IS_CLOCK
                            ? (hm_time)counter
                            : meter->counted_at + (hm_time)(since >> HM_COUNTER_SHIFT);
    return (hm_reading){now, job->record.execution + now - accounted - meter->own};
}

#endif
