/* Setting up a task's pool, and taking it down. */
#include "team.h"

#include "control.h"
#include "hooks.h"

static hm_pool_spec pool_spec_of(const hm_task_pool *pool) {
    return (hm_pool_spec){.threads = pool->worker_count + 1,
                          .fork_depth = pool->fork_depth,
                          .trace_events = HM_FROM_TRACE(pool->trace_events, 0)};
}

/* How many tasks and workers are on the core. */
static uint32_t occupants(const hm_system *system, uint32_t core) {
    uint32_t count = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_task_pool *pool = system->tasks[t].pool;
        count += system->tasks[t].core == core;
        for (uint32_t w = 0; pool != NULL && pool->cores != NULL && w < pool->worker_count; w++) {
            count += pool->cores[w] == core;
        }
    }
    return count;
}

bool hm_team_valid(const hm_system *system, const hm_task_spec *task) {
    const hm_task_pool *pool = task->pool;
    if (pool == NULL) {
        return true;
    }
    if (pool->worker_count == 0 || pool->worker_count >= HM_MOST_THREADS || pool->cores == NULL ||
        pool->stages == NULL || (HM_HAS_TRACE && pool->trace_events == 0)) {
        return false;
    }
    for (uint32_t w = 0; w < pool->worker_count; w++) {
        if (pool->cores[w] >= system->core_count || occupants(system, pool->cores[w]) != 1) {
            return false;
        }
    }
    const hm_pool_spec spec = pool_spec_of(pool);
    return pool->stage_count > 0 && hm_pool_size(&spec) > 0 &&
           hm_pool_bound(pool->stages, pool->stage_count, spec.threads, pool->costs) < HM_NEVER / 8;
}

/* With no `base`, it only counts the bytes. */
static uint64_t divide_team(const hm_task_spec *task, char *base) {
    const hm_pool_spec spec = pool_spec_of(task->pool);
    uint64_t used = 0;
    hm_team *team = hm_carve(base, &used, 1, sizeof(hm_team));
    hm_job *helpers = hm_carve(base, &used, task->pool->worker_count, sizeof(hm_job));
    void *pool = hm_carve(base, &used, 1, hm_pool_size(&spec));
    if (base != NULL) {
        *team = (hm_team){.pool = hm_pool_lay_out(&spec, pool), .helpers = helpers};
    }
    return used;
}

uint64_t hm_team_size(const hm_task_spec *task) {
    return task->pool == NULL ? 0 : HM_APART + divide_team(task, NULL);
}

static void lay_out_helper(hm_job *job, uint32_t number) {
    hm_job *helper = &job->team->helpers[number - 1];
    hm_worker *worker = &job->team->pool->workers[number];
    const uint32_t core = job->spec->pool->cores[number - 1];
    hm_actor_init(&helper->actor, HM_LEVEL_NORMAL);
    atomic_store_explicit(&helper->actor.ready_at, HM_NEVER, memory_order_relaxed);
    helper->spec = job->spec;
    helper->executive = job->executive;
    helper->team = job->team;
    helper->core = &job->executive->cores[core];
    helper->core->tasks = helper;
    helper->core->has_worker = true;
    helper->record = (hm_event){.task = job->record.task, .worker = number};
    worker->owner = helper;
    worker->cpu = job->executive->system->cpus[core];
}

void hm_team_lay_out(hm_job *job, char **storage) {
    if (job->spec->pool == NULL) {
        return;
    }
    char *base = hm_align_apart(*storage);
    *storage += HM_APART + (size_t)divide_team(job->spec, base);
    job->team = (hm_team *)base;
    hm_pool *pool = job->team->pool;
    pool->workers->owner = job;
    pool->workers->cpu = job->executive->system->cpus[job->spec->core];
    for (uint32_t w = 1; w < pool->threads; w++) {
        lay_out_helper(job, w);
    }
    hm_pool_choose_waiting(pool, HM_NEVER, true);
}

static void helper_main(void *argument) {
    hm_worker *worker = argument;
    const hm_job *helper = worker->owner;
    hm_report_ready(helper->executive, helper->spec->level);
    hm_pool_serve(worker);
}

hm_status hm_team_start(hm_job *job) {
    hm_team *team = job->team;
    for (; team != NULL && team->started + 1 < team->pool->threads; team->started++) {
        hm_worker *worker = &team->pool->workers[team->started + 1];
        const hm_status status = hm_thread_start(&worker->thread, worker->cpu,
                                                 job->spec->stack_bytes, helper_main, worker);
        if (status != HM_OK) {
            return status;
        }
    }
    return HM_OK;
}

uint32_t hm_team_workers(const hm_system *system) {
    uint32_t count = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        count += system->tasks[t].pool != NULL ? system->tasks[t].pool->worker_count : 0;
    }
    return count;
}

void hm_team_for_each(hm_job *job, void (*act)(hm_thread *)) {
    for (uint32_t w = 1; job->team != NULL && w <= job->team->started; w++) {
        act(&job->team->pool->workers[w].thread);
    }
}

void hm_team_dismiss(hm_job *job) {
    if (job->team != NULL) {
        hm_pool_dismiss(job->team->pool);
        hm_team_for_each(job, hm_thread_join);
    }
}
