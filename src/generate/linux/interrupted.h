#ifndef APP_INTERRUPTED_H
#define APP_INTERRUPTED_H

#include <stdatomic.h>

/** Once this is set, app_run() starts no more jobs. Unlike app_stop(), it counts before they run.
 */
extern atomic_bool app_is_interrupted;

/** Set before that: nobody asked for the end, so the safe-state hook follows the last job. */
extern atomic_bool app_has_hung_up;

/**
 * The process is about to end. From the call of app_on_start() on, this stops the run and calls the
 * safe-state hook, once. A thread that comes second waits for the first, for up to a second.
 *
 * Caller: any thread, also from a signal's handler.
 */
void app_fail_safely(void);

#endif
