/*
 * Tasks with `after`. For each of its predecessors, such a task has a ring of the arrivals of the
 * jobs that have ended. It gets a job when one arrival is the oldest in all its rings.
 */
#ifndef HEMIOLA_EXECUTIVE_SUCCESSION_H
#define HEMIOLA_EXECUTIVE_SUCCESSION_H

#include "state.h"

/** The second takes as many bytes as the first gives. */
uint64_t hm_succession_size(const hm_task_spec *task);
void hm_succession_lay_out(hm_job *job, char **storage);

/** Whether no task follows itself. Caller: start-up code, once every task is laid out. */
bool hm_successions_are_ordered(hm_executive *executive);

/** Tells each of the task's followers that the job with the arrival in its record has ended. */
void hm_release_followers(hm_job *job);

/** Tells them that no more will come. */
void hm_dismiss_followers(hm_job *job);

/** Waits for the predecessors' next job, and leaves its arrival in the record. False if none comes.
 */
bool hm_await_predecessor(hm_job *job);

/** Takes away the waiting jobs that arrived before `instant`, and counts them. */
uint32_t hm_drop_successions(hm_job *job, hm_time instant);

#endif
