/* The atomic operations that the processor lacks, for the executive and for the user's code. */
#include "../port/locked_atomics.h"
