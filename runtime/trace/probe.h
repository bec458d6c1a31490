/* What is known of each attached thread or handler. */
#ifndef HEMIOLA_TRACE_PROBE_H
#define HEMIOLA_TRACE_PROBE_H

#include "../port/measuring.h"

/* The most kinds of access that one task can mark. */
#ifndef HM_MEASURE_USES
#define HM_MEASURE_USES 16
#endif

/* How many of a job's last reads and writes can still be ended. A power of two. */
enum { HM_OPEN_USES = 8 };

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

typedef struct hm_open_use {
    /* NULL if there was no room for it. */
    hm_use *use;
    hm_stamp since;
} hm_open_use;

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
    /* The reads and writes that have not ended, as a stack that forgets its oldest. */
    hm_open_use open_uses[HM_OPEN_USES];
    hm_figure depth;
    hm_figure forgotten;
    /* The start of the job before, if the open one's arrival is not known. Otherwise HM_NEVER. */
    hm_time last_start;
    /* For a handler, the one that it interrupted. */
    struct hm_probe *outer;

    /* These cover every job, also those that found no room in the ring. */
    _Atomic(hm_figure) jobs;
    _Atomic(hm_figure) started;
    _Atomic(hm_figure) longest;
    _Atomic(hm_figure) longest_response;
    _Atomic(hm_figure) longest_cycle;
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
    /* Also the writer's: when it last looked, the job that was open or 0, and when it first saw
     * that. */
    hm_time looked;
    hm_figure seen_open;
    hm_time open_since;
};

/** How many probes may be attached by now. */
uint32_t hm_probes_count(void);

#endif
