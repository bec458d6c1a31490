#include "../executive/hooks.h"
#include "../executive/meter.h"
#include "../executive/release.h"
#include "../executive/stamp.h"
#include "../executive/storage.h"
#include "../executive/tables.h"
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

/* The task that the clock alone makes the source of this access's value, or NULL. */
static const hm_task_spec *dictating_writer(const hm_job *job, uint32_t index) {
    const hm_system *system = job->executive->system;
    const uint32_t resource = job->spec->accesses[index].resource;
    const hm_resource *shared = &job->executive->resources[resource];
    if (system->resources[resource].protection == HM_FLOW) {
        return shared->flow.writer;
    }
    if (system->resources[resource].protection != HM_TIMED || job->spec->communication != HM_LET ||
        shared->timed.writer_count != 1) {
        return NULL;
    }
    const hm_task_spec *writer = shared->timed.writers->task;
    const bool is_even = writer->after == NULL && !writer->event && !hm_is_handler(writer) &&
                         writer->burst <= 1 && writer->mode_count == 0 &&
                         writer->overrun == HM_CATCH_UP;
    return is_even && writer->communication == HM_LET ? writer : NULL;
}

/* The writer's jobs number their values from 1. This is the one that the access is to have. */
static uintptr_t value_due(const hm_job *job, const hm_access_spec *access,
                           const hm_task_spec *writer) {
    const hm_time lag = writer->communication == HM_LET && !access->write ? writer->deadline : 0;
    const hm_time since = job->record.arrival - lag - writer->offset + writer->period;
    const hm_time arrived = hm_later(0, since) / writer->period;
    return (uintptr_t)hm_later(0, arrived - access->delay);
}

static bool has_copy(const hm_job *job, uint32_t index) {
    return job->copies != NULL && job->copies[index].shared != NULL;
}

/* How often the job makes this access outside any other. It goes to each copy once each way. */
static uint32_t outermost_count(const hm_job *job, uint32_t index) {
    const hm_access_spec *access = &job->spec->accesses[index];
    if (has_copy(job, index)) {
        return job->handles[index].shared == &job->handles[index];
    }
    return access->within == 0 ? access->count : 0;
}

/* An access to a copy has its length in the section that makes the copy. */
static hm_time length_in_body(const hm_job *job, uint32_t index) {
    return has_copy(job, index) ? 0 : job->spec->accesses[index].length;
}

static void make_accesses_within(work *work, uint32_t outer);

