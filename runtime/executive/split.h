/* A split task's first part starts a job only once its last part has ended the one before. */
#ifndef HEMIOLA_EXECUTIVE_SPLIT_H
#define HEMIOLA_EXECUTIVE_SPLIT_H

#include "state.h"

/** Whether the task's `last_part` is NULL, or fit to be one. */
bool hm_split_is_valid(const hm_system *system, const hm_task_spec *task);

/**
 * False if the run was stopped first. It does nothing unless the task has a `last_part`.
 *
 * Ordering: the job sees all that every part of the job before it wrote.
 */
bool hm_split_enter(hm_job *job);

/** Lets the next job start. It does nothing unless the task is a last part. Progress: wait-free. */
void hm_split_leave(hm_job *job);

#endif
