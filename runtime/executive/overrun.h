/* Deadline overruns: what follows if a job was unfinished when the next one arrived. */
#ifndef HEMIOLA_EXECUTIVE_OVERRUN_H
#define HEMIOLA_EXECUTIVE_OVERRUN_H

#include "state.h"

/** Applies the task's policy. The record has the last job's finish, and the next one's arrival. */
void hm_handle_overrun(hm_job *job);

#endif
