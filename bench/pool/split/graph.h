/* The loop that every contender runs. measure.py writes its tables. */
#ifndef GRAPH_H
#define GRAPH_H

#include <stdint.h>

enum { FUNCTIONS = 200, JOBS = 1000 };

#ifdef __cplusplus
extern "C" {
#endif

/** Function n follows those in `inputs` from first_input[n] until first_input[n + 1]. */
extern const int first_input[FUNCTIONS + 1];
extern const int inputs[];
/** In nanoseconds. */
extern const int lengths[FUNCTIONS];

/** Mixes its inputs' results into its own, and spins for its length. The last one times the job. */
void work(int function);

/** Prints the last result, and the time of each job from its first function to its last. */
void print_times(void);

#ifdef __cplusplus
}
#endif

#endif
