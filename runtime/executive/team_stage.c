/* A job's stages, with a record of each item and of the time that the workers' cores lose. */
#include "../trace/meter.h"
#include "../trace/witness.h"
#include "team.h"

#include <assert.h>

static hm_time look(hm_job *job, hm_time allowed) {
    hm_witness_stamp(job, allowed);
    return job->seen;
}

static void record(hm_worker *worker, hm_event event) {
    const hm_job *job = worker->owner;
    if (event.finish < hm_end(job->executive)) {
        const hm_time zero = hm_zero(job->executive);
        event.task = job->record.task;
        event.start -= zero;
        event.finish -= zero;
        hm_pool_record(worker, event);
    }
}

static hm_clocks read_clocks(const hm_team *team) {
    const hm_time wall = hm_now();
    return (hm_clocks){.wall = wall, .cpu = hm_cpu_time(), .cycle = team->cycle};
}

/* For how long the thread has been off its CPU since its clocks were last read. */
static hm_time time_away(const hm_team *team, hm_clocks *clocks) {
    const hm_clocks last = *clocks;
    *clocks = read_clocks(team);
    return hm_later(0, (clocks->wall - last.wall) - (clocks->cpu - last.cpu));
}

void hm_team_spin(hm_worker *worker) {
    hm_witness_stamp(worker->owner, 0);
}

void hm_team_trust(hm_worker *worker) {
    hm_job *job = worker->owner;
    hm_clocks *clocks = &job->team->clocks[worker->number];
    if (clocks->blind) {
        hm_witness_stamp(job, 0);
        hm_witness_unblind(job);
        clocks->blind = false;
    }
}

static hm_time accounted(const hm_job *job) {
    return atomic_load_explicit(&job->core->accounted, memory_order_relaxed);
}

/* The work of an item that does not stamp: as for a job in meter.h, the less of two measures. */
static hm_time opaque_work(hm_worker *worker, const hm_event *item, hm_time of_others) {
    const hm_job *job = worker->owner;
    const hm_time length = item->finish - item->start;
    /* The CPU's clock costs a system call, so it is asked only about an item that seems long. */
    if (length - of_others > hm_item_time(worker->current, item->item)) {
        of_others = hm_later(of_others, time_away(job->team, &job->team->clocks[worker->number]));
    }
    return hm_later(0, length - of_others);
}

void hm_team_perform(hm_worker *worker, uint32_t item) {
    hm_job *job = worker->owner;
    hm_clocks *clocks = &job->team->clocks[worker->number];
    if (job->team->opaque && clocks->cycle != job->team->cycle) {
        *clocks = read_clocks(job->team);
    }
    const hm_time before = job->record.execution;
    hm_event event = {.kind = HM_EVENT_ITEM, .item = item};
    const hm_time others_before = accounted(job);
    event.start = look(job, job->spec->pool->costs.item);
    if (job->team->opaque) {
        hm_witness_blind(job);
        clocks->blind = true;
    }

    hm_pool_call(worker, item);

    if (clocks->blind) {
        hm_team_trust(worker);
        event.finish = job->seen;
        event.execution = opaque_work(worker, &event, accounted(job) - others_before);
    } else {
        hm_witness_work(job);
        event.finish = job->seen;
        event.execution = job->record.execution - before;
    }
    job->record.execution = before;
    record(worker, event);
}

/* The workers are due once the cost of a stage has passed, but not before they have been told. */
static void rouse(hm_job *job, hm_time start) {
    hm_team *team = job->team;
    const hm_task_pool *spec = job->spec->pool;
    team->awake = true;
    team->cycle++;
    hm_pool_rouse(team->pool);
    const hm_time due = hm_later(start + spec->costs.stage, look(job, spec->costs.stage));
    for (uint32_t w = 0; w < spec->worker_count; w++) {
        atomic_store_explicit(&team->helpers[w].actor.ready_at, due, memory_order_relaxed);
    }
}

static void rest(hm_job *job) {
    hm_team *team = job->team;
    team->awake = false;
    for (uint32_t w = 0; w < job->spec->pool->worker_count; w++) {
        if (job->executive->system->witness) {
            hm_witness_absent(job, &team->helpers[w]);
        }
        atomic_store_explicit(&team->helpers[w].actor.ready_at, HM_NEVER, memory_order_relaxed);
    }
    hm_pool_rest(team->pool);
}

/* Forks run outside any item, so a stage that has them blinds all its cores throughout. */
static void run_blind(hm_job *job, uint32_t stage) {
    hm_pool *pool = job->team->pool;
    for (uint32_t w = 0; w < pool->threads; w++) {
        hm_witness_blind(pool->workers[w].owner);
    }
    hm_pool_run_stage(pool, &job->spec->pool->stages[stage], stage);
    for (uint32_t w = 0; w < pool->threads; w++) {
        hm_job *owner = pool->workers[w].owner;
        atomic_store_explicit(&owner->core->stamp, hm_now(), memory_order_relaxed);
        hm_witness_unblind(owner);
    }
}

void hm_run_stage(hm_job *job, uint32_t stage) {
    hm_team *team = job->team;
    const hm_task_pool *spec = job->spec->pool;
    assert(team != NULL && stage < spec->stage_count && job->open == NULL);
    if (!job->opaque) {
        hm_witness_work(job);
    }
    /* As far as the job's own work goes, a stage is a wait. */
    job->meter.waiting_since = HM_NEVER;
    hm_meter_wait(&job->actor);
    const hm_time start = job->seen;
    if (!team->awake) {
        rouse(job, start);
    }
    if (team->opaque && spec->stages[stage].forks) {
        run_blind(job, stage);
    } else {
        hm_pool_run_stage(team->pool, &spec->stages[stage], stage);
    }
    if (stage + 1 == spec->stage_count) {
        rest(job);
    }
    hm_meter_resume(job);
    record(team->pool->workers,
           (hm_event){.kind = HM_EVENT_STAGE, .start = start, .finish = look(job, 0)});
}

void hm_team_end_job(hm_job *job) {
    if (job->team != NULL && job->team->awake) {
        rest(job);
    }
}
