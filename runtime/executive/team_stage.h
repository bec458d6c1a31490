/* A job's stages, and the sleep of its workers between jobs. */
#ifndef HEMIOLA_EXECUTIVE_TEAM_STAGE_H
#define HEMIOLA_EXECUTIVE_TEAM_STAGE_H

#include "state.h"

/** Lets the workers sleep, if the job has not run its last stage. */
void hm_team_end_job(hm_job *job);

#endif
