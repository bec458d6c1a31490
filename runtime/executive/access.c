#include "access.h"

#include "../port/interrupts.h"
#include "../sync/locks/levels.h"
#include "flows.h"
#include "hooks.h"
#include "let.h"
#include "meter.h"
#include "mutexes.h"
#include "nesting.h"
#include "stamp.h"
#include "transfer.h"

#include <assert.h>

static hm_status try_lock(hm_job *job, const hm_access_spec *access, uint32_t protection) {
    hm_resource *resource = &job->executive->resources[access->resource];
    switch (protection) {
    case HM_CEILING:
        return hm_ceiling_lock(&resource->ceiling, &job->actor, access->ceiling);
    case HM_MSRP:
        return hm_msrp_lock(&resource->msrp, &job->actor, access->ceiling);
    case HM_INHERIT:
        return hm_inherit_lock(job, &resource->mutex);
    case HM_PLAIN:
        return hm_plain_lock(job, &job->open_handle->user);
    default:
        return hm_mpcp_lock(&job->open_handle->user);
    }
}

/* If the process has lost its rights, the run stops, and this job ends at normal priority. */
static void lock_resource(hm_job *job, const hm_access_spec *access, uint32_t protection) {
    while (try_lock(job, access, protection) != HM_OK) {
        hm_executive_stop(job->executive);
        job->actor.domain = NULL;
        (void)hm_actor_enforce(&job->actor, HM_LEVEL_NORMAL);
        hm_yield();
    }
}

/* Whether this access holds its lock with the core's interrupts masked. */
static bool masks(const hm_job *job, const hm_access_spec *access, uint32_t protection) {
    return HM_HAS_INTERRUPTS && job->core->lowest_handler != HM_LEVEL_NORMAL &&
           (protection == HM_MSRP ||
            (protection == HM_CEILING && access->ceiling >= job->core->lowest_handler));
}

/* Masking keeps out all else on the core, so it stands in for the level and for a local lock. */
static void mask_and_lock(hm_job *job, hm_resource *resource, uint32_t protection) {
    job->unmasked = hm_board_mask();
    if (protection == HM_MSRP) {
        (void)hm_msrp_lock(&resource->msrp, &job->actor, job->actor.level);
    }
}

static void unlock_and_unmask(hm_job *job, hm_resource *resource, uint32_t protection) {
    if (protection == HM_MSRP) {
        hm_msrp_unlock(&resource->msrp, &job->actor);
    }
    hm_board_unmask(job->unmasked);
}

static void *enter_resource(hm_job *job, const hm_access_spec *access) {
    const hm_resource_spec *spec = &job->executive->system->resources[access->resource];
    hm_resource *resource = &job->executive->resources[access->resource];
    hm_handle *handle = job->open_handle;
    if (masks(job, access, spec->protection)) {
        mask_and_lock(job, resource, spec->protection);
        return spec->data;
    }
    switch (spec->protection) {
    case HM_CEILING:
    case HM_MSRP:
    case HM_MPCP:
    case HM_INHERIT:
    case HM_PLAIN:
        lock_resource(job, access, spec->protection);
        return spec->data;
    case HM_CHANNEL:
        return access->write ? hm_write_begin(&handle->writer)
                             : (void *)hm_read_begin(&handle->reader);
    case HM_FLOW:
        return hm_flow_access_begin(handle->flow);
    case HM_TIMED:
        return hm_let_access_begin(job, &handle->timed);
    case HM_QUEUE:
        return hm_transfer_begin(handle->end, access->write);
    default:
        if (!access->write) {
            handle->word = hm_atomic_read(&resource->word);
        }
        return &handle->word;
    }
}

/*
 * While a job was suspended, another may have started that it must not preempt: one that is
 * non-preemptive, or holds a local lock. So it competes at its own level before it goes on.
 */
static void leave_mpcp(hm_job *job, hm_mpcp_user *user) {
    if (job->waited) {
        user->restore = job->spec->level;
    }
    hm_mpcp_unlock(user);
    hm_actor_raise(&job->actor, job->spec->job_level);
}

