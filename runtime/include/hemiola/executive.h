/* Runs tasks from constant tables, each on a pinned thread of its own. */
#ifndef HEMIOLA_EXECUTIVE_H
#define HEMIOLA_EXECUTIVE_H

#include <hemiola/pool.h>
#include <hemiola/port.h>
#include <hemiola/startup.h>
#include <hemiola/trace.h>

HM_BEGIN_DECLS

typedef struct hm_executive hm_executive;
typedef struct hm_job hm_job;

typedef enum hm_protection {
    HM_CEILING = 0,
    HM_MSRP = 1,
    HM_MPCP = 2,
    /** DBP, TCCP or the hybrid, according to which of its readers are `fast`. */
    HM_CHANNEL = 3,
    HM_WORD = 4,
    /**
     * `data` is the caller's hm_queue, with a place for each task that uses it, and `size` is that
     * of its messages. A write sends one, and a read receives one. Neither ever waits: a full queue
     * drops its oldest message if it has `overwrite`, and otherwise the new one.
     */
    HM_QUEUE = 5,
    /**
     * One task writes it once in each job. A job that arrives at t reads the value of the writer's
     * job ⌊(t − the writer's offset) / its period⌋ − `delay`, or the initial value if that is
     * negative, and does not start until that is written. `buffers` must exceed the readers' pins.
     */
    HM_FLOW = 6,
    /**
     * A mutex whose holder inherits the level of its waiters, so the cores of its users must number
     * their levels alike. On those cores the system enforces every ceiling.
     */
    HM_INHERIT = 7,
    /** A mutex whose holder keeps its level. Its waiters go by their `priority`. */
    HM_PLAIN = 8,
    /**
     * Wait-free, for tasks with HM_LET and any others. Each writer has `buffers` of its own, in the
     * order of the tasks. A read gives the value that showed last; of two, the later task's.
     */
    HM_TIMED = 9
} hm_protection;

typedef struct hm_resource_spec {
    /** `buffers` values of `size` bytes, the first being the initial one. */
    void *data;
    size_t size;
    uint32_t buffers;
    /** An hm_protection. */
    uint32_t protection;
} hm_resource_spec;

/** One way in which a task uses a resource. Its reads of a channel share one pin. */
typedef struct hm_access_spec {
    uint32_t resource;
    /** For a lock, the level at which this task holds it. */
    hm_level ceiling;
    bool write;
    /** For a read of a channel or a flow, whether it goes without a pin. */
    bool fast;
    /** How many such accesses a job makes. */
    uint32_t count;
    /** How long each one lasts. */
    hm_time length;
    /** What the bounds allow for its beginning, and for its end. Only more counts as stolen. */
    hm_time begin_cost;
    hm_time end_cost;
    /** For a read of a flow, by how many of the writer's jobs it lags: 0 or 1. */
    uint32_t delay;
    /**
     * For a read of a flow that is not `fast`, and for one with HM_LET, for how many unfinished
     * jobs the values are kept: at least 1.
     */
    uint32_t pins;
    /** For a write with HM_TIMED, this task's share of the buffers: at least the readers + 2. */
    uint32_t buffers;
    /**
     * 0, or 1 + the number of an earlier access whose section may hold this one. Its `count` is
     * then for the whole job. All tasks must take their locks in one order. No nest may have
     * HM_MPCP, only a mutex may hold a mutex, and a lock that masks interrupts may hold no lock
     * that does not.
     */
    uint32_t within;
} hm_access_spec;

/**
 * Workers that share a task's stages with it, at its level and with its `stack_bytes`. They spin
 * from a job's first stage until its last has ended, and sleep otherwise.
 */
