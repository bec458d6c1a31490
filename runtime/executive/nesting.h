/* Accesses within other sections. The job's own state always describes the innermost. */
#ifndef HEMIOLA_EXECUTIVE_NESTING_H
#define HEMIOLA_EXECUTIVE_NESTING_H

#include "state.h"

/** Sets the open section aside, just before the job begins `access` within it. */
void hm_nest(hm_job *job, uint32_t access);

/** Makes it the open one again, once that access has ended. */
void hm_unnest(hm_job *job);

#endif
