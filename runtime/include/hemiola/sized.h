/*
 * Queues and channels whose values have a size that the compiler knows.
 *
 * These calls do what those of queue.h and channel.h do, on the same handles, and may be mixed with
 * them. The copy and the usual case are inline. `size` must be the spec's.
 */
#ifndef HEMIOLA_SIZED_H
#define HEMIOLA_SIZED_H

#include <assert.h>
#include <hemiola/channel.h>
#include <hemiola/prefetch.h>
#include <hemiola/queue.h>
#include <string.h>

/** Constant expressions of at least hm_queue_size() and hm_channel_size(). No count may be 0. */
#define HM_QUEUE_BYTES(size, capacity, producers, consumers, batch)                                \
    (384 +                                                                                         \
     ((size_t)(producers) + (consumers)) *                                                         \
         (192 + 8 * ((size_t)(producers) + (consumers)) + 4 * (size_t)(batch)) +                   \
     8 * (size_t)(capacity) +                                                                      \
     ((capacity) + ((size_t)(producers) + (consumers)) * (batch)) * HM_QUEUE_STRIDE(size))
#define HM_CHANNEL_BYTES(size, buffers, slow_readers)                                              \
    (256 + 8 * (size_t)(slow_readers) + (buffers) * (4 + ((size_t)(size) + 79) / 64 * 64))

/** These take the size from the type that `message` or `value` points to. */
#define HM_QUEUE_PUSH(producer, message, deadline)                                                 \
    hm_queue_push_sized(producer, message, sizeof *(message), deadline)
#define HM_QUEUE_POP(consumer, message, deadline)                                                  \
    hm_queue_pop_sized(consumer, message, sizeof *(message), deadline)
#define HM_CHANNEL_WRITE(writer, value) hm_channel_write_sized(writer, value, sizeof *(value))
#define HM_CHANNEL_READ(reader, value) hm_channel_read_sized(reader, value, sizeof *(value))

HM_BEGIN_DECLS

/* From here to hm_queue_push_sized() is for this header and the runtime alone. */

#define HM_QUEUE_STRIDE(size)                                                                      \
    ((size) <= 16 ? 2 * (size_t)(size) + 8 : ((size_t)(size) + 67) / 64 * 64)
/* Beside the buffer's number in a channel's `latest`. */
#define HM_HAS_COPY (UINT32_C(1) << 31U)
#define HM_SECOND_COPY (UINT32_C(1) << 30U)
#define HM_INLINE static inline __attribute__((always_inline))

/* In bytes. A stream of short messages is fetched ahead, and a long value all at once. */
enum {
    HM_LINE = 64,
    HM_SHORT = 256,
    HM_WRITE_AHEAD = 1024,
    HM_READ_AHEAD = 512,
    HM_MOST_FETCHED = 8192
};

/* A further try at a small value's copy costs less than a pin. */
enum { HM_SMALL_TRIES = 2 };

/** Looks at a plain queue's next stamp for a moment, unless that is unwise. True if it came. */
bool hm_queue_poll(hm_participant *self);

/** Commits one message. */
hm_status hm_queue_commit_one(hm_producer *producer, hm_time deadline);

/** Takes one message, and gives it. NULL at the deadline. */
const void *hm_queue_take_one(hm_consumer *consumer, hm_time deadline);

/** Wakes those who sleep at the other end. */
void hm_queue_wake(hm_participant *self);

/** hm_write_end() for a small value, which it also leaves in the channel's first line. */
void hm_write_end_small(hm_writer *writer);

/* In a plain queue, where a buffer's stamp lies. */
HM_INLINE size_t hm_stamp_offset(size_t size) {
    return (size + sizeof(uint32_t) - 1) & ~(sizeof(uint32_t) - 1);
}

HM_INLINE HM_ATOMIC(uint32_t) * hm_stamp_of(char *buffer, size_t size) {
    return (HM_ATOMIC(uint32_t) *)(void *)(buffer + hm_stamp_offset(size));
}

HM_INLINE void hm_queue_step(hm_participant *self) {
    self->streak++;
    atomic_signal_fence(HM_STD(memory_order_seq_cst));
    if (atomic_load_explicit(self->bell, HM_STD(memory_order_relaxed)) % 2 != 0) {
        hm_queue_wake(self);
    }
}

/* Stores alone would ask for the lines one after another. */
HM_INLINE void hm_claim_lines(const char *start, size_t size) {
    for (size_t at = 0; at < size && at < HM_MOST_FETCHED; at += HM_LINE) {
        hm_prefetch_to_write(start + at);
    }
}

HM_INLINE void hm_fetch_lines(const char *start, size_t size) {
    for (size_t at = 0; at < size && at < HM_MOST_FETCHED; at += HM_LINE) {
        hm_prefetch_to_read(start + at);
    }
}

/* The producer's next buffer, to be filled at once. */
HM_INLINE char *hm_queue_open_next(hm_participant *self, size_t size) {
    char *buffer = self->next;
    if (size > HM_LINE - sizeof(uint32_t)) {
        /* A polling consumer has the stamp's line too. */
        hm_prefetch_to_write(buffer + size);
    }
    if (size <= HM_SHORT && self->stop - buffer > HM_WRITE_AHEAD) {
        hm_claim_lines(buffer + HM_WRITE_AHEAD, size);
    }
    return buffer;
}

