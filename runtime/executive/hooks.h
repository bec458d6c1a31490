/*
 * All that the executive tells the trace and the test rig. trace/ and rig/ define these functions.
 *
 * Each call goes through one of the macros. With HM_NO_TRACE or HM_NO_RIG it is then still checked,
 * but gives no code, and its arguments are not evaluated.
 */
#ifndef HEMIOLA_EXECUTIVE_HOOKS_H
#define HEMIOLA_EXECUTIVE_HOOKS_H

#include "state.h"

#define HM_ON_TRACE(call) (HM_HAS_TRACE ? (call) : (void)0)
#define HM_ON_RIG(call) (HM_HAS_RIG ? (call) : (void)0)
#define HM_FROM_TRACE(call, otherwise) (HM_HAS_TRACE ? (call) : (otherwise))
#define HM_FROM_RIG(call, otherwise) (HM_HAS_RIG ? (call) : (otherwise))

/* A run. Caller: the starting thread. */

/** The second takes as many bytes as the first gives. It comes after the executive's own layout. */
uint64_t hm_trace_size(const hm_system *system);
void hm_trace_lay_out(hm_executive *executive, char **storage);

/** Before any thread starts. It may take a few milliseconds. */
void hm_trace_calibrate(hm_executive *executive);

/** For each core that has an idle thread. Failure: as for hm_thread_start(). */
hm_status hm_trace_start_core(hm_core *core, uint32_t cpu);

/** For every core, once the run has been stopped. */
void hm_trace_join_core(hm_core *core);

/* A task. Caller: its thread, or its interrupt handler. None of these waits. */

/** Its thread has seen time zero. */
void hm_trace_task_start(hm_job *job);

/** The body is about to be called. The core of an opaque job is blind from here on. */
void hm_trace_job_start(hm_job *job);

/** A cooperative job has come to a yield point, or to its end. */
void hm_trace_stretch_end(hm_job *job);

/** These go right before and after one of the job's functions. */
void hm_trace_function_start(hm_job *job);
void hm_trace_function_end(hm_job *job, uint32_t function);

/** The job has finished within the run, and its record is complete. */
void hm_trace_job_end(hm_job *job, bool is_late);

/** The job has waited for a device until its last stamp. */
void hm_trace_wait(hm_job *job);

/** A call had to wait until `arrival`, or `lost` calls before it found no room. */
void hm_trace_early(hm_job *job, hm_time call, hm_time arrival, uint32_t lost);

/** `count` jobs from the record's arrival on will never run. */
void hm_trace_skipped(hm_job *job, uint32_t count);

/** A deadline overrun has stopped the task. */
void hm_trace_halted(hm_job *job);

/**
 * With `trace_accesses`. The first is told that the job has `value`, and gives it back. The second
 * must call hm_access_leave(), and give its status. So an access needs no frame to call either.
 */
void *hm_trace_entered(hm_job *job, void *value);
hm_status hm_trace_leave(hm_job *job);

/** A job was due between these instants, and none stamped. The idle thread last did at `idle`. */
void hm_trace_gap(hm_job *job, hm_time from, hm_time idle, hm_time until);

/** Each follows a stamp. Between the two, the job may run code that does not stamp. */
void hm_trace_blind(hm_job *job);
void hm_trace_unblind(hm_job *job);

/** These go right before and after the items of a stage that has forks. */
void hm_trace_forks_start(hm_job *job);
void hm_trace_forks_end(hm_job *job);

/** One of the job's workers is about to stop being due. */
void hm_trace_worker_rests(hm_job *job, hm_job *helper);

/** The job has run a stage from `start` until its last stamp. */
void hm_trace_stage(hm_job *job, hm_time start);

/* The rig. */

/** As for the trace. */
uint64_t hm_rig_size(const hm_system *system);
void hm_rig_lay_out(hm_executive *executive, char **storage);

/** Just before time zero is set, when the start-up steps have written their values. */
void hm_rig_begin(hm_executive *executive);

/** By how much to put off the release of the job in the record: at most its task's jitter. */
hm_time hm_rig_delay(const hm_job *job);

/** If the job's work is synthetic, burns until it has executed for this long in all. */
void hm_rig_prolong(hm_job *job, hm_time execution);

/** Whether the job's work is synthetic, and so ends just after its wcet by design. */
bool hm_rig_is_synthetic(const hm_job *job);

#endif
