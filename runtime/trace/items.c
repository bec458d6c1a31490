#include "items.h"

#include "../executive/hooks.h"
#include "../executive/stamp.h"

/* A thread's two clocks at one instant. */
typedef struct hm_clocks {
    _Alignas(HM_APART) hm_time wall;
    hm_time cpu;
    /* The team's `cycle` when they were read. */
    uint32_t cycle;
    /* Whether the thread is in an item that has made its core blind. */
    bool blind;
} hm_clocks;

static void record_in_pool(hm_worker *worker, hm_event event) {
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

static void stamp_while_spinning(hm_worker *worker) {
    hm_stamp_core(worker->owner, 0);
}

void hm_item_trust(hm_worker *worker) {
    hm_job *job = worker->owner;
    hm_clocks *clocks = &job->team->trace.clocks[worker->number];
    if (clocks->blind) {
        hm_stamp_core(job, 0);
        hm_trace_unblind(job);
        clocks->blind = false;
    }
}

static hm_time accounted(const hm_job *job) {
    return atomic_load_explicit(&job->core->accounted, memory_order_relaxed);
}

/* The work of an item that does not stamp: as for a job in executive/meter.h, the less of two
 * measures. */
static hm_time opaque_work(hm_worker *worker, const hm_event *item, hm_time of_others) {
    const hm_job *job = worker->owner;
    const hm_time length = item->finish - item->start;
    /* The CPU's clock costs a system call, so it is asked only about an item that seems long. */
    if (length - of_others > hm_item_time(worker->current, item->item)) {
        of_others =
            hm_later(of_others, time_away(job->team, &job->team->trace.clocks[worker->number]));
    }
    return hm_later(0, length - of_others);
}

static void perform_traced(hm_worker *worker, uint32_t item) {
    hm_job *job = worker->owner;
    hm_clocks *clocks = &job->team->trace.clocks[worker->number];
    if (job->team->trace.opaque && clocks->cycle != job->team->cycle) {
        *clocks = read_clocks(job->team);
    }
    const hm_time before = job->record.execution;
    hm_event event = {.kind = HM_EVENT_ITEM, .item = item};
    const hm_time others_before = accounted(job);
    hm_stamp_core(job, job->spec->pool->costs.item);
    event.start = job->seen;
    if (job->team->trace.opaque) {
        hm_trace_blind(job);
        clocks->blind = true;
    }

    hm_pool_call(worker, item);

    if (clocks->blind) {
        hm_item_trust(worker);
        event.finish = job->seen;
        event.execution = opaque_work(worker, &event, accounted(job) - others_before);
    } else {
        hm_stamp_work(job);
        event.finish = job->seen;
        event.execution = job->record.execution - before;
    }
    job->record.execution = before;
    record_in_pool(worker, event);
}

/* Forks run outside any item, so a stage that has them blinds all its cores throughout. */
void hm_trace_forks_start(hm_job *job) {
    const hm_pool *pool = job->team->pool;
    for (uint32_t w = 0; job->team->trace.opaque && w < pool->threads; w++) {
        hm_trace_blind(pool->workers[w].owner);
    }
}

void hm_trace_forks_end(hm_job *job) {
    const hm_pool *pool = job->team->pool;
    for (uint32_t w = 0; job->team->trace.opaque && w < pool->threads; w++) {
        hm_job *owner = pool->workers[w].owner;
        atomic_store_explicit(&owner->core->stamp, hm_now(), memory_order_relaxed);
        hm_trace_unblind(owner);
    }
}

void hm_trace_stage(hm_job *job, hm_time start) {
    record_in_pool(job->team->pool->workers,
                   (hm_event){.kind = HM_EVENT_STAGE, .start = start, .finish = job->seen});
}

uint64_t hm_items_size(const hm_task_spec *task) {
    return HM_APART + (task->pool->worker_count + UINT64_C(1)) * sizeof(hm_clocks);
}

void hm_items_lay_out(hm_job *job, char **storage) {
    const hm_system *system = job->executive->system;
    hm_team_trace *trace = &job->team->trace;
    hm_pool *pool = job->team->pool;
    trace->clocks = (hm_clocks *)hm_align_apart(*storage);
    *storage += (size_t)hm_items_size(job->spec);
    trace->opaque = !system->witness || system->sampling > 0;
    for (uint32_t w = 0; w < pool->threads; w++) {
        hm_job *owner = pool->workers[w].owner;
        trace->clocks[w] = (hm_clocks){0};
        pool->workers[w].ring.frozen = job->trace.ring.frozen;
        atomic_fetch_add_explicit(&owner->core->opaque_tasks, trace->opaque, memory_order_relaxed);
    }
    pool->perform = perform_traced;
    pool->on_spin = system->witness ? stamp_while_spinning : NULL;
}
