/* What is known of each attached thread or handler. */
#ifndef HEMIOLA_TRACE_PROBE_H
#define HEMIOLA_TRACE_PROBE_H

#include "../port/measuring.h"

/* The most kinds of access that one task can mark. */
#ifndef HM_MEASURE_USES
#define HM_MEASURE_USES 16
#endif

typedef struct hm_use {
    const char *name;
    const char *type;
    size_t bytes;
    hm_use_kind kind;
    hm_figure in_this_job;
    _Atomic(hm_figure) most;
    /* The longest section + 1, or 0 if no end was marked. */
    _Atomic(hm_figure) longest;
} hm_use;

/* An instant, and how long the job had run by then. */
typedef struct hm_stamp {
    hm_time at;
    hm_time ran;
} hm_stamp;

struct hm_probe {
    /* NULL for a probe that records only stalls. */
    const char *name;
    const void *owner;
    int32_t priority;
    bool is_handler;
    bool is_realtime;
    /* Whether the members above have been set. */
    _Atomic(bool) is_attached;

    /* The open job has run for `ran`, and for all of its runner's own time from `since` on. */
    bool is_open;
    bool is_waiting;
    hm_record job;
    hm_time ran;
    hm_figure since;
    hm_figure waits;
    hm_stamp wait;
    hm_stamp section;
    hm_use *open_use;
    /* For a handler, the one that it interrupted. */
    struct hm_probe *outer;

    /* These cover every job, also those that found no room in the ring. */
    _Atomic(hm_figure) jobs;
    _Atomic(hm_figure) longest;
    _Atomic(hm_figure) longest_waiting;
    _Atomic(hm_figure) most_waits;
    _Atomic(hm_figure) least_gap;
    _Atomic(uint32_t) use_count;
    hm_use uses[HM_MEASURE_USES];

    hm_record *ring;
    _Atomic(uint32_t) written;
    _Atomic(uint32_t) read;
    /* The writer's: `use_count` + 1 when it last described the probe. */
    uint32_t described;
};

/** How many probes may be attached by now. */
uint32_t hm_probes_count(void);

#endif