typedef struct hm_task_pool {
    /** One worker runs on each, and nothing else. */
    const uint32_t *cores;
    /** The body runs each with hm_run_stage(). Their items may not make accesses. */
    const hm_stage *stages;
    /** What the bounds allow for a stage and for an item. Only more counts as stolen. */
    hm_pool_costs costs;
    uint32_t worker_count;
    uint32_t stage_count;
    /** As in hm_pool_spec. */
    uint32_t fork_depth;
    /** How many of each thread's items can wait for hm_executive_drain(). A power of two. */
    uint32_t trace_events;
} hm_task_pool;

/** What follows a deadline overrun: a job is unfinished when the next one arrives. */
typedef enum hm_overrun {
    /** Every job runs, in order. */
    HM_CATCH_UP = 0,
    /** The jobs that arrived meanwhile do not run. */
    HM_SKIP = 1,
    /** No later job of the task runs. */
    HM_STOP = 2
} hm_overrun;

/** When a job reads and writes its resources. Queues and flows are always direct. */
typedef enum hm_communication {
    /** In each access. */
    HM_DIRECT = 0,
    /**
     * Its accesses go to private copies. The executive fills those before the body runs, and
     * afterwards writes back those that the body wrote, each in one section.
     */
    HM_IMPLICIT = 1,
    /**
     * Logical execution time: it reads the values of its arrival, and its writes show at its
     * deadline. Its resources must have HM_TIMED.
     */
    HM_LET = 2
} hm_communication;

/** What takes the place of a task's own three times, for a job of this mode. */
typedef struct hm_mode {
    /** From this job's arrival to the next. */
    hm_time period;
    hm_time wcet;
    hm_time deadline;
} hm_mode;

typedef struct hm_task_spec {
    /** Called once for each job. */
    void (*body)(hm_job *job, void *context);
    void *context;
    const hm_access_spec *accesses;
    /** Its workers, or NULL. With those, `wcet` is its sequential part. */
    const hm_task_pool *pool;
    /** NULL, or the task whose jobs each release one of this task's as they end. They share
     * arrivals. */
    const struct hm_task_spec *after;
    uint32_t access_count;
    uint32_t core;
    /** Orders the waiters for an MPCP lock across cores. */
    int64_t priority;
    hm_level level;
    /** The level of a job that has started: above `level` if it is non-preemptive or cooperative.
     */
    hm_level job_level;
    /** Job n arrives at time zero + `offset` + n × `period`, whatever became of earlier jobs. */
    hm_time period;
    hm_time offset;
    /** A call may lag its event by this. The test rig delays a release by the clock by up to it. */
    hm_time jitter;
    hm_time wcet;
    /** Counted from the arrival. A later finish is a miss. */
    hm_time deadline;
    /** For a cooperative task, its longest execution between two yield points. Otherwise 0. */
    hm_time stretch;
    /** The longest that a job spends between hm_job_wait() and hm_job_resume(), in all. */
    hm_time suspends;
    size_t stack_bytes;
    /** How many events can wait for hm_executive_drain(). A power of two. */
    uint32_t trace_events;
    /**
     * With `after`, how many released jobs can wait: a power of two. More are skipped. With
     * `event`, how many calls can, if that is more than eight.
     */
    uint32_t backlog;
    /** An hm_overrun. */
    uint32_t overrun;
    /** Jobs arrive by hm_executive_release(), from `offset` on and at least `period` apart. */
    bool event;
    /**
     * On FreeRTOS its jobs run in an interrupt: with `event` in the one that calls
     * hm_executive_release(), and otherwise in that of the board's timer. Every MSRP section on its
     * core, and every ceiling at its level or above, masks interrupts. On Linux it is a thread.
     */
    bool interrupt;
    /** An hm_communication. */
    uint32_t communication;
    /** With `after`, the numbers of further tasks whose same job must have ended too. */
    const uint32_t *also_after;
    uint32_t also_after_count;
    /** See hm_job_set_mode(). The board's timer cannot release a task with modes or a burst. */
    uint32_t mode_count;
    const hm_mode *modes;
    /**
     * If above 1, this many jobs may arrive in any `period`, at least `gap` apart. The clock
     * releases each as soon as that allows. The task must have HM_CATCH_UP, and no modes.
     */
    uint32_t burst;
    hm_time gap;
    /**
     * NULL, or a task that follows this one, directly or through others, and so ends each job of a
     * split task. No job of this one starts until that has ended the job before.
     */
    const struct hm_task_spec *last_part;
} hm_task_spec;

