#include "tables.h"

#include "../sync/channel/channel_state.h"
#include "split.h"
#include "team.h"

/* Sums of a few times cannot overflow below this, which is 36 years. */
#define LONGEST (INT64_MAX / 8)

uint32_t hm_first_alike(const hm_task_spec *task, uint32_t access) {
    uint32_t first = 0;
    while (task->accesses[first].write != task->accesses[access].write ||
           task->accesses[first].delay != task->accesses[access].delay ||
           task->accesses[first].resource != task->accesses[access].resource) {
        first++;
    }
    return first;
}

const hm_access_spec *hm_access_to(const hm_task_spec *task, uint32_t resource, bool write) {
    for (uint32_t a = 0; a < task->access_count; a++) {
        if (task->accesses[a].resource == resource && task->accesses[a].write == write) {
            return &task->accesses[a];
        }
    }
    return NULL;
}

uint32_t hm_users(const hm_system *system, uint32_t resource, bool write) {
    uint32_t users = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        users += hm_access_to(&system->tasks[t], resource, write) != NULL;
    }
    return users;
}

uint32_t hm_slow_readers(const hm_system *system, uint32_t resource) {
    uint32_t readers = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_access_spec *read = hm_access_to(&system->tasks[t], resource, false);
        readers += read != NULL && !read->fast;
    }
    return readers;
}

uint64_t hm_flow_pins(const hm_system *system, uint32_t resource) {
    uint64_t pins = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_task_spec *task = &system->tasks[t];
        for (uint32_t a = 0; a < task->access_count; a++) {
            const hm_access_spec *access = &task->accesses[a];
            if (access->resource == resource && !access->write && !access->fast &&
                hm_first_alike(task, a) == a) {
                pins += access->pins;
            }
        }
    }
    return pins;
}

const hm_task_spec *hm_writer_of(const hm_system *system, uint32_t resource) {
    for (uint32_t t = 0; t < system->task_count; t++) {
        if (hm_access_to(&system->tasks[t], resource, true) != NULL) {
            return &system->tasks[t];
        }
    }
    return NULL;
}

static bool is_time(hm_time time) {
    return time >= 0 && time <= LONGEST;
}

/* The highest level is the watchdog's. */
static bool is_level(hm_level level) {
    return level >= 0 && level < hm_levels() - 1;
}

static bool fits_flow(const hm_system *system, const hm_task_spec *task, uint32_t index) {
    const hm_access_spec *access = &task->accesses[index];
    if (system->resources[access->resource].protection != HM_FLOW) {
        return access->delay == 0;
    }
    if (task->event || task->interrupt || task->overrun != HM_CATCH_UP || task->burst > 1 ||
        task->mode_count > 0) {
        return false;
    }
    if (access->write) {
        return access->delay == 0 && access->count <= 1 && hm_first_alike(task, index) == index;
    }
    /* A job cannot wait for its own write. */
    const uint32_t least_delay = hm_writer_of(system, access->resource) == task;
    return access->delay >= least_delay && access->delay <= 1 && (access->fast || access->pins > 0);
}

static bool is_mutex(uint32_t protection) {
    return protection == HM_INHERIT || protection == HM_PLAIN;
}

static bool fits_nest(const hm_system *system, const hm_task_spec *task, uint32_t index) {
    const hm_access_spec *inner = &task->accesses[index];
    if (inner->within == 0 || inner->within > index) {
        return inner->within == 0;
    }
    const hm_access_spec *outer = &task->accesses[inner->within - 1];
    const uint32_t around = system->resources[outer->resource].protection;
    const uint32_t within = system->resources[inner->resource].protection;
    return task->communication == HM_DIRECT && inner->resource != outer->resource &&
           within != HM_MPCP &&
           (is_mutex(around) || ((around == HM_CEILING || around == HM_MSRP) && !is_mutex(within)));
}

static bool fits_let(const hm_system *system, const hm_task_spec *task, uint32_t index) {
    const hm_access_spec *access = &task->accesses[index];
    const uint32_t protection = system->resources[access->resource].protection;
    return task->communication != HM_LET || protection == HM_QUEUE ||
           (protection == HM_TIMED &&
            (access->write || (access->pins > 0 && task->period <= LONGEST / access->pins)));
}

static bool pattern_valid(const hm_task_spec *task) {
    for (uint32_t m = 0; m < task->mode_count; m++) {
        const hm_mode *mode = &task->modes[m];
        if (mode->period <= 0 || !is_time(mode->period) || !is_time(mode->wcet) ||
            !is_time(mode->deadline)) {
            return false;
        }
    }
    const bool may_be_uneven = task->after == NULL && (task->event || !hm_is_handler(task));
    if (task->burst <= 1) {
        return task->mode_count == 0 || may_be_uneven;
    }
    return may_be_uneven && task->mode_count == 0 && task->overrun == HM_CATCH_UP &&
           task->gap >= 0 && task->gap <= LONGEST / task->burst;
}

static bool joins_valid(const hm_system *system, const hm_task_spec *task) {
    for (uint32_t p = 0; p < task->also_after_count; p++) {
        if (task->after == NULL || task->also_after[p] >= system->task_count) {
            return false;
        }
    }
    return hm_split_is_valid(system, task);
}

