/*
 * A job's waits for devices.
 *
 * The job counts as due again once it has used up its task's `suspends`, so a stall after that
 * instant is stolen time, and one before it delays nothing that the bounds have not allowed for.
 */
#include "../sync/locks/levels.h"
#include "hooks.h"
#include "meter.h"
#include "stamp.h"

#include <assert.h>

void hm_job_wait(hm_job *job) {
    assert(job->open == NULL && !job->spec->interrupt);
    hm_device *device = &job->device;
    hm_actor_lower(&job->actor, job->spec->level);
    hm_stamp_core(job, 0);
    hm_meter_split(job);
    device->since = job->seen;
    device->accounted = atomic_load_explicit(&job->core->accounted, memory_order_relaxed);
    const hm_time left = hm_later(0, job->spec->suspends - device->waited);
    atomic_store_explicit(&job->actor.ready_at, job->seen + left, memory_order_relaxed);
}

/*
 * Nobody tells us when the device answered, and the job may have waited for its core since. It had
 * not answered while the core was idle, nor during any time that no other job accounts for.
 */
static hm_time least_wait(const hm_job *job) {
    hm_core *core = job->core;
    if (core->has_idler) {
        return atomic_load_explicit(&core->idle_stamp, memory_order_relaxed) - job->device.since;
    }
    const hm_time accounted = atomic_load_explicit(&core->accounted, memory_order_relaxed);
    return job->seen - job->device.since - (accounted - job->device.accounted);
}

void hm_job_resume(hm_job *job) {
    hm_actor_resume(&job->actor);
    hm_actor_raise(&job->actor, job->spec->job_level);
    hm_stamp_core(job, job->executive->system->context_switch);
    atomic_store_explicit(&job->actor.ready_at, 0, memory_order_relaxed);
    job->device.waited += hm_later(0, least_wait(job));
    hm_meter_split(job);
    HM_ON_TRACE(hm_trace_wait(job));
}