typedef struct hm_system {
    /** The system's CPU for each core. */
    const uint32_t *cpus;
    const hm_task_spec *tasks;
    const hm_resource_spec *resources;
    /** Steps that must succeed before any job, or NULL. They may write resources' initial values.
     */
    const hm_startup *startup;
    uint32_t core_count;
    uint32_t task_count;
    uint32_t resource_count;
    /** The watchdog runs here, one level above the highest in the tables. */
    uint32_t watchdog_cpu;
    /** It ends the run if a core is never idle for this long, or jobs outlast the run by this. */
    hm_time watchdog;
    /** Jobs arrive until then. It may be HM_NEVER. */
    hm_time duration;
    /** What the bounds allow for a release, and for a switch. Only more counts as stolen. */
    hm_time release_latency;
    hm_time context_switch;
    /**
     * With `witness`, 0 suits only hm_synthetic_job(). For other bodies, a thread above each core's
     * tasks wakes this often, and its lateness is stolen time. Shorter stalls may go unseen.
     */
    hm_time sampling;
    /**
     * Called on a task's thread after a job that missed its deadline, or that executed for longer
     * than its wcet. No bound includes their time. Either may be NULL.
     */
    void (*on_miss)(uint32_t task, hm_time response);
    void (*on_excess)(uint32_t task, hm_time execution);
    /** Called on the watchdog's thread before that slows or ends any job, or NULL. It must return.
     */
    void (*on_runaway)(void);
    /** False runs every thread at HM_LEVEL_NORMAL. */
    bool realtime;
    bool lock_memory;
    /** Keeps each core out of its sleep states, from which a release takes far longer. */
    bool stay_awake;
    /** Does that too, and records the time stolen from each core. */
    bool witness;
    /** Records each access, and the longest stretch of each cooperative job. */
    bool trace_accesses;
    /**
     * Makes each core's tasks a domain, whose lazy ceilings need no system call. Only if no body
     * suspends without hm_job_wait(), and no other real-time thread on these CPUs lies below a
     * ceiling.
     */
    bool cooperative;
    /**
     * Each ring keeps its latest events, and all stop taking any at the first missed deadline.
     * They may then be drained only after hm_executive_join().
     */
    bool recorder;
} hm_system;

typedef enum hm_ending {
    HM_RUNNING = 0,
    /** Every job that arrived has finished. */
    HM_COMPLETED = 1,
    /** By hm_executive_stop(). */
    HM_STOPPED = 2,
    /** By the watchdog. */
    HM_RUNAWAY = 3
} hm_ending;

typedef struct hm_progress {
    /** From time zero until now, or until the run ended. Negative just before time zero. */
    hm_time elapsed;
    /** No interruption that is shorter than this counts as stolen time. */
    hm_time resolution;
    /** An hm_ending. */
    uint32_t ending;
    bool memory_locked;
} hm_progress;

/**
 * The storage that `system` needs, in bytes. 0 if its tables are invalid, or if it has `witness`,
 * `trace_accesses` or `recorder` and the library has no trace.
 */
size_t hm_executive_size(const hm_system *system);

/**
 * Starts the threads, touches all their memory, runs the start-up steps, and sets time zero a few
 * milliseconds ahead.
 * The tables and `storage`, which needs no alignment, must outlive the last use of `*executive`.
 *
 * Failure: HM_INVALID, HM_REFUSED or HM_EXHAUSTED, and no step has run; or HM_UNFINISHED, if a step
 *          failed. No job has run then, and no thread is left.
 */
