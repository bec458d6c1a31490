/* A job's accesses, each through its resource's protection. */
#ifndef HEMIOLA_EXECUTIVE_ACCESS_H
#define HEMIOLA_EXECUTIVE_ACCESS_H

#include "state.h"

/** hm_access_begin() on the resource itself, even if the task has a copy of it. */
void *hm_access_open(hm_job *job, uint32_t access);

/** hm_access_end(), with nothing traced. */
hm_status hm_access_leave(hm_job *job);

#endif
