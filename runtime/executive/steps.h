/* The executive's part in a start-up: its tasks sleep until the last step has ended. */
#ifndef HEMIOLA_EXECUTIVE_STEPS_H
#define HEMIOLA_EXECUTIVE_STEPS_H

#include "state.h"

/** Runs the system's start-up, if it has one. Failure: as for hm_startup_run(). */
hm_status hm_run_steps(hm_executive *executive);

/** Suspends a task's thread until `steps_ended` is sent, if the system has a start-up. */
void hm_await_steps(hm_job *job);

#endif
