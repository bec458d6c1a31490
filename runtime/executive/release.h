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