hm_status hm_executive_start(hm_executive **executive, const hm_system *system, void *storage,
                             size_t storage_bytes);

/** Caller: any thread. */
hm_progress hm_executive_progress(hm_executive *executive);

/**
 * Moves up to `capacity` events out, each task's in order, and counts them. After
 * hm_executive_join() it gives the rest, with an HM_EVENT_END for each task. A library
 * that has no trace lacks this function.
 *
 * Caller:   one thread at a time.
 * Progress: wait-free, and never delays a job.
 */
size_t hm_executive_drain(hm_executive *executive, hm_event *events, size_t capacity);

/**
 * Releases a job of a task that has `event`. If its period, burst or mode does not allow one yet,
 * the job arrives when it does, and an HM_EVENT_EARLY says so. So the bounds hold however often
 * this is called. A job that runs in an interrupt cannot wait, and has ended when the call returns.
 *
 * Caller:   any thread, a job, or a signal or interrupt handler. For a task that runs in an
 *           interrupt, only that interrupt's handler, on the task's core.
 * Progress: wait-free.
 * Ordering: the job sees all that the caller wrote before.
 * Failure:  HM_FULL if no more calls can wait: this one is counted and lost. HM_REFUSED once no
 *           more jobs may arrive, or HM_INVALID.
 */
hm_status hm_executive_release(hm_executive *executive, uint32_t task);

/** Starts no more jobs, and records none that finishes later. Caller: any thread, or a job. */
void hm_executive_stop(hm_executive *executive);

/** Waits for the run to end, and for all its threads. Caller: the starting thread, once. */
hm_ending hm_executive_join(hm_executive *executive);

/**
 * Begins the task's access number `access`, and gives the value to read or to overwrite.
 * From an empty queue that is NULL, and the access must still be ended.
 *
 * Caller:   the job's body, outside any other access, or as its `within` allows.
 * Progress: that of the resource's protection.
 */
void *hm_access_begin(hm_job *job, uint32_t access);

/**
 * Ends the access that was begun last.
 *
 * Failure: HM_FULL; or HM_OVERRUN, as for hm_read_end(). Any read of a flow gives that if an
 *          overrun has lost its value, or if the writer's job did not write it. A read with HM_LET
 *          gives it if its value is lost, or if a writer has missed the deadline of that value.
 */
hm_status hm_access_end(hm_job *job);

/**
 * Runs the stage with this number of the task's pool, and takes part in it.
 *
 * Caller:   the job's body, outside any access, for each stage in turn.
 * Progress: spins until the items have ended. A job's first stage wakes the workers.
 * Ordering: as for hm_pool_run().
 */
void hm_run_stage(hm_job *job, uint32_t stage);

/**
 * A yield point: lets more urgent cooperative jobs run. It does nothing unless the task has a
 * `stretch`.
 *
 * Caller: the job's body, outside any access.
 */
void hm_job_yield(hm_job *job);

/**
 * These go right before and after a call that blocks the job until a device answers. Between them
 * it is at its own level, and has no claim on its core.
 *
 * Caller: the job's body, outside any access, unless the task has `interrupt`.
 */
void hm_job_wait(hm_job *job);
void hm_job_resume(hm_job *job);

/**
 * Says which of its task's `modes` the job is of. That gives its wcet, its deadline, and the
 * soonest arrival of the next. A job that does not say is of the last one's mode, which is 0 at
 * first.
 *
 * Caller: the job's body, at any point.
 */
void hm_job_set_mode(hm_job *job, uint32_t mode);

/**
 * These go right before and after one of the functions that a job is made of. With
 * `trace_accesses` they record its call, under this number. Otherwise they do nothing.
 *
 * Caller: the job's body, outside any access.
 */
void hm_job_begin_function(hm_job *job);
void hm_job_end_function(hm_job *job, uint32_t function);

/** When the job arrived, counted from time zero. */
hm_time hm_job_arrival(const hm_job *job);

HM_END_DECLS

#endif
