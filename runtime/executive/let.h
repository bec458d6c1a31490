/* How the executive drives resources with HM_TIMED, and the tasks with HM_LET that use them. */
#ifndef HEMIOLA_EXECUTIVE_LET_H
#define HEMIOLA_EXECUTIVE_LET_H

#include "state.h"

/** The second takes as many bytes as the first gives. */
uint64_t hm_let_size(const hm_system *system, uint32_t resource);
void hm_let_lay_out(hm_executive *executive, uint32_t resource, char **storage);

/** Caller: start-up code, for the tasks in their order. */
void hm_let_connect(hm_timed_end *end, hm_job *job, const hm_access_spec *access);

/** Tells the other users of a task's resources when its next job arrives. It may be HM_NEVER. */
void hm_let_expect(hm_job *job, hm_time arrival);

/** Lets go of the values that the job read, and makes those that it wrote show at its deadline. */
void hm_let_finish(hm_job *job);

/** The two halves of the job's open access. */
void *hm_let_access_begin(hm_job *job, hm_timed_end *end);
hm_status hm_let_access_end(hm_job *job, hm_timed_end *end);

#endif
