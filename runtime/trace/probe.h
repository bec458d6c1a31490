/* What is known of each attached thread or handler, and what measuring needs from a system. */
#ifndef HEMIOLA_TRACE_PROBE_H
#define HEMIOLA_TRACE_PROBE_H

#include <hemiola/measure.h>

/* The most kinds of access that one task can mark. */
#ifndef HM_MEASURE_USES
#define HM_MEASURE_USES 16
#endif

/*
 * A count or a time that one load or store moves, even on a small processor. Shared ones are stored
 * by assignment: base.h may turn atomic_store_explicit() into a call that only a port has.
 */
typedef unsigned long hm_figure;

typedef enum hm_record_kind {
    HM_RECORD_JOB,
    HM_RECORD_WAIT,
    HM_RECORD_SECTION,
    HM_RECORD_STALL
} hm_record_kind;

typedef struct hm_record {
    /* HM_NEVER if it is not known. */
    hm_time arrival;
    hm_time start;
    hm_time finish;
    /* How long the caller ran from `start` to `finish`. */
    hm_figure own;
    /* For a job, how long it did not run in its waits. */
    hm_figure waiting;
    /* A job's number, or a section's use. */
    hm_figure number;
    uint16_t cpu;
    uint8_t kind;
} hm_record;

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

typedef struct hm_probe {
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
} hm_probe;

/* What runs jobs one within another: a thread on Linux, and a core on FreeRTOS. */
typedef struct hm_runner {
    hm_probe *volatile job;
    hm_probe *volatile handler;
    /* How long handlers have run here. */
    volatile hm_figure stolen;
} hm_runner;

typedef struct hm_measuring {
    hm_probe *probes;
    uint32_t capacity;
    uint32_t events;
    hm_time zero;
    _Atomic(bool) is_on;
    /* It may run past `capacity`. */
    _Atomic(uint32_t) claimed;
    /* Whether a mark was ignored for lack of room. */
    _Atomic(bool) lacks_probes;
    _Atomic(bool) lacks_uses;
} hm_measuring;

extern hm_measuring hm_measured;

/** The storage for so many probes, in bytes. 0 if the numbers are not allowed. */
size_t hm_probes_size(uint32_t count, uint32_t events);

/** Sets time zero, and lets the marks work. `storage` is aligned as by malloc(). */
void hm_probes_start(void *storage, uint32_t count, uint32_t events);

/** How many probes may be attached by now. */
uint32_t hm_probes_count(void);

/** A probe that is not yet attached, or NULL. */
hm_probe *hm_probe_claim(void);

/** Wait-free, for the probe's owner. A full ring loses the record. */
void hm_probe_push(hm_probe *probe, const hm_record *record);

/** Charges the runner's last job, and goes on with that of `thread`, if it has one. */
void hm_runner_switch(hm_runner *runner, const void *thread);

/** The writer's thread: a header, rounds that say whether any record was waiting, and an end. */
void hm_probes_write_header(hm_output *output, bool serial, hm_time sampling);
bool hm_probes_write_round(void);
void hm_probes_write_end(void);

/* The rest is the port's. */

hm_time hm_probe_now(void);

/** A clock that goes on while the caller's runner runs. It may wrap. `instant` is the time now. */
hm_figure hm_probe_running(hm_time instant);

/** The caller's runner, which switches no threads until hm_runner_release(). */
hm_runner *hm_runner_hold(hm_figure *before);
void hm_runner_release(hm_figure before);

/** Caller: one that holds its runner. */
uint16_t hm_probe_cpu(void);

/** What tells the calling thread from the others. */
const void *hm_probe_thread(void);

/** Gives the calling thread's priority, and whether it is a real-time one. */
bool hm_probe_priority(int32_t *priority);

/** Adds one, and gives the number before. Caller: any thread or handler. */
uint32_t hm_probe_increment(_Atomic(uint32_t) *number);

#endif
