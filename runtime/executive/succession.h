/* Tasks with `after`. Each has a ring of the arrivals of its predecessor's jobs that have ended. */
#ifndef HEMIOLA_EXECUTIVE_SUCCESSION_H
#define HEMIOLA_EXECUTIVE_SUCCESSION_H

#include "state.h"

/** Gives each of the task's followers a job with the arrival that is in its record. */
void hm_release_followers(hm_job *job);

/** Tells them that no more will come. */
void hm_dismiss_followers(hm_job *job);

/** Waits for the predecessor's next job, and leaves its arrival in the record. False if none comes.
 */
bool hm_await_predecessor(hm_job *job);

/** Takes away the waiting jobs that arrived before `instant`, and counts them. */
uint32_t hm_drop_successions(hm_job *job, hm_time instant);

#endif