HM_INLINE hm_status hm_queue_commit_next(hm_producer *producer, size_t size, hm_time deadline) {
    hm_participant *self = &producer->self;
    char *buffer = self->next;
    if (__builtin_expect(buffer == self->stop, 0)) {
        return hm_queue_commit_one(producer, deadline);
    }
    const uint32_t stamp = self->stamp;
    self->next = buffer + self->queue.stride;
    self->position++;
    /* Pairs with the acquires in hm_queue_has_next() and hm_is_committed(). */
    atomic_store_explicit(hm_stamp_of(buffer, size), stamp, HM_STD(memory_order_release));
    hm_queue_step(self);
    if (size > HM_SHORT) {
        /* Not the first line and the last, which a waiting consumer would take back. */
        hm_claim_lines(self->next + HM_LINE, size - 2 * (size_t)HM_LINE);
    }
    return HM_OK;
}

HM_INLINE bool hm_queue_has_next(const hm_participant *self, size_t size) {
    /* Pairs with the releases in hm_queue_commit_next() and hm_plain_commit(). */
    return atomic_load_explicit(hm_stamp_of(self->next, size), HM_STD(memory_order_acquire)) ==
           self->stamp;
}

HM_INLINE const void *hm_queue_take_next(hm_consumer *consumer, size_t size, hm_time deadline) {
    hm_participant *self = &consumer->self;
    char *buffer = self->next;
    const ptrdiff_t run = self->stop - buffer;
    if (__builtin_expect(run == 0 || !hm_queue_has_next(self, size), 0) &&
        (run == 0 || deadline == HM_TRY || !hm_queue_poll(self))) {
        return hm_queue_take_one(consumer, deadline);
    }
    if (size > HM_SHORT) {
        hm_fetch_lines(buffer, size);
    } else if (run > HM_READ_AHEAD && self->streak > 2) {
        hm_fetch_lines(buffer + HM_READ_AHEAD, size);
    }
    const uintptr_t position = self->position;
    hm_queue_cursor *cursor = self->cursor;
    self->next = buffer + self->queue.stride;
    self->position = position + 1;
    self->held = 1;
    /* This releases the last message, and so must not come before the caller is done with it. */
    atomic_signal_fence(HM_STD(memory_order_seq_cst));
    cursor->held = position;
    /* Pairs with the acquire in hm_plain_taken(). */
    atomic_store_explicit(&cursor->taken, position + 1, HM_STD(memory_order_release));
    hm_queue_step(self);
    return buffer;
}

/* Where the copy of a small value starts among the line's words. */
HM_INLINE size_t hm_copy_at(uint32_t latest) {
    return (latest & HM_SECOND_COPY) != 0 ? HM_SMALL_VALUE / 2 / sizeof(uintptr_t) : 0;
}

/* One try. False if the latest value has no copy, or a write began meanwhile. */
HM_INLINE bool hm_read_small(hm_channel_line *line, void *value, size_t size) {
    uintptr_t words[HM_SMALL_VALUE / sizeof(uintptr_t)];
    /* These two pair with the releases in hm_write_end_small() and hm_channel_publish(). */
    const uintptr_t copies = atomic_load_explicit(&line->copies, HM_STD(memory_order_acquire));
    const uint32_t latest = atomic_load_explicit(&line->latest, HM_STD(memory_order_acquire));
    if ((latest & HM_HAS_COPY) == 0) {
        return false;
    }
    const size_t first = size <= HM_SMALL_VALUE / 2 ? hm_copy_at(latest) : 0;
    for (size_t i = 0; i * sizeof(uintptr_t) < size; i++) {
        /* Pairs with the release there too: whoever saw a new word sees the new count. */
        words[i] = atomic_load_explicit(&line->words[first + i], HM_STD(memory_order_acquire));
    }
    if (atomic_load_explicit(&line->copies, HM_STD(memory_order_relaxed)) != copies) {
        return false;
    }
    memcpy(value, words, size);
    return true;
}

/** As hm_queue_push(). */
HM_INLINE hm_status hm_queue_push_sized(hm_producer *producer, const void *message, size_t size,
                                        hm_time deadline) {
    assert(producer->self.slot != NULL && size == producer->self.queue.spec.size);
    memcpy(hm_queue_open_next(&producer->self, size), message, size);
    return hm_queue_commit_next(producer, size, deadline);
}

/** As hm_queue_pop(). */
HM_INLINE hm_status hm_queue_pop_sized(hm_consumer *consumer, void *message, size_t size,
                                       hm_time deadline) {
    assert(consumer->self.slot != NULL && size == consumer->self.queue.spec.size);
    const void *oldest = hm_queue_take_next(consumer, size, deadline);
    if (oldest == NULL) {
        return HM_EMPTY;
    }
    memcpy(message, oldest, size);
    return HM_OK;
}

/** As hm_channel_write(). */
HM_INLINE void hm_channel_write_sized(hm_writer *writer, const void *value, size_t size) {
    assert(size == writer->channel->spec.size);
    char *buffer = (char *)hm_write_begin(writer);
    if (size <= HM_SMALL_VALUE) {
        memcpy(buffer, value, size);
        hm_write_end_small(writer);
        return;
    }
    hm_claim_lines(buffer, size);
    memcpy(buffer, value, size);
    hm_write_end(writer);
}

/** As hm_channel_read(). */
HM_INLINE hm_status hm_channel_read_sized(hm_reader *reader, void *value, size_t size) {
    assert(size == reader->channel->spec.size);
    for (int tries = 0; size <= HM_SMALL_VALUE && tries < HM_SMALL_TRIES; tries++) {
        if (hm_read_small(reader->channel->line, value, size)) {
            return HM_OK;
        }
    }
    memcpy(value, hm_read_begin(reader), size);
    return hm_read_end(reader);
}

HM_END_DECLS

#endif
