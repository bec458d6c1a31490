#include "layout.h"

#include "../sync/channel/channel_state.h"
#include "calls.h"
#include "copies.h"
#include "flows.h"
#include "hooks.h"
#include "let.h"
#include "meter.h"
#include "release.h"
#include "storage.h"
#include "succession.h"
#include "tables.h"
#include "team.h"

#include <string.h>

enum { SMALLEST_PAGE = 4096 };

/* The buffers are the caller's, so this is only the state beside them. */
static size_t lay_out_channel(hm_channel *channel, const hm_system *system, uint32_t index,
                              void *memory) {
    const hm_resource_spec *resource = &system->resources[index];
    const hm_channel_spec spec = {.size = (uint32_t)resource->size,
                                  .buffers = resource->buffers,
                                  .slow_readers = hm_slow_readers(system, index)};
    return hm_channel_lay_out(channel, &spec, memory, resource->data);
}

static uint32_t section_count(const hm_task_spec *task) {
    for (uint32_t a = 0; a < task->access_count; a++) {
        if (task->accesses[a].within > 0) {
            return task->access_count;
        }
    }
    return 0;
}

size_t hm_executive_size(const hm_system *system) {
    if (!hm_tables_valid(system)) {
        return 0;
    }
    uint64_t bytes = HM_CACHE_LINE + hm_whole_lines(1, sizeof(hm_executive)) +
                     hm_whole_lines(system->core_count, sizeof(hm_core)) +
                     hm_whole_lines(system->task_count, sizeof(hm_job)) +
                     hm_whole_lines(system->resource_count, sizeof(hm_resource)) +
                     HM_FROM_TRACE(hm_trace_size(system), 0) + HM_FROM_RIG(hm_rig_size(system), 0);
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_task_spec *task = &system->tasks[t];
        bytes += hm_whole_lines(task->access_count, sizeof(hm_handle)) +
                 hm_whole_lines(section_count(task), sizeof(hm_section)) + hm_team_size(task) +
                 hm_succession_size(task) + hm_calls_size(task) + hm_copies_size(system, task);
        for (uint32_t a = 0; a < task->access_count; a++) {
            const uint32_t resource = task->accesses[a].resource;
            bytes += hm_whole_lines(system->resources[resource].protection == HM_QUEUE,
                                    sizeof(hm_queue_end));
            bytes += hm_whole_lines(system->resources[resource].protection == HM_FLOW,
                                    sizeof(hm_flow_end));
        }
    }
    for (uint32_t r = 0; r < system->resource_count; r++) {
        if (system->resources[r].protection == HM_CHANNEL) {
            bytes += lay_out_channel(NULL, system, r, NULL);
        } else if (system->resources[r].protection == HM_FLOW) {
            bytes += hm_whole_lines(system->resources[r].buffers, sizeof(hm_flow_slot)) +
                     hm_whole_lines(hm_flow_pins(system, r), sizeof(hm_flow_pin));
        } else if (system->resources[r].protection == HM_TIMED) {
            bytes += hm_let_size(system, r);
        }
    }
    bytes += system->startup == NULL ? 0 : hm_startup_size(system->startup);
    return bytes == (size_t)bytes ? (size_t)bytes : 0;
}

/* Writes to each page, so that no job meets a page fault. */
static void touch(volatile char *data, size_t bytes) {
    for (size_t at = 0; at < bytes; at += SMALLEST_PAGE) {
        data[at] = data[at];
    }
    if (bytes > 0) {
        data[bytes - 1] = data[bytes - 1];
    }
}

static void lay_out_resource(hm_executive *executive, uint32_t index, char **storage) {
    const hm_system *system = executive->system;
    const hm_resource_spec *spec = &system->resources[index];
    hm_resource *resource = &executive->resources[index];
    if (spec->protection == HM_QUEUE) {
        return;
    }
    touch(spec->data, spec->size * spec->buffers);
    if (spec->protection == HM_CHANNEL) {
        const size_t bytes = lay_out_channel(NULL, system, index, NULL);
        lay_out_channel(&resource->channel, system, index, hm_take_lines(storage, 1, bytes));
    } else if (spec->protection == HM_FLOW) {
        hm_flow *buffers = &resource->flow.buffers;
        buffers->buffers = spec->buffers;
        buffers->slots = hm_take_lines(storage, spec->buffers, sizeof(hm_flow_slot));
        buffers->pins =
            hm_take_lines(storage, (uint32_t)hm_flow_pins(system, index), sizeof(hm_flow_pin));
        resource->flow.writer = hm_writer_of(system, index);
    } else if (spec->protection == HM_TIMED) {
        hm_let_lay_out(executive, index, storage);
    } else if (spec->protection == HM_WORD) {
        uintptr_t initial = 0;
        memcpy(&initial, spec->data, spec->size);
        hm_atomic_write(&resource->word, initial);
    }
}

