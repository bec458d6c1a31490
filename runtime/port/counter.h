/* The cheapest steady counter that a thread can read. Its rate is unknown, and its CPU's own. */
#ifndef HEMIOLA_PORT_COUNTER_H
#define HEMIOLA_PORT_COUNTER_H

#include "capabilities.h"

#include <hemiola/port.h>

enum { HM_COUNTER_IS_CLOCK = !HM_HAS_COUNTER };

#if !HM_HAS_COUNTER
static inline uint64_t hm_counter(void) {
    return (uint64_t)hm_now();
}
#endif

#endif
