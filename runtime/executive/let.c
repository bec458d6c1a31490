/*
 * Logical execution time.
 *
 * Values carry the instant from which they show, so nothing has to run at an arrival or a deadline.
 * A job with HM_LET works in the buffers themselves: it holds each from its first access to its
 * end. Instants here count from time zero.
 */
#include "let.h"

#include "release.h"
#include "storage.h"
#include "tables.h"

/* Only the first writer's first buffer holds the initial value, so that one shows later. */
enum { NO_VALUE = -2, INITIAL_VALUE = -1 };

uint64_t hm_let_size(const hm_system *system, uint32_t resource) {
    const uint64_t pins = hm_whole_lines(hm_users(system, resource, false), sizeof(hm_timed_pin));
    uint64_t bytes = 0;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_access_spec *write = hm_access_to(&system->tasks[t], resource, true);
        if (write != NULL) {
            bytes += sizeof(hm_timed_writer) + pins +
                     hm_whole_lines(write->buffers, sizeof(hm_timed_slot));
        }
    }
    return bytes;
}

void hm_let_lay_out(hm_executive *executive, uint32_t resource, char **storage) {
    const hm_system *system = executive->system;
    hm_shared_timed *shared = &executive->resources[resource].timed;
    const uint32_t readers = hm_users(system, resource, false);
    char *data = system->resources[resource].data;
    shared->writer_count = hm_users(system, resource, true);
    shared->writers = hm_take_lines(storage, shared->writer_count, sizeof(hm_timed_writer));
    hm_timed_writer *writer = shared->writers;
    for (uint32_t t = 0; t < system->task_count; t++) {
        const hm_access_spec *write = hm_access_to(&system->tasks[t], resource, true);
        if (write == NULL) {
            continue;
        }
        writer->values.slots = hm_take_lines(storage, write->buffers, sizeof(hm_timed_slot));
        writer->values.pins = hm_take_lines(storage, readers, sizeof(hm_timed_pin));
        writer->values.buffers = write->buffers;
        writer->values.pin_count = readers;
        hm_timed_init(&writer->values, writer == shared->writers ? INITIAL_VALUE : NO_VALUE);
        writer->data = data;
        writer->task = &system->tasks[t];
        atomic_init(&writer->due, HM_NEVER);
        data += write->buffers * system->resources[resource].size;
        writer++;
    }
}

static hm_timed_pin *pin_at(const hm_timed_end *end, uint32_t writer) {
    return &end->shared->writers[writer].values.pins[end->number];
}

void hm_let_connect(hm_timed_end *end, hm_job *job, const hm_access_spec *access) {
    hm_shared_timed *shared = &job->executive->resources[access->resource].timed;
    *end = (hm_timed_end){.shared = shared, .number = shared->joined[access->write]++};
    for (uint32_t w = 0; !access->write && w < shared->writer_count; w++) {
        pin_at(end, w)->instants = job->spec->communication == HM_LET ? access->pins : 0;
        pin_at(end, w)->period = job->spec->period;
    }
}

/* NULL unless this access is the first of its kind, and to such a resource. */
static hm_timed_end *timed_end_of(hm_job *job, uint32_t access) {
    hm_handle *handle = &job->handles[access];
    const uint32_t resource = job->spec->accesses[access].resource;
    const bool is_timed = job->executive->system->resources[resource].protection == HM_TIMED;
    return is_timed && handle->shared == handle ? &handle->timed : NULL;
}

void hm_let_expect(hm_job *job, hm_time arrival) {
    for (uint32_t a = 0; a < job->spec->access_count; a++) {
        const hm_timed_end *end = timed_end_of(job, a);
        if (end != NULL && job->spec->accesses[a].write) {
            hm_timed_writer *own = &end->shared->writers[end->number];
            /* Pairs with the acquire in take_value(). */
            atomic_store_explicit(&own->due,
                                  arrival == HM_NEVER ? HM_NEVER
                                                      : arrival + hm_longest_deadline(job->spec),
                                  memory_order_release);
        } else if (end != NULL) {
            for (uint32_t w = 0; w < end->shared->writer_count; w++) {
                hm_timed_expect(pin_at(end, w), arrival);
            }
        }
    }
}

static hm_time since_zero(hm_job *job) {
    return hm_later(0, hm_now() - hm_zero(job->executive));
}

/* Pins a value of each writer, and gives the one that showed last. */
static void *take_value(hm_job *job, hm_timed_end *end, const hm_resource_spec *resource) {
    const bool is_let = job->spec->communication == HM_LET;
    const hm_time instant = is_let ? job->record.arrival : since_zero(job);
    char *value = resource->data;
    hm_time latest = INITIAL_VALUE;
    end->is_stale = false;
    for (uint32_t w = 0; w < end->shared->writer_count; w++) {
        hm_timed_writer *writer = &end->shared->writers[w];
        hm_timed_pin *pin = pin_at(end, w);
        end->is_stale |=
            is_let && atomic_load_explicit(&writer->due, memory_order_acquire) <= instant;
        hm_timed_ask(pin, instant);
        hm_timed_read_begin(&writer->values, pin, is_let ? instant : since_zero(job));
        if (pin->from >= latest) {
            latest = pin->from;
            value = writer->data + pin->buffer * resource->size;
        }
    }
    return value;
}

void *hm_let_access_begin(hm_job *job, hm_timed_end *end) {
    const hm_resource_spec *resource = &job->executive->system->resources[job->open->resource];
    if (end->value == NULL && job->open->write) {
        hm_timed_writer *own = &end->shared->writers[end->number];
        const uint32_t buffer = hm_timed_write_begin(&own->values, since_zero(job));
        end->value = own->data + buffer * resource->size;
    } else if (end->value == NULL) {
        end->value = take_value(job, end, resource);
    }
    return end->value;
}

static void give_up_buffers(hm_timed_end *end, bool write, hm_time shows) {
    if (write) {
        hm_timed_write_end(&end->shared->writers[end->number].values, shows);
    }
    for (uint32_t w = 0; !write && w < end->shared->writer_count; w++) {
        hm_timed_read_end(pin_at(end, w));
    }
    end->value = NULL;
}

hm_status hm_let_access_end(hm_job *job, hm_timed_end *end) {
    const bool write = job->open->write;
    bool is_good = !end->is_stale;
    for (uint32_t w = 0; !write && w < end->shared->writer_count; w++) {
        is_good &= hm_timed_holds(&end->shared->writers[w].values, pin_at(end, w));
    }
    if (job->spec->communication != HM_LET) {
        give_up_buffers(end, write, write ? since_zero(job) : 0);
    }
    return is_good ? HM_OK : HM_OVERRUN;
}

void hm_let_finish(hm_job *job) {
    const hm_time deadline = job->record.arrival + hm_mode_of(job).deadline;
    for (uint32_t a = 0; a < job->spec->access_count; a++) {
        hm_timed_end *end = timed_end_of(job, a);
        if (end != NULL && end->value != NULL) {
            give_up_buffers(end, job->spec->accesses[a].write, deadline);
        }
    }
    hm_let_expect(job, hm_is_foreseen(job->spec) ? hm_next_by_clock(job) : HM_NEVER);
}
