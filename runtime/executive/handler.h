/*
 * A task whose jobs run in an interrupt handler. It still has a thread, on its own core, which
 * only lets the handler in at time zero and shuts it out at the end.
 */
#ifndef HEMIOLA_EXECUTIVE_HANDLER_H
#define HEMIOLA_EXECUTIVE_HANDLER_H

#include "../port/interrupts.h"
#include "state.h"

static inline bool hm_is_handler(const hm_task_spec *task) {
    return HM_HAS_INTERRUPTS && task->interrupt;
}

/** Whether the board has a timer for the task, if it needs one. */
bool hm_handler_is_possible(hm_job *job);

/** The thread's part. It returns when no more jobs may arrive. */
void hm_handler_keep(hm_job *job, hm_time zero);

/** Runs a job in the caller's interrupt. Failure: HM_REFUSED, before time zero or after the end. */
hm_status hm_handler_call(hm_job *job, hm_time now);

/** Whether this access holds its lock with the core's interrupts masked. */
static inline bool hm_masks(const hm_job *job, const hm_access_spec *access, uint32_t protection) {
    return HM_HAS_INTERRUPTS && job->core->lowest_handler != HM_LEVEL_NORMAL &&
           (protection == HM_MSRP ||
            (protection == HM_CEILING && access->ceiling >= job->core->lowest_handler));
}

#endif