/*
 * Inner accesses, and the time that copying leaves over, are in the middle, where a fault would
 * tear the value. This goes no deeper than the tables nest.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void make_access(work *work, uint32_t index) {
    hm_job *job = work->job;
    const hm_system *system = job->executive->system;
    const hm_access_spec *access = &job->spec->accesses[index];
    const hm_task_spec *writer = dictating_writer(job, index);
    const uintptr_t number =
        writer != NULL ? value_due(job, access, writer)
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
    const uintptr_t seed = is_real ? 0 : number;
    hm_payload payload = job->executive->is_bytewise[access->resource]
                             ? hm_payload_bytewise(value, size, access->write, seed)
                             : hm_payload_at(value, size, access->write, seed);
    const uintptr_t due = payload.seed;
    const size_t half = (payload.count + 1) / 2;
    const hm_time begun = done(work);
    hm_payload_copy(&payload, job, 0, half);
    const hm_time copying = done(work) - begun;
    if (job->sections != NULL) {
        make_accesses_within(work, index);
    }
    burn_until(work, begun + length_in_body(job, index) - copying);
    hm_payload_copy(&payload, job, half, payload.count);
    /* Zeros were written for as long as a body that only calls this one was not known to. */
    const bool was_unknown = payload.seed == 0 && job->spec->body != hm_synthetic_job;
    const bool is_wrong = payload.torn || (writer != NULL && payload.seed != due && !was_unknown);
    if (hm_access_end(job) == HM_OK && is_wrong && !is_real) {
        job->record.torn_reads++;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void make_accesses_within(work *work, uint32_t outer) {
    const hm_task_spec *spec = work->job->spec;
    for (uint32_t a = outer + 1; a < spec->access_count; a++) {
        const bool is_within = spec->accesses[a].within == outer + 1;
        const uint32_t count =
            is_within ? spec->accesses[a].count / spec->accesses[outer].count : 0;
        for (uint32_t n = 0; n < count && !hm_is_stopping(work->job->executive); n++) {
            make_access(work, a);
        }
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

/* Whether its buffers and a task's copy of it may differ in their alignment. */
static bool is_copied_askew(const hm_job *job, uint32_t index) {
    const hm_resource_spec *resource =
        &job->executive->system->resources[job->spec->accesses[index].resource];
    return has_copy(job, index) && resource->protection != HM_WORD &&
           ((uintptr_t)resource->data | resource->size) % sizeof(uintptr_t) != 0;
}

uint64_t hm_rig_size(const hm_system *system) {
    return hm_whole_lines(system->resource_count, sizeof(uint32_t)) +
           hm_whole_lines(system->resource_count, sizeof(bool));
}

void hm_rig_lay_out(hm_executive *executive, char **storage) {
    executive->real_uses =
        hm_take_lines(storage, executive->system->resource_count, sizeof(uint32_t));
    executive->is_bytewise =
        hm_take_lines(storage, executive->system->resource_count, sizeof(bool));
}

void hm_rig_prolong(hm_job *job, hm_time execution) {
    if (job->synthetic && !job->opaque) {
        work work = {.job = job};
        burn_until(&work, execution);
        job->charged += job->open->write ? 0 : work.charged;
    }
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
        for (uint32_t a = 0; a < task->access_count; a++) {
            const uint32_t resource = task->accesses[a].resource;
            executive->real_uses[resource] += task->body != hm_synthetic_job;
            executive->is_bytewise[resource] |= is_copied_askew(&executive->tasks[t], a);
        }
    }
    for (uint32_t r = 0; r < system->resource_count; r++) {
        const hm_resource_spec *resource = &system->resources[r];
        const bool leaves_the_tasks = resource->protection == HM_QUEUE &&
                                      executive->real_uses[r] > 0 &&
                                      hm_users(system, r, false) == 0;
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

/* Any order of modes is legal. This one looks random, and is the same in every run. */
static void pick_mode(hm_job *job) {
    uint64_t mixed = (job->maxima.jobs + job->record.task) * UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ mixed >> 32U) * UINT64_C(0x9E3779B97F4A7C15);
    hm_job_set_mode(job, (uint32_t)(mixed >> 32U) % job->spec->mode_count);
}

void hm_synthetic_job(hm_job *job, void *context) {
    (void)context;
    if (!job->synthetic) {
        own_up(job);
    }
    hm_meter_trust(job);
    const hm_task_spec *spec = job->spec;
    if (spec->mode_count > 0) {
        pick_mode(job);
    }
    work work = {.job = job, .charged = job->charged};
    job->charged = 0;
    /* The job's work begins with copying in, and ends with copying out. */
    hm_time planned = done(&work);
    hm_time copying_out = 0;
    hm_time outside = hm_mode_of(job).wcet - planned;
    hm_time pieces = 1;
    for (uint32_t a = 0; a < spec->access_count; a++) {
        const bool goes_out = has_copy(job, a) && spec->accesses[a].write;
        copying_out += goes_out ? outermost_count(job, a) * spec->accesses[a].length : 0;
        outside -= outermost_count(job, a) * length_in_body(job, a);
        pieces += outermost_count(job, a);
    }
    const hm_time piece = hm_later(0, outside - copying_out) / pieces;
    for (uint32_t a = 0; a < spec->access_count; a++) {
        for (uint32_t n = 0; n < outermost_count(job, a) && !hm_is_stopping(job->executive); n++) {
            burn_in_stretches(&work, planned + piece, length_in_body(job, a));
            make_access(&work, a);
            planned += piece + length_in_body(job, a);
        }
    }
    if (spec->suspends > 0) {
        wait_for_device(job);
    }
    for (uint32_t s = 0; spec->pool != NULL && s < spec->pool->stage_count; s++) {
        hm_run_stage(job, s);
    }
    burn_in_stretches(&work, hm_mode_of(job).wcet - copying_out, copying_out);
}

void hm_synthetic_item(hm_worker *worker, uint32_t item, void *context) {
    (void)context;
    hm_item_trust(worker);
    work work = {.job = worker->owner};
    burn_until(&work, done(&work) + hm_item_time(worker->current, item));
}