static bool is_power_of_two(uint32_t number) {
    return number > 0 && (number & (number - 1)) == 0;
}

/* A line of followers must lead back to a task that follows none. */
static bool has_leader(const hm_system *system, const hm_task_spec *task) {
    for (uint32_t steps = 0; task->after != NULL; steps++, task = task->after) {
        if (steps == system->task_count || task->after < system->tasks ||
            task->after >= system->tasks + system->task_count || task->event || task->interrupt ||
            !is_power_of_two(task->backlog)) {
            return false;
        }
    }
    return true;
}

static bool suits_handler(const hm_system *system, const hm_task_spec *task) {
    for (uint32_t a = 0; a < task->access_count; a++) {
        const uint32_t protection = system->resources[task->accesses[a].resource].protection;
        if (protection == HM_MPCP || is_mutex(protection)) {
            return false;
        }
    }
    return task->pool == NULL && task->suspends == 0 && task->job_level == task->level;
}

static bool task_valid(const hm_system *system, const hm_task_spec *task) {
    for (uint32_t a = 0; a < task->access_count; a++) {
        const hm_access_spec *access = &task->accesses[a];
        if (access->resource >= system->resource_count || !is_level(access->ceiling) ||
            !is_time(access->length) || !is_time(access->begin_cost) ||
            !is_time(access->end_cost) || !fits_flow(system, task, a) ||
            !fits_nest(system, task, a) || !fits_let(system, task, a)) {
            return false;
        }
    }
    return task->body != NULL && task->core < system->core_count && is_level(task->level) &&
           is_level(task->job_level) && task->period > 0 && is_time(task->period) &&
           is_time(task->offset) && is_time(task->jitter) && is_time(task->wcet) &&
           is_time(task->deadline) && is_time(task->stretch) && is_time(task->suspends) &&
           (!HM_HAS_TRACE || is_power_of_two(task->trace_events)) && task->overrun <= HM_STOP &&
           task->communication <= HM_LET && pattern_valid(task) && joins_valid(system, task) &&
           has_leader(system, task) && (!task->interrupt || suits_handler(system, task));
}

static bool shares_valid(const hm_system *system, uint32_t resource) {
    const uint32_t readers = hm_users(system, resource, false);
    uint64_t buffers = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_access_spec *write = hm_access_to(&system->tasks[t], resource, true);
        if (write != NULL && write->buffers < readers + 2) {
            return false;
        }
        buffers += write != NULL ? write->buffers : 0;
    }
    return buffers <= system->resources[resource].buffers && buffers <= INT32_MAX;
}

static bool resource_valid(const hm_system *system, uint32_t index) {
    const hm_resource_spec *resource = &system->resources[index];
    if (resource->protection == HM_QUEUE) {
        const hm_queue *queue = resource->data;
        return queue != NULL && queue->spec.size == resource->size;
    }
    if (resource->data == NULL || resource->size == 0 || resource->buffers == 0 ||
        resource->protection > HM_TIMED) {
        return false;
    }
    if (resource->protection == HM_TIMED) {
        return shares_valid(system, index);
    }
    if (resource->protection == HM_FLOW) {
        return hm_users(system, index, true) == 1 &&
               resource->buffers > hm_flow_pins(system, index);
    }
    if (resource->protection == HM_CHANNEL) {
        const uint32_t writers = hm_users(system, index, true);
        return resource->size <= UINT32_MAX && resource->buffers <= HM_MOST_BUFFERS &&
               (writers == 0 ||
                (writers == 1 && resource->buffers >= hm_slow_readers(system, index) + 2));
    }
    return resource->protection != HM_WORD || resource->size <= sizeof(uintptr_t);
}

static bool asks_for_trace(const hm_system *system) {
    return system->witness || system->trace_accesses || system->recorder;
}

bool hm_tables_valid(const hm_system *system) {
    for (uint32_t t = 0; t < system->task_count; t++) {
        if (!task_valid(system, &system->tasks[t]) || !hm_team_valid(system, &system->tasks[t])) {
            return false;
        }
    }
    for (uint32_t r = 0; r < system->resource_count; r++) {
        if (!resource_valid(system, r)) {
            return false;
        }
    }
    const bool has_work =
        system->startup == NULL ? system->task_count > 0 : hm_startup_size(system->startup) > 0;
    return has_work && (HM_HAS_TRACE || !asks_for_trace(system)) && system->watchdog > 0 &&
           is_time(system->watchdog) &&
           (is_time(system->duration) || system->duration == HM_NEVER) &&
           is_time(system->release_latency) && is_time(system->context_switch) &&
           is_time(system->sampling);
}

hm_level hm_level_above_tasks(const hm_system *system) {
    hm_time top = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_task_spec *task = &system->tasks[t];
        top = hm_later(top, hm_later(task->level, task->job_level));
        for (uint32_t a = 0; a < task->access_count; a++) {
            top = hm_later(top, task->accesses[a].ceiling);
        }
    }
    return (hm_level)top + 1;
}
