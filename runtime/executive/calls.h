/* Tasks with `event`. Each has a few places for the calls that release it. */
#ifndef HEMIOLA_EXECUTIVE_CALLS_H
#define HEMIOLA_EXECUTIVE_CALLS_H

#include "state.h"

/** The second takes as many bytes as the first gives. */
uint64_t hm_calls_size(const hm_task_spec *task);
void hm_calls_lay_out(hm_job *job, char **storage);

/** Leaves a call that was made at `now`, and wakes the task. Failure: HM_FULL. */
hm_status hm_post_call(hm_job *job, hm_time now);

/** Waits for a call, and leaves its job's arrival in the record. False if none comes. */
bool hm_await_call(hm_job *job, hm_time zero);

/** Takes away the calls that are waiting, and counts them. */
uint32_t hm_drop_calls(hm_job *job);

#endif
