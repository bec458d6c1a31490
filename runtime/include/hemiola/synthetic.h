/* A stand-in for a task's real code. */
#ifndef HEMIOLA_SYNTHETIC_H
#define HEMIOLA_SYNTHETIC_H

#include <hemiola/executive.h>

HM_BEGIN_DECLS

/**
 * A body that burns the task's wcet of its thread's CPU time, with its accesses spread evenly
 * through that. It writes values that check themselves, and counts the torn ones that it reads.
 * A value of a flow, or of a periodic writer with HM_LET, that is not the one due counts as torn.
 * It picks a mode for each job, yields after each `stretch`, and sleeps once for its `suspends`.
 *
 * Another body may consist of a call to it. It writes zeros to a resource, and checks nothing, if
 * that does not start as zeros or has a user that is not yet known to be synthetic.
 */
void hm_synthetic_job(hm_job *job, void *context);

/** An item of a task's pool that burns its stage's time. hm_synthetic_job() runs all stages. */
void hm_synthetic_item(hm_worker *worker, uint32_t item, void *context);

HM_END_DECLS

#endif
