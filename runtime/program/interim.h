/* What a trace says while the run goes on, beside the tasks' events. */
#ifndef HEMIOLA_PROGRAM_INTERIM_H
#define HEMIOLA_PROGRAM_INTERIM_H

#include "tracer.h"

/** Starts as zeros. The times count from time zero. */
typedef struct hm_interim {
    /* When the tasks were last asked for their maxima. */
    hm_time asked;
    /* When the program's other threads were last looked at. */
    hm_time looked;
} hm_interim;

/**
 * Writes what threads outside the model have run and, every second, each task's maxima so far.
 * Those let a log be judged that has lost events, or that has no end.
 */
void hm_report_interim(hm_interim *interim, hm_tracer *tracer, hm_executive *executive);

#endif
