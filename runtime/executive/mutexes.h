/* The mutexes that a program has already: with priority inheritance, or with no protocol. */
#ifndef HEMIOLA_EXECUTIVE_MUTEXES_H
#define HEMIOLA_EXECUTIVE_MUTEXES_H

#include "state.h"

/** Failure: as for hm_mutex_lock(). */
hm_status hm_inherit_lock(hm_job *job, hm_shared_mutex *shared);
void hm_inherit_unlock(hm_job *job, hm_shared_mutex *shared);

/** MPCP's queue without a ceiling. hm_mpcp_unlock() ends it. Failure: as for hm_mpcp_lock(). */
hm_status hm_plain_lock(hm_job *job, hm_mpcp_user *user);

#endif
