#ifndef APP_INTERRUPTED_H
#define APP_INTERRUPTED_H

#include <stdatomic.h>

/** Once this is set, app_run() starts no more jobs. Unlike app_stop(), it counts before they run.
 */
extern atomic_bool app_is_interrupted;

#endif