static void connect(hm_job *job, uint32_t index, char **storage) {
    const hm_access_spec *access = &job->spec->accesses[index];
    const uint32_t protection = job->executive->system->resources[access->resource].protection;
    hm_resource *resource = &job->executive->resources[access->resource];
    hm_handle *handle = &job->handles[index];
    handle->shared = &job->handles[hm_first_alike(job->spec, index)];
    if (handle->shared != handle) {
        return;
    }
    if (protection == HM_MPCP || protection == HM_PLAIN) {
        hm_mpcp_join(&handle->user, &resource->mpcp, &job->actor, job->spec->priority,
                     protection == HM_MPCP ? access->ceiling : 0);
    } else if (protection == HM_INHERIT) {
        job->core->has_inheritance = true;
    } else if (protection == HM_TIMED) {
        hm_let_connect(&handle->timed, job, access);
    } else if (protection == HM_QUEUE) {
        handle->end = hm_take_lines(storage, 1, sizeof(hm_queue_end));
    } else if (protection == HM_FLOW) {
        handle->flow = hm_take_lines(storage, 1, sizeof(hm_flow_end));
        hm_flow_connect(handle->flow, job, access);
    } else if (protection == HM_CHANNEL && access->write) {
        hm_writer_join(&handle->writer, &resource->channel);
    } else if (protection == HM_CHANNEL && access->fast) {
        hm_reader_join_fast(&handle->reader, &resource->channel);
    } else if (protection == HM_CHANNEL) {
        hm_reader_join_slow(&handle->reader, &resource->channel);
    }
}

static void lay_out_task(hm_executive *executive, uint32_t index, char **storage) {
    const hm_task_spec *spec = &executive->system->tasks[index];
    hm_job *job = &executive->tasks[index];
    hm_actor_init(&job->actor, executive->system->realtime ? spec->level : HM_LEVEL_NORMAL);
    job->actor.on_spin = hm_meter_wait;
    job->spec = spec;
    job->executive = executive;
    job->core = &executive->cores[spec->core];
    job->next_on_core = job->core->tasks;
    job->core->tasks = job;
    job->opaque = !executive->system->witness || executive->system->sampling > 0;
    atomic_fetch_add_explicit(&job->core->opaque_tasks, job->opaque, memory_order_relaxed);
    job->record = (hm_event){
        .kind = HM_EVENT_JOB, .task = index, .mode = spec->mode_count > 0, .arrival = spec->offset};
    job->handles = hm_take_lines(storage, spec->access_count, sizeof(hm_handle));
    if (section_count(spec) > 0) {
        job->sections = hm_take_lines(storage, spec->access_count, sizeof(hm_section));
    }
    hm_succession_lay_out(job, storage);
    if (spec->last_part != NULL) {
        executive->tasks[spec->last_part - executive->system->tasks].first_part = job;
    }
    hm_calls_lay_out(job, storage);
    hm_copies_lay_out(job, storage);
    const hm_level lowest = job->core->lowest_handler;
    if (hm_is_handler(spec) && (lowest == HM_LEVEL_NORMAL || spec->level < lowest)) {
        job->core->lowest_handler = spec->level;
    }
    hm_team_lay_out(job, storage);
    for (uint32_t a = 0; a < spec->access_count; a++) {
        connect(job, a, storage);
    }
    if (spec->communication == HM_LET) {
        hm_let_expect(job, hm_is_foreseen(spec) ? spec->offset : HM_NEVER);
    }
}

hm_executive *hm_lay_out(const hm_system *system, void *storage) {
    char *next = (char *)storage + (HM_CACHE_LINE - (uintptr_t)storage % HM_CACHE_LINE);
    hm_executive *executive = hm_take_lines(&next, 1, sizeof(hm_executive));
    executive->system = system;
    executive->cores = hm_take_lines(&next, system->core_count, sizeof(hm_core));
    executive->tasks = hm_take_lines(&next, system->task_count, sizeof(hm_job));
    executive->resources = hm_take_lines(&next, system->resource_count, sizeof(hm_resource));
    atomic_init(&executive->zero, HM_NEVER);
    atomic_init(&executive->end, HM_NEVER);
    for (uint32_t c = 0; c < system->core_count; c++) {
        executive->cores[c].executive = executive;
        executive->cores[c].lowest_handler = HM_LEVEL_NORMAL;
    }
    for (uint32_t r = 0; r < system->resource_count; r++) {
        lay_out_resource(executive, r, &next);
    }
    for (uint32_t t = 0; t < system->task_count; t++) {
        lay_out_task(executive, t, &next);
    }
    HM_ON_TRACE(hm_trace_lay_out(executive, &next));
    HM_ON_RIG(hm_rig_lay_out(executive, &next));
    executive->startup_storage = next;
    return executive;
}
