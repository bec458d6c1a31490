/* The atomic operations that the processor lacks. */
#include "kernel.h"

/* It needs HM_CPUS. */
#include "../locked_atomics.h"
