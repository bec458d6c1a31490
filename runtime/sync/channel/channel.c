/*
 * Slow readers follow Chen and Burns's protocol. Each side stores to `latest` or to a pin and then
 * loads the other, with a fence between, so at least one of them sees the other.
 * Fast readers check the buffer's version, as in a sequence lock, but never retry.
 */
#include "channel_state.h"

static void *value_at(const hm_channel *channel, uint32_t buffer) {
    return channel->values + buffer * channel->value_stride;
}

/* Odd while the buffer is being written. */
static _Atomic(uint32_t) *version_at(const hm_channel *channel, uint32_t buffer) {
    return (void *)(channel->versions + buffer * channel->version_stride);
}

void *hm_write_begin(hm_writer *writer) {
    const hm_channel *channel = writer->channel;
    const uint32_t write = ++writer->writes;
    for (uint32_t i = 0; i < channel->spec.slow_readers; i++) {
        /* Pairs with the release in choose(): the reader has done with its earlier buffers. */
        const uint32_t pinned = atomic_load_explicit(&channel->pins[i], memory_order_acquire);
        if (pinned != HM_CHOOSING) {
            channel->pinned_at[pinned] = write;
        }
    }
    /* Going round in order gives a fast reader the longest time. The pins cannot cover all the
     * other buffers, so this stops short of the latest. */
    uint32_t buffer = writer->buffer;
    do {
        buffer = buffer + 1 == channel->spec.buffers ? 0 : buffer + 1;
    } while (channel->pinned_at[buffer] == write);
    /* Kept recent, so that it cannot match again when the count wraps. */
    channel->pinned_at[buffer] = write;
    writer->buffer = buffer;
    _Atomic(uint32_t) *version = version_at(channel, buffer);
    /* It is odd already if an earlier writer abandoned the buffer. */
    atomic_store_explicit(version, atomic_load_explicit(version, memory_order_relaxed) | 1U,
                          memory_order_relaxed);
    /* Pairs with the fence in hm_read_end(). */
    atomic_thread_fence(memory_order_release);
    return value_at(channel, buffer);
}

void hm_settle_pins(const hm_writer *writer) {
    const hm_channel *channel = writer->channel;
    atomic_thread_fence(memory_order_seq_cst);
    for (uint32_t i = 0; i < channel->spec.slow_readers; i++) {
        uint32_t found = atomic_load_explicit(&channel->pins[i], memory_order_relaxed);
        if (found == HM_CHOOSING) {
            /* Unchecked: the fence implies this release, but the thread sanitizer needs it. */
            atomic_compare_exchange_strong_explicit(&channel->pins[i], &found, writer->buffer,
                                                    memory_order_release, memory_order_relaxed);
        }
    }
}

void hm_write_end(hm_writer *writer) {
    const hm_channel *channel = writer->channel;
    _Atomic(uint32_t) *version = version_at(channel, writer->buffer);
    const uint32_t even = atomic_load_explicit(version, memory_order_relaxed) + 1;
    /* These two pair with the acquires in hm_read_begin(). */
    atomic_store_explicit(version, even, memory_order_release);
    atomic_store_explicit(channel->latest, writer->buffer, memory_order_release);
    if (channel->spec.slow_readers > 0) {
        hm_settle_pins(writer);
    }
}

static uint32_t latest_of(const hm_channel *channel) {
    return atomic_load_explicit(channel->latest, memory_order_acquire);
}

/* Pins the latest buffer, or one that the writer gives it meanwhile. */
static uint32_t choose(hm_reader *reader) {
    /* Pairs with the acquire in hm_write_begin(). */
    atomic_store_explicit(reader->pin, HM_CHOOSING, memory_order_release);
    atomic_thread_fence(memory_order_seq_cst);
    const uint32_t latest = latest_of(reader->channel);
    uint32_t found = HM_CHOOSING;
    /* Pairs with the release in hm_settle_pins(). */
    const bool own_choice = atomic_compare_exchange_strong_explicit(
        reader->pin, &found, latest, memory_order_acquire, memory_order_acquire);
    return own_choice ? latest : found;
}

const void *hm_read_begin(hm_reader *reader) {
    const hm_channel *channel = reader->channel;
    const uint32_t latest = latest_of(channel);
    if (reader->pin == NULL) {
        reader->buffer = latest;
        reader->version = atomic_load_explicit(version_at(channel, latest), memory_order_acquire);
    } else if (latest != reader->buffer) {
        /* Otherwise it has the latest value already, since nobody writes to a pinned buffer. */
        reader->buffer = choose(reader);
    }
    return value_at(channel, reader->buffer);
}

hm_status hm_read_end(hm_reader *reader) {
    if (reader->pin != NULL) {
        return HM_OK;
    }
    /* Pairs with the fence in hm_write_begin(): whoever saw new data sees the new version. */
    atomic_thread_fence(memory_order_acquire);
    const uint32_t version =
        atomic_load_explicit(version_at(reader->channel, reader->buffer), memory_order_relaxed);
    return version == reader->version && version % 2 == 0 ? HM_OK : HM_OVERRUN;
}
