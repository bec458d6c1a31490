#include "transfer.h"

static bool is_end(const hm_job *job, uint32_t access) {
    const hm_resource_spec *resources = job->executive->system->resources;
    return resources[job->spec->accesses[access].resource].protection == HM_QUEUE &&
           job->handles[access].shared == &job->handles[access];
}

static hm_status join_end(hm_job *job, uint32_t index) {
    const hm_access_spec *access = &job->spec->accesses[index];
    const hm_queue *queue = job->executive->system->resources[access->resource].data;
    hm_queue_end *end = job->handles[index].end;
    const uint32_t policy = queue->spec.overwrite ? HM_DROP_OLDEST : HM_DROP_NEWEST;
    const hm_status status = access->write
                                 ? hm_producer_join(&end->producer, queue, policy | HM_QUIET)
                                 : hm_consumer_join(&end->consumer, queue, HM_QUIET);
    end->joined = status == HM_OK;
    return status;
}

static hm_status leave_end(hm_job *job, uint32_t index) {
    hm_queue_end *end = job->handles[index].end;
    if (end->joined && job->spec->accesses[index].write) {
        hm_producer_leave(&end->producer);
    } else if (end->joined) {
        hm_consumer_leave(&end->consumer);
    }
    return HM_OK;
}

static hm_status for_each_end(hm_executive *executive, hm_status (*act)(hm_job *, uint32_t)) {
    hm_status status = HM_OK;
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        hm_job *job = &executive->tasks[t];
        for (uint32_t a = 0; a < job->spec->access_count && status == HM_OK; a++) {
            status = is_end(job, a) ? act(job, a) : HM_OK;
        }
    }
    return status;
}

hm_status hm_join_queues(hm_executive *executive) {
    return for_each_end(executive, join_end);
}

void hm_leave_queues(hm_executive *executive) {
    for_each_end(executive, leave_end);
}

void *hm_transfer_begin(hm_queue_end *end, bool send) {
    if (send) {
        return hm_queue_reserve(&end->producer, 0);
    }
    const bool got = hm_queue_take(&end->consumer, 1, HM_TRY) > 0;
    return got ? (void *)hm_queue_message(&end->consumer, 0) : NULL;
}

hm_status hm_transfer_end(hm_queue_end *end, bool send) {
    if (send) {
        return hm_queue_commit(&end->producer, 1, HM_TRY) == 1 ? HM_OK : HM_FULL;
    }
    hm_queue_release(&end->consumer);
    return HM_OK;
}
