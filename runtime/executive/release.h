/* When a task's jobs arrive: by the clock, or by calls. Arrivals count from time zero. */
#ifndef HEMIOLA_EXECUTIVE_RELEASE_H
#define HEMIOLA_EXECUTIVE_RELEASE_H

#include "hooks.h"

/* A task's `ready_at` while it waits for a call or its predecessor. Whoever replaces this must wake
 * it. */
#define HM_AWAITS_A_CALL (HM_NEVER - 1)

/** When the job in the record is released, if it needs no call or has had it. */
static inline hm_time hm_release_time(const hm_job *job, hm_time zero) {
    return zero + job->record.arrival +
           (job->spec->jitter > 0 ? HM_FROM_RIG(hm_rig_delay(job), 0) : 0);
}

/** Whether the arrival of a task's next job is known before that: the clock's, or in step with it.
 */
bool hm_is_foreseen(const hm_task_spec *task);

/** The arrival that the clock gives the job after the one in the record. */
hm_time hm_next_by_clock(const hm_job *job);

/** For a task with `event`: notes that a job has arrived, and gives the soonest that the next may.
 */
hm_time hm_next_by_call(hm_job *job, hm_time arrival);

/** Moves the record on to the next job's arrival, or to the soonest that that can be. */
void hm_next_job(hm_job *job);

/** Wakes the task if it waits so, and notes that it can run from `ready` on. */
void hm_wake_if_awaiting(hm_job *job, hm_time ready);

/** False if the run was stopped first. */
bool hm_job_sleep_until(hm_job *job, hm_time instant);

/** How many arrivals by the clock there are from the record's until just before `instant`. */
uint32_t hm_arrivals_before(const hm_job *job, hm_time instant);

/** When the job after those that the task has finished should be able to run. */
hm_time hm_ready_time(const hm_job *job, hm_time zero);

/** How many jobs from the record's arrival on had arrived by `end`. */
uint32_t hm_unfinished_jobs(const hm_job *job, hm_time end);

/** Moves a task that the clock releases past its arrivals before `instant`, and records them. */
void hm_skip_before(hm_job *job, hm_time instant);

/** Records `count` jobs that will never run, if there are any. */
void hm_record_skipped(hm_job *job, uint32_t count);

#endif
