/* Implicit communication: a job works on private copies, which it takes at its start and gives back
 * at its end. */
#ifndef HEMIOLA_EXECUTIVE_COPIES_H
#define HEMIOLA_EXECUTIVE_COPIES_H

#include "state.h"

/** The second takes as many bytes as the first gives. */
uint64_t hm_copies_size(const hm_system *system, const hm_task_spec *task);
void hm_copies_lay_out(hm_job *job, char **storage);

/** The part of that which is the values themselves. */
uint64_t hm_copied_bytes(const hm_system *system, const hm_task_spec *task);

/** Reads every resource that the task reads, and writes every one that the job wrote. */
void hm_copy_in(hm_job *job);
void hm_copy_out(hm_job *job);

#endif
