/* A job's accesses, each through its resource's protection. */
#ifndef HEMIOLA_EXECUTIVE_ACCESS_H
#define HEMIOLA_EXECUTIVE_ACCESS_H

#include "state.h"

/** hm_access_end(), with nothing traced. */
hm_status hm_access_leave(hm_job *job);

#endif
