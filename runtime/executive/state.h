/* The executive's state, which its parts share. Instants here are on hm_now()'s clock. */
#ifndef HEMIOLA_EXECUTIVE_STATE_H
#define HEMIOLA_EXECUTIVE_STATE_H

#include "../port/capabilities.h"
#include "../sync/cache_line.h"
#include "../sync/ring.h"
#include "arrivals.h"

#include <hemiola/atomic.h>
#include <hemiola/broadcast.h>
#include <hemiola/ceiling.h>
#include <hemiola/channel.h>
#include <hemiola/executive.h>
#include <hemiola/mpcp.h>
#include <hemiola/msrp.h>
#include <hemiola/queue.h>

#define HM_MILLISECOND INT64_C(1000000)

typedef union hm_resource {
    _Alignas(HM_CACHE_LINE) hm_ceiling ceiling;
    hm_msrp msrp;
    hm_mpcp mpcp;
    hm_channel channel;
    hm_atomic word;
    hm_shared_flow flow;
} hm_resource;

typedef struct hm_queue_end {
    union {
        hm_producer producer;
        hm_consumer consumer;
    };
    bool joined;
} hm_queue_end;

/* A task's end of a resource, for one of its accesses. */
typedef struct hm_handle {
    /* The handle in use: accesses that are alike share the first one's. */
    struct hm_handle *shared;
    union {
        hm_mpcp_user user;
        hm_writer writer;
        hm_reader reader;
        uintptr_t word;
        hm_queue_end *end;
        hm_flow_end *flow;
    };
} hm_handle;

enum { HM_WAITING_CALLS = 8, HM_SENTINEL_EVENTS = 8192 };

/* The calls that release a task. */
typedef struct hm_calls {
    /* When each that is waiting was made, in no order. 0 is a free place. */
    _Atomic(hm_time) at[HM_WAITING_CALLS];
    _Atomic(uint32_t) lost;
    /* Whether the job in the record has had its call. */
    bool taken;
} hm_calls;

/* The jobs that a task's predecessor has released. */
typedef struct hm_succession {
    hm_time *arrivals;
    _Atomic(uint32_t) written;
    _Atomic(uint32_t) read;
    _Atomic(uint32_t) lost;
    _Atomic(bool) ended;
} hm_succession;

typedef struct hm_device {
    /* When the open wait began, and the core's accounted time then. */
    hm_time since;
    hm_time accounted;
    /* For how long the job has surely waited. */
    hm_time waited;
} hm_device;

/* Each task keeps its own, so that they hold whatever becomes of its events. */
typedef struct hm_maxima {
    uint64_t jobs;
    uint64_t missed;
    uint64_t skipped;
    /* Of the job with the longest response. */
    hm_time arrival;
    hm_time response;
    hm_time execution;
} hm_maxima;

typedef struct hm_reading {
    hm_time at;
    /* The job's execution until then. */
    hm_time work;
} hm_reading;

typedef struct hm_meter {
    /* The core's unaccounted time, and the thread's CPU time, as the open span began. */
    hm_time own;
    hm_time cpu;
    /* The counter at one instant of this job. */
    uint64_t counter;
    hm_time counted_at;
    /* Of the open access. HM_NEVER if it did not wait. */
    hm_time waiting_since;
    hm_reading entered;
    /* The job's work at its last yield point, and the most between two. */
    hm_time yielded;
    hm_time longest_stretch;
} hm_meter;

typedef struct hm_core {
    /* When a task's code last ran here. */
    _Alignas(HM_CACHE_LINE) _Atomic(hm_time) stamp;
    /* When the idle thread last did. */
    _Atomic(hm_time) idle_stamp;
    /* When the core last went from having no job to having one. */
    _Atomic(hm_time) busy_since;
    /* The time that is known to have gone to some job, or to have been taken. */
    _Atomic(hm_time) accounted;
    /* How many jobs are running code that does not stamp, or were preempted in it. */
    _Atomic(uint32_t) blind;
    _Atomic(uint32_t) opaque_tasks;
    hm_domain domain;
    hm_job *tasks;
    hm_executive *executive;
    /* The level of its least urgent task that runs in an interrupt, or HM_LEVEL_NORMAL. */
    hm_level lowest_handler;
    hm_thread idler;
    hm_thread sentinel;
    /* The sentinel's events. */
    hm_ring ring;
    bool has_idler;
    bool has_sentinel;
    /* Whether it belongs to a pool. It is busy only while the core of that pool's task is. */
    bool has_worker;
    /* The watchdog's own: the stretch of work that it last saw, and for how long. */
    hm_time watched_since;
    hm_time watched_for;
} hm_core;

/* A task, and the job that it is running. */
struct hm_job {
    /* First, so that a lock's callback can find the job. */
    _Alignas(HM_CACHE_LINE) hm_actor actor;
    const hm_task_spec *spec;
    hm_executive *executive;
    hm_core *core;
    hm_job *next_on_core;
    hm_job *followers;
    hm_job *next_follower;
    hm_handle *handles;
    hm_flow_end *flow_ends;
    struct hm_team *team;
    /* The open access, or NULL. */
    const hm_access_spec *open;
    /* Whether it had to wait for its lock. */
    bool waited;
    /* Whether that found its queue empty. */
    bool found_nothing;
    /* Whether its body may run for long without stamping. */
    bool opaque;
    /* Whether its body is known to be hm_synthetic_job(). */
    bool synthetic;