static hm_status leave_resource(hm_job *job, const hm_access_spec *access) {
    hm_resource *resource = &job->executive->resources[access->resource];
    hm_handle *handle = job->open_handle;
    const uint32_t protection = job->executive->system->resources[access->resource].protection;
    if (masks(job, access, protection)) {
        unlock_and_unmask(job, resource, protection);
        return HM_OK;
    }
    switch (protection) {
    case HM_CEILING:
        hm_ceiling_unlock(&resource->ceiling, &job->actor);
        break;
    case HM_MSRP:
        hm_msrp_unlock(&resource->msrp, &job->actor);
        break;
    case HM_MPCP:
        leave_mpcp(job, &handle->user);
        break;
    case HM_INHERIT:
        hm_inherit_unlock(job, &resource->mutex);
        break;
    case HM_PLAIN:
        hm_mpcp_unlock(&handle->user);
        break;
    case HM_TIMED:
        return hm_let_access_end(job, &handle->timed);
    case HM_CHANNEL:
        if (!access->write) {
            return hm_read_end(&handle->reader);
        }
        hm_write_end(&handle->writer);
        break;
    case HM_FLOW:
        return hm_flow_access_end(handle->flow);
    case HM_QUEUE:
        return hm_transfer_end(handle->end, access->write);
    default:
        if (access->write) {
            hm_atomic_write(&resource->word, handle->word);
        }
    }
    return HM_OK;
}

static bool traces_accesses(const hm_job *job) {
    return HM_FROM_TRACE(job->executive->system->trace_accesses, false);
}

void *hm_access_open(hm_job *job, uint32_t access) {
    job->open = &job->spec->accesses[access];
    job->open_handle = job->handles[access].shared;
    job->open_number = access;
    job->meter.waiting_since = HM_NEVER;
    void *value = enter_resource(job, job->open);
    job->waited = job->meter.waiting_since != HM_NEVER;
    job->found_nothing = value == NULL;
    if (job->waited) {
        hm_meter_resume(job);
    }
    if (!job->opaque) {
        hm_stamp_core(job, job->open->begin_cost);
    }
    return traces_accesses(job) ? HM_FROM_TRACE(hm_trace_entered(job, value), value) : value;
}

void *hm_access_begin(hm_job *job, uint32_t access) {
    assert(access < job->spec->access_count);
    if (job->open != NULL && job->sections != NULL) {
        hm_nest(job, access);
    }
    assert(job->open == NULL);
    if (job->copies == NULL || job->copies[access].shared == NULL) {
        return hm_access_open(job, access);
    }
    job->open = &job->spec->accesses[access];
    job->open_number = access;
    job->in_copy = true;
    return job->copies[access].shared->value;
}

hm_status hm_access_leave(hm_job *job) {
    const hm_status status = leave_resource(job, job->open);
    if (!job->opaque) {
        hm_stamp_core(job, job->open->end_cost);
    }
    job->open = NULL;
    job->record.overrun_reads += status == HM_OVERRUN;
    return status;
}

static hm_status leave_copy(hm_job *job) {
    hm_copy *copy = job->copies[job->open_number].shared;
    copy->is_written |= job->open->write;
    job->open = NULL;
    job->in_copy = false;
    return copy->is_lost && !copy->is_written ? HM_OVERRUN : HM_OK;
}

static hm_status close_access(hm_job *job) {
    if (traces_accesses(job) && !job->found_nothing) {
        return HM_FROM_TRACE(hm_trace_leave(job), HM_OK);
    }
    return hm_access_leave(job);
}

hm_status hm_access_end(hm_job *job) {
    assert(job->open != NULL);
    if (job->outer == NULL) {
        return job->in_copy ? leave_copy(job) : close_access(job);
    }
    const hm_status status = close_access(job);
    hm_unnest(job);
    return status;
}
