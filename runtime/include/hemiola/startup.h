/*
 * Runs a graph of start-up steps once, with a pinned thread for each core.
 *
 * The threads stay at HM_LEVEL_NORMAL. A start-up keeps every core busy, so at a real-time level
 * it would shut out the system that its steps call on.
 */
#ifndef HEMIOLA_STARTUP_H
#define HEMIOLA_STARTUP_H

#include <hemiola/base.h>

HM_BEGIN_DECLS

typedef struct hm_step_spec {
    /** For the caller's messages. It may be NULL. */
    const char *name;
    /** Returns false if the step failed. It sees all that the steps in `after` wrote. */
    bool (*body)(void *context);
    void *context;
    /** The steps that must have succeeded first, by their index. */
    const uint32_t *after;
    /** The cores that it is tied to. With a count of 0 it may run on any. */
    const uint32_t *cores;
    uint32_t after_count;
    uint32_t core_count;
    /** Its core in the plan. */
    uint32_t core;
} hm_step_spec;

typedef enum hm_startup_mode {
    /** Each core runs its own steps in the order of `sequence`. None waits for the clock. */
    HM_STARTUP_PLANNED = 0,
    /** A free core takes the first step in `sequence` that is ready, and that it may run. */
    HM_STARTUP_DYNAMIC = 1,
    /** One step at a time, each on the first core that it may run on. */
    HM_STARTUP_SEQUENTIAL = 2
} hm_startup_mode;

/** How a core with nothing to do learns that a step is ready. */
typedef enum hm_startup_signal {
    /** It sleeps on an hm_signal. */
    HM_STARTUP_SEMAPHORE = 0,
    /** It waits for a message in an hm_queue. For up to 255 cores. */
    HM_STARTUP_QUEUE = 1,
    HM_STARTUP_SPIN = 2
} hm_startup_signal;

typedef enum hm_step_outcome {
    /** It did not run, because a step that it depends on failed, or because nothing ran. */
    HM_STEP_SKIPPED = 0,
    HM_STEP_DONE = 1,
    HM_STEP_FAILED = 2
} hm_step_outcome;

typedef struct hm_step_record {
    /** An hm_step_outcome. */
    uint32_t outcome;
    uint32_t core;
    /** Counted from the start of the start-up. */
    hm_time start;
    hm_time finish;
} hm_step_record;

typedef struct hm_startup {
    /** The system's CPU for each core. */
    const uint32_t *cpus;
    const hm_step_spec *steps;
    /** The index of every step, each later than all in its `after`: the plan's order of starts. */
    const uint32_t *sequence;
    /** Where the run writes a record for each step. */
    hm_step_record *records;
    size_t stack_bytes;
    uint32_t core_count;
    uint32_t step_count;
    /** An hm_startup_mode. */
    uint32_t mode;
    /** An hm_startup_signal. */
    uint32_t signal;
} hm_startup;

/** The storage that `startup` needs, in bytes. 0 if its tables are invalid. */
size_t hm_startup_size(const hm_startup *startup);

/**
 * Runs the steps, and returns when their threads have ended. A step that fails stops those that
 * depend on it, and no others. `storage` needs no alignment, and is free again afterwards.
 *
 * Caller:   any thread. The executive calls it for the `startup` of an hm_system.
 * Progress: no lock and no allocation between the first step and the last.
 * Ordering: the caller sees all that the steps wrote.
 * Failure:  HM_UNFINISHED if a step failed. After HM_INVALID, HM_REFUSED or HM_EXHAUSTED no step
 *           has run.
 */
hm_status hm_startup_run(const hm_startup *startup, void *storage, size_t storage_bytes);

/** After HM_UNFINISHED, the step that failed first. NULL if none did. */
const hm_step_spec *hm_startup_failure(const hm_startup *startup);

/** The test rig's stand-in for a step's real code. It burns `time` of its thread's CPU time. */
void hm_synthetic_step(hm_time time);

HM_END_DECLS

#endif
