/* The lines are those of any Cortex-M, at the interrupts and priorities that an521.h gives. */
#include "an521.h"

#include "../cortex-m/lines.h"
