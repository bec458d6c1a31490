/* Moving messages, through whichever of the two algorithms the queue has. */
#include "../cache_line.h"
#include "queue_plain.h"
#include "queue_swap.h"
#include "queue_wait.h"

#include <assert.h>
#include <string.h>

/* Keeps the general case from costing the common one a stack frame. */
#define OUT_OF_LINE __attribute__((noinline))

enum { CHUNK = 16, HALF_CHUNK = 8, MOST_CHUNKED = 256, NEARLY_FULL = 16 };
/* How many buffers ahead a stream is fetched. */
enum { READ_AHEAD = 8, WRITE_AHEAD = 16 };

static inline bool is_chunked(const hm_queue *queue) {
    return queue->spec.size >= HALF_CHUNK && queue->spec.size <= MOST_CHUNKED;
}

/* For so few bytes, a call of memcpy() costs as much as the copy. */
static inline void copy_chunks(char *to, const char *from, size_t size) {
    if (size < CHUNK) {
        memcpy(to, from, HALF_CHUNK);
        memcpy(to + size - HALF_CHUNK, from + size - HALF_CHUNK, HALF_CHUNK);
        return;
    }
    for (size_t at = 0; at < size - CHUNK; at += CHUNK) {
        memcpy(to + at, from + at, CHUNK);
        /* Or the compiler would make such a call of this loop. */
        atomic_signal_fence(memory_order_seq_cst);
    }
    memcpy(to + size - CHUNK, from + size - CHUNK, CHUNK);
}

/* Whether a plain queue's ring goes on for a line beyond the buffer that is so far ahead. */
static inline bool has_ahead(const hm_participant *self, uintptr_t buffers) {
    return (self->position & self->queue.index_mask) + buffers + HM_CACHE_LINE / HALF_CHUNK <
           self->queue.length;
}

static inline void note_progress(hm_participant *self, uint32_t count, hm_bell *others) {
    self->streak += count;
    if (count > 0 && (self->options & HM_QUIET) == 0) {
        hm_bell_ring(&self->queue, others);
    }
}

static inline char *reserved(const hm_participant *self, uint32_t index) {
    const hm_queue *queue = &self->queue;
    return hm_is_plain(queue) ? hm_buffer_at(queue, hm_advance(queue, self->position, index))
                              : hm_swap_buffer(self, index);
}

static inline uint32_t try_commit(hm_participant *self, uint32_t count) {
    const bool plain = hm_is_plain(&self->queue);
    uint32_t done = 0;
    while (done < count && (plain ? hm_plain_commit(self) : hm_swap_commit(self, false))) {
        done++;
    }
    note_progress(self, done, &self->queue.header->messages);
    return done;
}

/* Deals with `count` messages that found the queue full, and says how many went in. */
static uint32_t commit_when_full(hm_participant *self, uint32_t count, hm_time deadline) {
    uint32_t done = 0;
    for (uint32_t more = deadline != HM_TRY; more > 0 && done < count; done += more) {
        more = hm_queue_await(self, try_commit, count - done, deadline);
    }
    if ((self->options & HM_DROP_OLDEST) != 0) {
        for (uint32_t i = done; i < count; i++) {
            hm_swap_commit(self, true);
        }
        note_progress(self, count - done, &self->queue.header->messages);
        return count;
    }
    if ((self->options & HM_DROP_NEWEST) != 0) {
        _Atomic(uintptr_t) *dropped = &self->slot->dropped;
        const uintptr_t before = atomic_load_explicit(dropped, memory_order_relaxed);
        atomic_store_explicit(dropped, before + count - done, memory_order_relaxed);
    }
    return done;
}

static inline uint32_t commit(hm_participant *self, uint32_t count, hm_time deadline) {
    /* Close behind the consumer, a producer would have to look at it for every few messages. */
    if (hm_is_plain(&self->queue) && self->position == self->limit && deadline != HM_TRY &&
        hm_plain_room(self) < self->queue.spec.capacity / NEARLY_FULL) {
        hm_queue_stand_back(self, deadline);
    }
    const uint32_t done = try_commit(self, count);
    return done == count ? done : done + commit_when_full(self, count - done, deadline);
}

void *hm_queue_reserve(hm_producer *producer, uint32_t index) {
    assert(producer->self.slot != NULL && index < producer->self.queue.spec.batch);
    return reserved(&producer->self, index);
}

uint32_t hm_queue_commit(hm_producer *producer, uint32_t count, hm_time deadline) {
    assert(producer->self.slot != NULL && count <= producer->self.queue.spec.batch);
    return commit(&producer->self, count, deadline);
}

