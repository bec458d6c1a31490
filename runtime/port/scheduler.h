/*
 * What the system's scheduler can tell about time that looks stolen. A port that has these defines
 * HM_HAS_SCHEDULER_FIGURES as 1. Without them, all such time counts as stolen.
 */
#ifndef HEMIOLA_PORT_SCHEDULER_H
#define HEMIOLA_PORT_SCHEDULER_H

#include "capabilities.h"

#include <hemiola/port.h>

/** Takes the CPU of a thread, and how long that has run since it was last looked at. */
typedef void hm_thread_ran(uint32_t cpu, hm_time ran, void *context);

#if defined(HM_HAS_SCHEDULER_FIGURES) && HM_HAS_SCHEDULER_FIGURES

/**
 * How long the calling thread has been ready while its CPU ran something else, or -1.
 * Caller: a thread that hm_thread_start() started. The first call may block.
 */
hm_time hm_run_delay(void);

/**
 * Reports the process's threads that hm_thread_start() did not start, and that are as urgent as
 * some real-time thread that it did.
 *
 * Caller: one thread. It may block.
 */
void hm_other_threads(hm_thread_ran *report, void *context);

#else

static inline hm_time hm_run_delay(void) {
    return -1;
}

static inline void hm_other_threads(hm_thread_ran *report, void *context) {
    (void)report, (void)context;
}

#endif

#endif
