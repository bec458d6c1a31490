/*
 * A task whose jobs run in an interrupt handler. It still has a thread, on its own core, which
 * only lets the handler in at time zero and shuts it out at the end.
 */
#ifndef HEMIOLA_EXECUTIVE_HANDLER_H
#define HEMIOLA_EXECUTIVE_HANDLER_H

#include "state.h"

/** Whether the board has a timer for the task, if it needs one. */
bool hm_handler_is_possible(hm_job *job);

/** The thread's part. It returns when no more jobs may arrive. */
void hm_handler_keep(hm_job *job, hm_time zero);

/** Runs a job in the caller's interrupt. Failure: HM_REFUSED, before time zero or after the end. */
hm_status hm_handler_call(hm_job *job, hm_time now);

#endif