OUT_OF_LINE static hm_status push(hm_participant *self, const void *message, hm_time deadline) {
    memcpy(reserved(self, 0), message, self->queue.spec.size);
    return commit(self, 1, deadline) == 1 ? HM_OK : HM_FULL;
}

hm_status hm_queue_push(hm_producer *producer, const void *message, hm_time deadline) {
    hm_participant *self = &producer->self;
    const hm_queue *queue = &self->queue;
    assert(self->slot != NULL);
    if (!hm_is_plain(queue) || !is_chunked(queue) || self->position == self->limit) {
        return push(self, message, deadline);
    }
    /* A polling consumer has both ends of the buffer. Stores alone would fetch them in turn. */
    char *buffer = hm_buffer_at(queue, self->position);
    hm_prefetch_to_write(buffer + queue->spec.size);
    hm_prefetch_to_write(buffer);
    if (has_ahead(self, WRITE_AHEAD)) {
        hm_prefetch_to_write(buffer + WRITE_AHEAD * queue->stride);
        hm_prefetch_to_write(buffer + WRITE_AHEAD * queue->stride + HM_CACHE_LINE);
    }
    copy_chunks(buffer, message, queue->spec.size);
    note_progress(self, hm_plain_commit(self), &queue->header->messages);
    return HM_OK;
}

static inline void release(hm_participant *self) {
    assert(self->slot != NULL);
    if (self->held == 0) {
        return;
    }
    /* The journal must not say so before the caller has finished with the messages. */
    atomic_signal_fence(memory_order_seq_cst);
    if (hm_is_plain(&self->queue)) {
        hm_plain_release(self);
    } else {
        hm_swap_release(self);
    }
    atomic_signal_fence(memory_order_seq_cst);
    self->held = 0;
}

static inline uint32_t try_take(hm_participant *self, uint32_t most) {
    self->held = hm_is_plain(&self->queue) ? hm_plain_take(self, most) : hm_swap_take(self, most);
    note_progress(self, self->held, &self->queue.header->room);
    return self->held;
}

static inline uint32_t take(hm_participant *self, uint32_t most, hm_time deadline) {
    release(self);
    const uint32_t count = try_take(self, most);
    return count > 0 || deadline == HM_TRY ? count : hm_queue_await(self, try_take, most, deadline);
}

static inline const char *held(const hm_participant *self, uint32_t index) {
    const hm_queue *queue = &self->queue;
    return hm_is_plain(queue) ? hm_buffer_at(queue, hm_advance(queue, self->batch_start, index))
                              : hm_swap_buffer(self, index);
}

uint32_t hm_queue_take(hm_consumer *consumer, uint32_t most, hm_time deadline) {
    assert(most > 0 && most <= consumer->self.queue.spec.batch);
    return take(&consumer->self, most, deadline);
}

const void *hm_queue_message(const hm_consumer *consumer, uint32_t index) {
    assert(index < consumer->self.held);
    return held(&consumer->self, index);
}

OUT_OF_LINE static hm_status pop(hm_participant *self, void *message, hm_time deadline) {
    if (take(self, 1, deadline) == 0) {
        return HM_EMPTY;
    }
    if (is_chunked(&self->queue)) {
        copy_chunks(message, held(self, 0), self->queue.spec.size);
    } else {
        memcpy(message, held(self, 0), self->queue.spec.size);
    }
    return HM_OK;
}

hm_status hm_queue_pop(hm_consumer *consumer, void *message, hm_time deadline) {
    hm_participant *self = &consumer->self;
    const hm_queue *queue = &self->queue;
    if (!hm_is_plain(queue) || !is_chunked(queue)) {
        return pop(self, message, deadline);
    }
    const char *buffer = hm_buffer_at(queue, self->position);
    if (self->streak > 2 && has_ahead(self, READ_AHEAD)) {
        hm_prefetch_to_read(buffer + READ_AHEAD * queue->stride);
        hm_prefetch_to_read(buffer + READ_AHEAD * queue->stride + HM_CACHE_LINE);
    }
    release(self);
    self->held = hm_plain_take(self, 1);
    if (self->held == 0) {
        return pop(self, message, deadline);
    }
    copy_chunks(message, buffer, queue->spec.size);
    note_progress(self, 1, &queue->header->room);
    return HM_OK;
}

bool hm_queue_redelivered(const hm_consumer *consumer) {
    return consumer->self.redelivered;
}

void hm_queue_release(hm_consumer *consumer) {
    release(&consumer->self);
}
