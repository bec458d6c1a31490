#include "../executive/hooks.h"
#include "../executive/meter.h"
#include "../executive/release.h"
#include "../executive/stamp.h"
#include "../executive/storage.h"
#include "../trace/items.h"
#include "payload.h"

#include <hemiola/synthetic.h>
#include <string.h>

typedef struct work {
    hm_job *job;
    /* CPU time that the thread was charged while it burned, beyond its own unbroken steps. */
    hm_time charged;
    /* What it had done at its last yield point. */
    hm_time yielded;
    uintptr_t accesses;
} work;

static hm_time done(const work *work) {
    return work->job->record.execution + work->charged;
}

/*
 * Burns CPU time until the job has done `target` in all.
 *
 * Between two close stamps the thread has surely run, so the system's CPU clock, which costs a
 * system call, is asked only what to make of an interruption.
 */
static void burn_until(work *work, hm_time target) {
    hm_job *job = work->job;
    const hm_time before = done(work);
    const bool is_long = target - before > job->executive->resolution;
    const hm_time cpu = is_long ? hm_cpu_time() : 0;
    while (done(work) < target && !hm_is_stopping(job->executive)) {
        if (!hm_stamp_work(job) && is_long) {
            const hm_time by_cpu_clock = before + hm_cpu_time() - cpu;
            work->charged += hm_later(0, by_cpu_clock - done(work));
        }
    }
}

static void yield(work *work) {
    hm_job *job = work->job;
    hm_job_yield(job);
    hm_stamp_core(job, job->executive->system->context_switch);
    work->yielded = done(work);
}

/* Burns until `target`, and yields in time for no stretch to be too long, `next` included. */
static void burn_in_stretches(work *work, hm_time target, hm_time next) {
    const hm_time stretch = work->job->spec->stretch;
    while (stretch > 0 && work->yielded + stretch < target &&
           !hm_is_stopping(work->job->executive)) {
        burn_until(work, work->yielded + stretch);
        yield(work);
    }
    burn_until(work, target);
    if (stretch > 0 && next > 0 && done(work) + next > work->yielded + stretch) {
        yield(work);
    }
}

/* How many of the writer's jobs have arrived by this job's arrival, less the delay. */
static uintptr_t value_due(const hm_job *job, uint32_t index) {
    const hm_task_spec *writer = job->handles[index].shared->flow->flow->writer;
    const hm_time since = job->record.arrival - writer->offset + writer->period;
    const hm_time arrived = hm_later(0, since) / writer->period;
    return (uintptr_t)hm_later(0, arrived - job->spec->accesses[index].delay);
}

/* The time that copying leaves over is spent in the middle, where a fault would tear the value. */
static void make_access(work *work, uint32_t index) {
    hm_job *job = work->job;
    const hm_system *system = job->executive->system;
    const hm_access_spec *access = &job->spec->accesses[index];
    const bool is_flow = system->resources[access->resource].protection == HM_FLOW;
    const uintptr_t number =
        is_flow ? value_due(job, index)
                : ((uintptr_t)job->record.start + ++work->accesses) * system->task_count +
                      job->record.task;
    void *value = hm_access_begin(job, index);
    if (value == NULL) {
        hm_access_end(job);
        return;
    }
    const hm_resource_spec *resource = &system->resources[access->resource];
    const size_t size = resource->protection == HM_WORD ? sizeof(uintptr_t) : resource->size;
    const bool is_real = atomic_load_explicit(&job->executive->real_uses[access->resource],
                                              memory_order_relaxed) > 0;
    if (is_real && access->write) {
        const size_t edge = size < sizeof(uintptr_t) ? size : sizeof(uintptr_t);
        memset(value, 0, edge);
        memset((char *)value + size - edge, 0, edge);
    }
    hm_payload payload = hm_payload_at(value, size, access->write, is_real ? 0 : number);
    const uintptr_t due = payload.seed;
    const size_t half = (payload.count + 1) / 2;
    const hm_time begun = done(work);
    hm_payload_copy(&payload, job, 0, half);
    burn_until(work, begun + access->length - (done(work) - begun));
    hm_payload_copy(&payload, job, half, payload.count);
    /* Zeros were written for as long as a body that only calls this one was not known to. */
    const bool was_unknown = payload.seed == 0 && job->spec->body != hm_synthetic_job;
    const bool is_wrong = payload.torn || (is_flow && payload.seed != due && !was_unknown);
    if (hm_access_end(job) == HM_OK && is_wrong && !is_real) {
        job->record.torn_reads++;
    }
}

