/*
 * Measures the time that is taken from a core.
 *
 * Whichever task runs on a core stamps the core's clock word every few dozen nanoseconds. A gap
 * between two stamps, while some job was due, is time in which none of the tasks' code ran. Time
 * that goes to the wrong task, or to a job that runs too long, leaves no gap. Nor is it taken time
 * if the core's idle thread ran: that is recorded apart.
 *
 * A user's code does not stamp. While any is under way the core is blind: its gaps mean nothing,
 * and only its sentinel records time as taken.
 */
#ifndef HEMIOLA_TRACE_WITNESS_H
#define HEMIOLA_TRACE_WITNESS_H

#include "../executive/state.h"

/* A sentinel that is later than this part of its interval has met a stall of unknown start. */
enum { HM_STALL_PART = 4 };

/** The shortest gap that can be told from the time that it takes to read the clocks. */
hm_time hm_witness_resolution(void);

/** Stamps, and records any gap that is longer than `allowed`. The time is left in `job->seen`. */
void hm_witness_stamp(hm_job *job, hm_time allowed);

/** Stamps, and adds the time since the last stamp to the job's execution unless it was a gap. */
bool hm_witness_work(hm_job *job);

/** Records for a worker that has not run for a while, and may not before it stops being due. */
void hm_witness_absent(hm_job *job, hm_job *helper);

/** Puts a gap on the core of `job` into `ring`, if it is not empty and the system has a witness. */
void hm_witness_record(const hm_job *job, hm_ring *ring, hm_event_kind kind, hm_time from,
                       hm_time until);

/** Each follows a stamp. Between the two, the job may run code that does not stamp. */
static inline void hm_witness_blind(hm_job *job) {
    atomic_fetch_add_explicit(&job->core->blind, 1, memory_order_relaxed);
}

static inline void hm_witness_unblind(hm_job *job) {
    atomic_fetch_sub_explicit(&job->core->blind, 1, memory_order_relaxed);
}

/** Since when some job on the core could have run. A future instant if none can now. */
hm_time hm_witness_due(hm_core *core);

/** The entry points of the idle thread and the sentinel. They take an hm_core. */
void hm_sentinel_main(void *argument);
void hm_idler_main(void *argument);

#endif
