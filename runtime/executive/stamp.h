/*
 * When each core last ran a task's code.
 *
 * Whichever task runs on a core stamps the core's clock word, and synthetic work does so every few
 * dozen nanoseconds. The watchdog learns from the stamps since when a core has been busy, and the
 * trace learns from the gaps between them what time was stolen.
 */
#ifndef HEMIOLA_EXECUTIVE_STAMP_H
#define HEMIOLA_EXECUTIVE_STAMP_H

#include "state.h"

/** The shortest gap that can be told from the time that it takes to read the clocks. */
hm_time hm_stamp_resolution(void);

/** Stamps, and reports any gap less the time `allowed`. The time is left in `job->seen`. */
void hm_stamp_core(hm_job *job, hm_time allowed);

/** Stamps, and adds the time since the last stamp to the job's execution unless it was a gap. */
bool hm_stamp_work(hm_job *job);

/** Since when some job on the core could have run. A future instant if none can now. */
hm_time hm_core_due(hm_core *core);

/** The idle thread's entry point. It takes the hm_core. */
void hm_idler_main(void *argument);

#endif
