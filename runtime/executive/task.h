/* A task's thread: waits for each release, and runs the job. */
#ifndef HEMIOLA_EXECUTIVE_TASK_H
#define HEMIOLA_EXECUTIVE_TASK_H

#include "state.h"

/** The thread's entry point. It takes the hm_job. */
void hm_task_main(void *argument);

#endif
