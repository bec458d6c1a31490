/*
 * A queue's shared state: a header, a slot for each participant, cells, and buffers.
 * A change to its meaning or layout needs a new HM_QUEUE_VERSION.
 *
 * A position is one word. Its low bits are an index, and its high bits a turn: even while that
 * place waits for a producer, and odd while it waits for a consumer. Turns are only compared for
 * equality, so they may wrap.
 */
#ifndef HEMIOLA_SYNC_QUEUE_STATE_H
#define HEMIOLA_SYNC_QUEUE_STATE_H

#include <hemiola/queue.h>

#define HM_QUEUE_MAGIC UINT32_C(0x51554D48)
#define HM_QUEUE_VERSION 1
/* Two cache lines, since processors fetch them in pairs. */
#define HM_QUEUE_ALIGNMENT 128

/* A slot's owner is one of these, or the mark of an attachment. */
enum { HM_SLOT_FREE, HM_SLOT_ABANDONED, HM_FIRST_MARK };

/* Where one side of the queue sleeps. */
typedef struct hm_bell {
    /* Odd while somebody may be asleep. */
    _Atomic(uint32_t) state;
    /* Whether the other side has ever had a participant that does not ring. */
    _Atomic(uint32_t) unreliable;
} hm_bell;

typedef struct hm_queue_header {
    /* These three stay first in every version. */
    uint32_t magic;
    uint32_t version;
    uint32_t word_bytes;
    _Atomic(uint32_t) marks;
    hm_queue_spec spec;
    hm_bell room;
    hm_bell messages;
    /* Changes when a consumer's slot is abandoned. */
    _Atomic(uint32_t) recoveries;
} hm_queue_header;

/*
 * Producers' slots come first. The volatile fields are the owner's journal: they are written in
 * program order, so that the next owner can make sense of them wherever this one was killed.
 */
typedef struct hm_slot {
    _Atomic(uint32_t) owner;
    _Atomic(uintptr_t) dropped;
    hm_queue_cursor cursor;
    /* The swap in progress: where, and what the slot is to record if it lands. */
    volatile uintptr_t swap_at;
    volatile uintptr_t swap_dropped;
    volatile uint32_t swap_hand;
    volatile uint32_t swap_buffer;
    /* For each slot, the last of its swaps that this one has seen. The hands follow. */
    _Atomic(uintptr_t) seen[];
} hm_slot;

static inline bool hm_is_plain(const hm_queue *queue) {
    return queue->cells == NULL;
}

/* Whether a participant may be killed, and another then has to take over. */
static inline bool hm_is_shared(const hm_queue *queue) {
    return queue->is_marked != NULL;
}

static inline uint32_t hm_slot_count(const hm_queue *queue) {
    return queue->spec.producers + queue->spec.consumers;
}

static inline hm_slot *hm_slot_at(const hm_queue *queue, uint32_t number) {
    return (hm_slot *)(queue->slots + (size_t)number * queue->slot_stride);
}

static inline bool hm_is_consumer(const hm_participant *self) {
    return self->number >= self->queue.spec.producers;
}

/* Caller: the slot's owner. */
static inline void hm_count_drops(hm_slot *slot, uint32_t count) {
    const uintptr_t before = atomic_load_explicit(&slot->dropped, memory_order_relaxed);
    atomic_store_explicit(&slot->dropped, before + count, memory_order_relaxed);
}

static inline char *hm_buffer_at(const hm_queue *queue, uintptr_t word) {
    return queue->buffers + (word & queue->index_mask) * queue->stride;
}

/* One lap before the turns wrap, so that no use of a queue leaves the wrap untried. */
static inline uintptr_t hm_first_position(const hm_queue *queue) {
    return 0 - 2 * queue->turn;
}

/* The position `steps` further on, which is at most one lap. */
static inline uintptr_t hm_advance(const hm_queue *queue, uintptr_t position, uintptr_t steps) {
    const bool laps = (position & queue->index_mask) + steps >= queue->length;
    return position + steps + (laps ? 2 * queue->turn - queue->length : 0);
}

/** Fills in a handle on the state at `memory`, and gives its size. 0 if `spec` is invalid. */
size_t hm_queue_lay_out(hm_queue *queue, const hm_queue_spec *spec, void *memory);

/** Makes zeroed state an empty queue. */
void hm_queue_format(const hm_queue *queue);

/** Sets `next`, `stop` and `stamp`, after any call that has moved the participant. */
void hm_queue_aim(hm_participant *self);

/** Moves a consumer that holds nothing to an abandoned slot, if there is one. */
bool hm_adopt_slot(hm_participant *self);

#endif
