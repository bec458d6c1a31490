/* What follows if a job was unfinished when the next one arrived. */
#ifndef HEMIOLA_EXECUTIVE_OVERRUN_H
#define HEMIOLA_EXECUTIVE_OVERRUN_H

#include "state.h"

/** Applies the task's policy. The record has the last job's finish, and the next one's arrival. */
void hm_handle_overrun(hm_job *job);

/** Moves a task that the clock releases past its arrivals before `instant`, and records them. */
void hm_skip_before(hm_job *job, hm_time instant);

/** Records `count` jobs that will never run, if there are any. */
void hm_record_skipped(hm_job *job, uint32_t count);

#endif