/* The timer stands in for the device, so its lateness is part of the wait. */
static void wait_for_device(hm_job *job) {
    const hm_time lateness = job->executive->system->release_latency + hm_tick();
    hm_job_wait(job);
    (void)hm_job_sleep_until(job, job->device.since + job->spec->suspends - lateness);
    hm_job_resume(job);
}

static bool starts_as_zeros(const hm_resource_spec *resource) {
    const unsigned char *bytes = resource->data;
    return resource->protection == HM_QUEUE ||
           (bytes[0] == 0 && memcmp(bytes, bytes + 1, resource->size - 1) == 0);
}

static bool is_read(const hm_system *system, uint32_t resource) {
    for (uint32_t t = 0; t < system->task_count; t++) {
        for (uint32_t a = 0; a < system->tasks[t].access_count; a++) {
            const hm_access_spec *access = &system->tasks[t].accesses[a];
            if (access->resource == resource && !access->write) {
                return true;
            }
        }
    }
    return false;
}

uint64_t hm_rig_size(const hm_system *system) {
    return hm_whole_lines(system->resource_count, sizeof(uint32_t));
}

void hm_rig_lay_out(hm_executive *executive, char **storage) {
    executive->real_uses =
        hm_take_lines(storage, executive->system->resource_count, sizeof(uint32_t));
}

bool hm_rig_is_synthetic(const hm_job *job) {
    return job->synthetic;
}

/* Finds the tasks that are synthetic, and the resources that others use. */
void hm_rig_begin(hm_executive *executive) {
    const hm_system *system = executive->system;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_task_spec *task = &system->tasks[t];
        executive->tasks[t].synthetic = task->body == hm_synthetic_job;
        for (uint32_t a = 0; a < task->access_count && task->body != hm_synthetic_job; a++) {
            executive->real_uses[task->accesses[a].resource]++;
        }
    }
    for (uint32_t r = 0; r < system->resource_count; r++) {
        const hm_resource_spec *resource = &system->resources[r];
        const bool leaves_the_tasks =
            resource->protection == HM_QUEUE && executive->real_uses[r] > 0 && !is_read(system, r);
        executive->real_uses[r] += leaves_the_tasks || !starts_as_zeros(resource);
    }
}

static void own_up(hm_job *job) {
    job->synthetic = true;
    for (uint32_t a = 0; a < job->spec->access_count; a++) {
        atomic_fetch_sub_explicit(&job->executive->real_uses[job->spec->accesses[a].resource], 1,
                                  memory_order_relaxed);
    }
    hm_ring_push(&job->trace.ring,
                 &(hm_event){.kind = HM_EVENT_SYNTHETIC, .task = job->record.task});
}

void hm_synthetic_job(hm_job *job, void *context) {
    (void)context;
    if (!job->synthetic) {
        own_up(job);
    }
    hm_meter_trust(job);
    const hm_task_spec *spec = job->spec;
    work work = {.job = job};
    hm_time outside = spec->wcet;
    hm_time pieces = 1;
    for (uint32_t a = 0; a < spec->access_count; a++) {
        outside -= spec->accesses[a].count * spec->accesses[a].length;
        pieces += spec->accesses[a].count;
    }
    const hm_time piece = hm_later(0, outside) / pieces;
    hm_time planned = 0;
    for (uint32_t a = 0; a < spec->access_count; a++) {
        for (uint32_t n = 0; n < spec->accesses[a].count && !hm_is_stopping(job->executive); n++) {
            burn_in_stretches(&work, planned + piece, spec->accesses[a].length);
            make_access(&work, a);
            planned += piece + spec->accesses[a].length;
        }
    }
    if (spec->suspends > 0) {
        wait_for_device(job);
    }
    for (uint32_t s = 0; spec->pool != NULL && s < spec->pool->stage_count; s++) {
        hm_run_stage(job, s);
    }
    burn_in_stretches(&work, spec->wcet, 0);
}

void hm_synthetic_item(hm_worker *worker, uint32_t item, void *context) {
    (void)context;
    hm_item_trust(worker);
    work work = {.job = worker->owner};
    burn_until(&work, done(&work) + hm_item_time(worker->current, item));
}
