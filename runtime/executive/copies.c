#include "copies.h"

#include "access.h"
#include "hooks.h"
#include "stamp.h"
#include "storage.h"

/* Even from memory, this many take far less than a gap that would count as stolen time. */
enum { BYTES_FOR_EACH_STAMP = 1024 };

static const hm_resource_spec *copied_by(const hm_system *system, const hm_task_spec *task,
                                         uint32_t access) {
    const hm_resource_spec *resource = &system->resources[task->accesses[access].resource];
    const bool is_direct = resource->protection == HM_QUEUE || resource->protection == HM_FLOW;
    return task->communication == HM_IMPLICIT && !is_direct ? resource : NULL;
}

static uint32_t first_to_same(const hm_task_spec *task, uint32_t access) {
    uint32_t first = 0;
    while (task->accesses[first].resource != task->accesses[access].resource) {
        first++;
    }
    return first;
}

/* A word's accesses give a whole word. */
static size_t copy_size(const hm_resource_spec *resource) {
    return resource->protection == HM_WORD ? sizeof(uintptr_t) : resource->size;
}

/* Packs the task's copies from `values` on, unless `copies` is NULL, and gives their length. */
static uint64_t pack(const hm_system *system, const hm_task_spec *task, hm_copy *copies,
                     char *values) {
    uint64_t end = 0;
    for (uint32_t a = 0; a < task->access_count; a++) {
        const hm_resource_spec *resource = copied_by(system, task, a);
        const uint32_t first = resource != NULL ? first_to_same(task, a) : a;
        if (resource != NULL && first == a) {
            /* A type's alignment divides its size. */
            const size_t size = copy_size(resource);
            const size_t divisors = size | HM_CACHE_LINE;
            const size_t alignment = divisors & (0 - divisors);
            const uint64_t start = (end + alignment - 1) / alignment * alignment;
            end = start + size;
            if (copies != NULL) {
                copies[a].value = values + start;
            }
        }
        if (resource != NULL && copies != NULL) {
            copies[a].shared = &copies[first];
        }
    }
    return end;
}

uint64_t hm_copies_size(const hm_system *system, const hm_task_spec *task) {
    return task->communication != HM_IMPLICIT
               ? 0
               : hm_whole_lines(task->access_count, sizeof(hm_copy)) +
                     hm_whole_lines(pack(system, task, NULL, NULL), 1);
}

void hm_copies_lay_out(hm_job *job, char **storage) {
    const hm_system *system = job->executive->system;
    if (job->spec->communication == HM_IMPLICIT) {
        job->copies = hm_take_lines(storage, job->spec->access_count, sizeof(hm_copy));
        (void)hm_take_lines(storage, 1, (size_t)pack(system, job->spec, job->copies, *storage));
    }
}

uint64_t hm_copied_bytes(const hm_system *system, const hm_task_spec *task) {
    uint64_t bytes = 0;
    for (uint32_t a = 0; a < task->access_count; a++) {
        const hm_resource_spec *resource = copied_by(system, task, a);
        bytes += resource != NULL && first_to_same(task, a) == a ? resource->size : 0;
    }
    return bytes;
}

/* One section, in which the value goes from the resource to the copy, or back. */
static hm_status carry(hm_job *job, uint32_t access) {
    const hm_access_spec *spec = &job->spec->accesses[access];
    char *own = job->copies[access].shared->value;
    char *shared = hm_access_open(job, access);
    const hm_time begun = job->record.execution;
    size_t left = copy_size(&job->executive->system->resources[spec->resource]);
    while (left > 0) {
        const size_t step =
            job->opaque || left < BYTES_FOR_EACH_STAMP ? left : BYTES_FOR_EACH_STAMP;
        memcpy(spec->write ? shared : own, spec->write ? own : shared, step);
        own += step;
        shared += step;
        left -= step;
        if (!job->opaque) {
            hm_stamp_work(job);
        }
    }
    HM_ON_RIG(hm_rig_prolong(job, begun + spec->length));
    return hm_access_end(job);
}

/* NULL unless this access is the first of its kind, goes this way, and has a copy. */
static hm_copy *copy_for(hm_job *job, uint32_t access, bool write) {
    const bool is_first = job->handles[access].shared == &job->handles[access];
    return is_first && job->spec->accesses[access].write == write ? job->copies[access].shared
                                                                  : NULL;
}

void hm_copy_in(hm_job *job) {
    for (uint32_t a = 0; a < job->spec->access_count; a++) {
        hm_copy *copy = copy_for(job, a, false);
        if (copy != NULL) {
            copy->is_lost = carry(job, a) != HM_OK;
        }
    }
}

void hm_copy_out(hm_job *job) {
    for (uint32_t a = 0; a < job->spec->access_count; a++) {
        hm_copy *copy = copy_for(job, a, true);
        if (copy != NULL && copy->is_written) {
            (void)carry(job, a);
            copy->is_written = false;
        }
    }
}
