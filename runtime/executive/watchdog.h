/* The thread above all tasks. It decides how a run ends, and sees that it does. */
#ifndef HEMIOLA_EXECUTIVE_WATCHDOG_H
#define HEMIOLA_EXECUTIVE_WATCHDOG_H

#include "state.h"

/** The thread's entry point. It takes the hm_executive. */
void hm_watchdog_main(void *argument);

#endif
