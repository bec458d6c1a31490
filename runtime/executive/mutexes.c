/* A non-preemptive or cooperative job that has waited competes at its own level before it goes on.
 */
#include "mutexes.h"

#include "../sync/locks/levels.h"
#include "meter.h"

hm_status hm_inherit_lock(hm_job *job, hm_shared_mutex *shared) {
    hm_actor *actor = &job->actor;
    if (hm_mutex_lock(&shared->mutex, actor, HM_TRY) == HM_OK) {
        return HM_OK;
    }
    /* Before the wait, since the holder inherits the level at which this job waits. */
    hm_actor_lower(actor, job->spec->level);
    hm_meter_wait(actor);
    atomic_fetch_add_explicit(&shared->waiters, 1, memory_order_relaxed);
    atomic_store_explicit(&actor->ready_at, HM_NEVER, memory_order_relaxed);
    const hm_status status = hm_mutex_lock(&shared->mutex, actor, HM_NEVER);
    /* Only the system knows whom an unlock wakes, so the heir says since when it could have run. */
    atomic_store_explicit(&actor->ready_at,
                          atomic_load_explicit(&shared->passed_at, memory_order_relaxed),
                          memory_order_relaxed);
    atomic_fetch_sub_explicit(&shared->waiters, 1, memory_order_relaxed);
    hm_actor_raise(actor, job->spec->job_level);
    return status;
}

void hm_inherit_unlock(hm_job *job, hm_shared_mutex *shared) {
    if (atomic_load_explicit(&shared->waiters, memory_order_relaxed) > 0) {
        atomic_store_explicit(&shared->passed_at, hm_now(), memory_order_relaxed);
    }
    (void)hm_mutex_unlock(&shared->mutex, &job->actor);
}

hm_status hm_plain_lock(hm_job *job, hm_mpcp_user *user) {
    const hm_status status = hm_mpcp_lock(user);
    if (job->meter.waiting_since != HM_NEVER) {
        hm_actor_lower(&job->actor, job->spec->level);
        hm_actor_raise(&job->actor, job->spec->job_level);
    }
    return status;
}
