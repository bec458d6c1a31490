/* When a task's jobs arrive: by the clock, or by calls. Arrivals count from time zero. */
#ifndef HEMIOLA_EXECUTIVE_RELEASE_H
#define HEMIOLA_EXECUTIVE_RELEASE_H

#include "state.h"

/* A task's `ready_at` while it waits for a call or its predecessor. Whoever replaces this must wake
 * it. */
#define HM_AWAITS_A_CALL (HM_NEVER - 1)

/** Wakes the task if it waits so, and notes that it can run from `ready` on. */
void hm_wake_if_awaiting(hm_job *job, hm_time ready);

/** False if the run was stopped first. */
bool hm_job_sleep_until(hm_job *job, hm_time instant);

/** Takes away the calls that are waiting, and counts them. */
uint32_t hm_drop_calls(hm_job *job);

/** How many arrivals by the clock there are from the record's until just before `instant`. */
uint32_t hm_arrivals_before(const hm_job *job, hm_time instant);

/** When the job after those that the task has finished should be able to run. */
hm_time hm_ready_time(const hm_job *job, hm_time zero);

/** Waits for the next job's release, and leaves its arrival in the record. False if none is left.
 */
bool hm_await_release(hm_job *job, hm_time zero);

/** How many jobs from the record's arrival on had arrived by `end`. */
uint32_t hm_unfinished_jobs(const hm_job *job, hm_time end);

#endif
