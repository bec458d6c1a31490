/* What a program records and says once its run is over. */
#ifndef HEMIOLA_PROGRAM_PROGRAM_END_H
#define HEMIOLA_PROGRAM_PROGRAM_END_H

#include "tracer.h"

/** Each task's stack, and the RAM in all. `state` is the storage that the run was given. */
void hm_report_memory(hm_tracer *tracer, hm_text *messages, hm_executive *executive, size_t state);

/** Each task's maxima. Caller: after hm_executive_join(). */
void hm_report_maxima(hm_tracer *tracer, hm_executive *executive);

#endif
