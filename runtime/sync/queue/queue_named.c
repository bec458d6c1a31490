/* Queues in shared memory. A program that has none links nothing of the port's regions. */
#include "../named.h"
#include "queue_state.h"

static bool is_same(const hm_queue_spec *first, const hm_queue_spec *second) {
    return first->size == second->size && first->capacity == second->capacity &&
           first->producers == second->producers && first->consumers == second->consumers &&
           first->batch == second->batch && first->overwrite == second->overwrite &&
           first->poll == second->poll;
}

static void format_queue(void *memory, const void *spec) {
    hm_queue queue;
    hm_queue_lay_out(&queue, spec, memory);
    hm_queue_format(&queue);
}

static bool holds_queue(const hm_region *region, const hm_queue_spec *wanted) {
    const hm_queue_header *header = region->memory;
    hm_queue found;
    return region->bytes >= sizeof *header && header->magic == HM_QUEUE_MAGIC &&
           header->version == HM_QUEUE_VERSION && header->word_bytes == sizeof(uintptr_t) &&
           hm_queue_lay_out(&found, &header->spec, NULL) == region->bytes &&
           (wanted == NULL || is_same(wanted, &found.spec));
}

static hm_status attach_queue(hm_queue *queue, const hm_region *region) {
    hm_queue_header *header = region->memory;
    hm_queue_lay_out(queue, &header->spec, header);
    queue->region = *region;
    queue->is_marked = hm_region_is_marked;
    return hm_take_mark(&queue->region, &header->marks, HM_FIRST_MARK, &queue->mark);
}

hm_status hm_queue_open(hm_queue *queue, const char *name, const hm_queue_spec *spec) {
    hm_queue wanted;
    const size_t bytes = spec == NULL ? 0 : hm_queue_lay_out(&wanted, spec, NULL);
    if (spec != NULL && bytes == 0) {
        return HM_INVALID;
    }
    hm_region region;
    hm_status status = hm_find_or_create(&region, name, bytes, format_queue, spec);
    if (status != HM_OK) {
        return status;
    }
    status = holds_queue(&region, spec == NULL ? NULL : &wanted.spec) ? attach_queue(queue, &region)
                                                                      : HM_MISMATCH;
    if (status != HM_OK) {
        hm_region_detach(&region);
    }
    return status;
}

void hm_queue_close(hm_queue *queue) {
    if (queue->is_marked != NULL) {
        hm_region_detach(&queue->region);
    }
    *queue = (hm_queue){0};
}

hm_status hm_queue_remove(const char *name) {
    return hm_region_remove(name);
}
