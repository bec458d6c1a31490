#include "team_stage.h"

#include "hooks.h"
#include "meter.h"
#include "stamp.h"
#include "team.h"

#include <assert.h>

/* The workers are due once the cost of a stage has passed, but not before they have been told. */
static void rouse(hm_job *job, hm_time start) {
    hm_team *team = job->team;
    const hm_task_pool *spec = job->spec->pool;
    team->awake = true;
    team->cycle++;
    hm_pool_rouse(team->pool);
    hm_stamp_core(job, spec->costs.stage);
    const hm_time due = hm_later(start + spec->costs.stage, job->seen);
    for (uint32_t w = 0; w < spec->worker_count; w++) {
        atomic_store_explicit(&team->helpers[w].actor.ready_at, due, memory_order_relaxed);
    }
}

static void rest(hm_job *job) {
    hm_team *team = job->team;
    team->awake = false;
    for (uint32_t w = 0; w < job->spec->pool->worker_count; w++) {
        HM_ON_TRACE(hm_trace_worker_rests(job, &team->helpers[w]));
        atomic_store_explicit(&team->helpers[w].actor.ready_at, HM_NEVER, memory_order_relaxed);
    }
    hm_pool_rest(team->pool);
}

void hm_run_stage(hm_job *job, uint32_t stage) {
    hm_team *team = job->team;
    const hm_task_pool *spec = job->spec->pool;
    assert(team != NULL && stage < spec->stage_count && job->open == NULL);
    if (!job->opaque) {
        hm_stamp_work(job);
    }
    /* As far as the job's own work goes, a stage is a wait. */
    job->meter.waiting_since = HM_NEVER;
    hm_meter_wait(&job->actor);
    const hm_time start = job->seen;
    if (!team->awake) {
        rouse(job, start);
    }
    const bool forks = spec->stages[stage].forks;
    if (forks) {
        HM_ON_TRACE(hm_trace_forks_start(job));
    }
    hm_pool_run_stage(team->pool, &spec->stages[stage], stage);
    if (forks) {
        HM_ON_TRACE(hm_trace_forks_end(job));
    }
    if (stage + 1 == spec->stage_count) {
        rest(job);
    }
    hm_meter_resume(job);
    hm_stamp_core(job, 0);
    HM_ON_TRACE(hm_trace_stage(job, start));
}

void hm_team_end_job(hm_job *job) {
    if (job->team != NULL && job->team->awake) {
        rest(job);
    }
}
