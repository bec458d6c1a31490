/* What a program tells its user about its own run. */
#ifndef HEMIOLA_PROGRAM_TALLY_H
#define HEMIOLA_PROGRAM_TALLY_H

#include "../trace/text.h"

#include <hemiola/program.h>

typedef struct hm_tally {
    const hm_program *program;
    hm_text *text;
    /* A byte for each task, which starts as 0. */
    unsigned char *marks;

    uint64_t early_calls;
    uint64_t lost_calls;
    uint64_t late_unfinished;
    uint64_t dropped;
} hm_tally;

void hm_tally_add(hm_tally *tally, const hm_event *event);

/** Names the tasks that do synthetic work, each only once. */
void hm_tally_say_synthetic(hm_tally *tally);

/** Caller: after hm_executive_join(). */
void hm_tally_say_totals(hm_tally *tally, const hm_executive *executive);

#endif
