/*
 * Measures the work of a job whose body is opaque: it does not stamp as it goes.
 *
 * Each core keeps the sum of the time that is accounted for, as some job's work or as stolen. The
 * clock less that sum stands still while a job is preempted or stalled, and costs no system call.
 * It misses what the sentinel misses, and the thread's CPU clock may include a host's stalls, so
 * a job's execution is the less of the two.
 */
#ifndef HEMIOLA_EXECUTIVE_METER_H
#define HEMIOLA_EXECUTIVE_METER_H

#include "state.h"

/** These follow the stamps at a job's start and at its end. `cpu` is the thread's CPU time. */
void hm_meter_start(hm_job *job, hm_time cpu);
void hm_meter_finish(hm_job *job, hm_time cpu);

/** Leaves a wait for a lock out of the job's work. The first is the actor's `on_spin`. */
void hm_meter_wait(hm_actor *actor);
void hm_meter_resume(hm_job *job);

/** Adds what has run so far to the job's work. It goes before and after a wait for a device. */
void hm_meter_split(hm_job *job);

/** Notes that the task's body stamps, from now on. */
void hm_meter_trust(hm_job *job);

#endif
