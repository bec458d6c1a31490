/* The rings that hold a run's events: where they lie, and draining them. */
#include "../executive/control.h"
#include "../executive/hooks.h"
#include "../executive/release.h"
#include "../executive/storage.h"
#include "items.h"

enum { SENTINEL_EVENTS = 8192 };

static uint32_t sentinel_events(const hm_system *system) {
    return system->witness && system->sampling > 0 ? SENTINEL_EVENTS : 0;
}

uint64_t hm_trace_size(const hm_system *system) {
    uint64_t bytes = system->core_count * hm_whole_lines(sentinel_events(system), sizeof(hm_event));
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_task_spec *task = &system->tasks[t];
        const uint64_t ring = hm_whole_lines(task->trace_events, sizeof(hm_event));
        bytes +=
            ring + (task->pool == NULL ? 0 : task->pool->worker_count * ring + hm_items_size(task));
    }
    return bytes;
}

static void lay_out_ring(hm_ring *ring, uint32_t capacity, hm_executive *executive,
                         char **storage) {
    ring->events = hm_take_lines(storage, capacity, sizeof(hm_event));
    ring->capacity = capacity;
    ring->frozen = executive->system->recorder ? &executive->trace.frozen : NULL;
}

void hm_trace_lay_out(hm_executive *executive, char **storage) {
    const hm_system *system = executive->system;
    for (uint32_t c = 0; c < system->core_count; c++) {
        lay_out_ring(&executive->cores[c].trace.ring, sentinel_events(system), executive, storage);
    }
    for (uint32_t t = 0; t < system->task_count; t++) {
        hm_job *job = &executive->tasks[t];
        const uint32_t capacity = job->spec->trace_events;
        lay_out_ring(&job->trace.ring, capacity, executive, storage);
        if (job->team != NULL) {
            for (uint32_t w = 0; w < job->spec->pool->worker_count; w++) {
                lay_out_ring(&job->team->helpers[w].trace.ring, capacity, executive, storage);
            }
            hm_items_lay_out(job, storage);
        }
    }
}

/* Takes the task's events, and never a job before its workers' events up to its end. */
static size_t drain_task(hm_job *job, hm_event *events, size_t capacity) {
    if (job->team == NULL) {
        return hm_ring_take(&job->trace.ring, events, capacity);
    }
    const size_t own = hm_ring_waiting(&job->trace.ring);
    size_t count = hm_pool_drain(job->team->pool, events, capacity);
    for (uint32_t w = 0; w < job->spec->pool->worker_count; w++) {
        count += hm_ring_take(&job->team->helpers[w].trace.ring, events + count, capacity - count);
    }
    const size_t room = capacity - count;
    return count + hm_ring_take(&job->trace.ring, events + count, own < room ? own : room);
}

/* The task's lost events that no later one has reported, with its workers'. */
static uint32_t dropped_by(const hm_job *job) {
    uint64_t dropped = job->trace.ring.dropped;
    for (uint32_t w = 0; job->team != NULL && w < job->team->pool->threads; w++) {
        dropped += job->team->pool->workers[w].ring.dropped;
        if (w > 0) {
            const hm_job *helper = &job->team->helpers[w - 1];
            dropped += (uint64_t)helper->trace.ring.dropped + helper->core->trace.ring.dropped;
        }
    }
    return dropped < UINT32_MAX ? (uint32_t)dropped : UINT32_MAX;
}

size_t hm_executive_drain(hm_executive *executive, hm_event *events, size_t capacity) {
    size_t count = 0;
    for (uint32_t c = 0; c < executive->system->core_count; c++) {
        count += hm_ring_take(&executive->cores[c].trace.ring, events + count, capacity - count);
    }
    /* In turns, so that a slow reader starves no task. */
    const uint32_t tasks = executive->system->task_count;
    for (uint32_t visited = 0; visited < tasks && count < capacity; visited++) {
        const uint32_t t = executive->trace.next_drained;
        executive->trace.next_drained = (t + 1) % tasks;
        hm_job *job = &executive->tasks[t];
        count += drain_task(job, events + count, capacity - count);
        if (executive->joined && !job->trace.end_reported && count < capacity) {
            job->trace.end_reported = true;
            /* A sentinel's events go by the name of its core's first task. */
            const uint32_t others = job == job->core->tasks ? job->core->trace.ring.dropped : 0;
            events[count++] = (hm_event){.kind = HM_EVENT_END,
                                         .task = t,
                                         .dropped = dropped_by(job) + others,
                                         .torn_reads = job->record.torn_reads,
                                         .overrun_reads = job->record.overrun_reads,
                                         .count = hm_unfinished_jobs(job, hm_elapsed(executive)),
                                         .arrival = job->record.arrival,
                                         .finish = hm_elapsed(executive)};
        }
    }
    return count;
}
