/* The kernel, if the build has one, and how many cores the board then uses. */
#ifndef HEMIOLA_AN521_KERNEL_H
#define HEMIOLA_AN521_KERNEL_H

#include "an521.h"

#ifndef AN521_BARE_METAL
#include <FreeRTOS.h>
#include <task.h>
#ifndef AN521_CORES
#define AN521_CORES configNUMBER_OF_CORES
#endif
#endif

#endif