    bool end_reported;
    /* Whether an overrun has stopped the task. */
    bool halted;
    /* For a task that runs in an interrupt: whether it may, and the soonest that it should. */
    _Atomic(bool) let_in;
    hm_time soonest_call;
    /* What ends the open access's masking. */
    uint32_t unmasked;
    /* When this thread last stamped. */
    hm_time seen;
    /* The record of the current job, or of the next one. */
    hm_event record;
    hm_meter meter;
    hm_calls calls;
    hm_succession succession;
    hm_device device;
    hm_maxima maxima;
    /* Its thread's page faults, when they were last counted. */
    uint32_t faults;
    hm_ring ring;
    hm_signal alarm;
    hm_thread thread;
    _Atomic(bool) done;
};

struct hm_executive {
    const hm_system *system;
    hm_core *cores;
    hm_job *tasks;
    hm_resource *resources;
    void *startup_storage;
    /* Releases all the tasks at once. */
    hm_broadcast steps_ended;
    /* For each resource, the reasons why synthetic values must stay out of it. */
    _Atomic(uint32_t) *real_uses;
    hm_time resolution;
    /* Nanoseconds for each step of the counter, in fixed point. */
    uint64_t counter_scale;
    /* When the run was stopped or completed, and HM_NEVER before. Nothing later is recorded. */
    _Atomic(hm_time) end;
    /* HM_NEVER until all threads are ready. */
    _Atomic(hm_time) zero;
    _Atomic(uint32_t) threads_ready;
    _Atomic(uint32_t) tasks_done;
    _Atomic(uint32_t) ending;
    _Atomic(bool) refused;
    /* With `recorder`, whether a deadline has been missed. */
    _Atomic(bool) frozen;

    _Atomic(bool) dismissed;
    uint32_t tasks_started;
    uint32_t sentinels_started;
    /* The task whose events are drained first, next time. */
    uint32_t next_drained;
    hm_signal watchdog_alarm;
    hm_thread watchdog;
    bool memory_locked;
    bool joined;
};

/** Whether the tables are consistent. */
bool hm_tables_valid(const hm_system *system);

/** How many tasks read this resource with a pin. */
uint32_t hm_slow_readers(const hm_system *system, uint32_t resource);

/** How many pins the readers of this flow have in all. */
uint64_t hm_flow_pins(const hm_system *system, uint32_t resource);

/** The first task that writes this resource, or NULL. */
const hm_task_spec *hm_writer_of(const hm_system *system, uint32_t resource);

/** The task's first access with the resource, the direction and the delay of its number `access`.
 */
uint32_t hm_first_alike(const hm_task_spec *task, uint32_t access);

/** The two halves of hm_executive_start(). The second sets time zero, and must follow the first. */
hm_status hm_executive_prepare(hm_executive **executive, const hm_system *system, void *storage,
                               size_t storage_bytes);
void hm_executive_begin(hm_executive *executive);

/** Builds the state in `storage`, which must hold hm_executive_size() bytes. */
hm_executive *hm_lay_out(const hm_system *system, void *storage);

/** Gives each task its places in its queues. Failure: HM_EXHAUSTED, and some may have to leave. */
hm_status hm_join_queues(hm_executive *executive);
void hm_leave_queues(hm_executive *executive);

/** The two halves of an access to a queue. */
void *hm_transfer_begin(hm_queue_end *end, bool send);
hm_status hm_transfer_end(hm_queue_end *end, bool send);

/** Moves a new thread to `level` if the run is real-time, and counts it as ready. */
void hm_report_ready(hm_executive *executive, hm_level level);

/** Runs the system's start-up, if it has one. Failure: as for hm_startup_run(). */
hm_status hm_run_steps(hm_executive *executive);

/** Suspends a task's thread until `steps_ended` is sent, if the system has a start-up. */
void hm_await_steps(hm_job *job);

/** Runs the job in the record and, unless the run ends first, retires it. */
void hm_serve(hm_job *job, hm_time zero);

/** The threads' entry points. They take an hm_job and the hm_executive. */
void hm_task_main(void *argument);
void hm_watchdog_main(void *argument);

/** The level of the watchdog and the sentinels. */
hm_level hm_level_above_tasks(const hm_system *system);

/** Finds the tasks that are synthetic, and the resources that others use, just before time zero. */
void hm_find_synthetic(hm_executive *executive);

static inline hm_time hm_zero(hm_executive *executive) {
    /* Pairs with the release in hm_executive_start(). */
    return atomic_load_explicit(&executive->zero, memory_order_acquire);
}

static inline hm_time hm_end(hm_executive *executive) {
    return atomic_load_explicit(&executive->end, memory_order_relaxed);
}

static inline bool hm_is_stopping(hm_executive *executive) {
    return hm_end(executive) != HM_NEVER;
}

static inline hm_time hm_later(hm_time first, hm_time second) {
    return first > second ? first : second;
}

#endif
