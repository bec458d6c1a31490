/* One job, from its start until its task is ready for the next. */
#ifndef HEMIOLA_EXECUTIVE_JOB_H
#define HEMIOLA_EXECUTIVE_JOB_H

#include "state.h"

/** Runs the job in the record and, unless the run ends first, retires it. */
void hm_serve(hm_job *job, hm_time zero);

#endif
