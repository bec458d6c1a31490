/*
 * One writer's buffers of a resource with logical execution time. Each value shows from an instant
 * that its writer names until the next value's, and a reader asks for the value of an instant.
 *
 * The writer overwrites the oldest value that is not pinned, not expected, and no longer shows. If
 * a reader comes too late for its value, it gets a status and never another value as good.
 */
#ifndef HEMIOLA_SYNC_TIMED_H
#define HEMIOLA_SYNC_TIMED_H

#include <hemiola/base.h>

typedef struct hm_timed_slot {
    /* Its value shows from `from` until just before `until`. `from` is HM_NEVER if it has none. */
    _Atomic(hm_time) from;
    _Atomic(hm_time) until;
    /* The writer's own: how much the readers need it. */
    uint32_t need;
} hm_timed_slot;

/** One for each reader. Zeros in all but the first two fields are a new pin. */
typedef struct hm_timed_pin {
    /** How many values are kept for it, for instants `period` apart. With 0 it reads the present.
     */
    uint32_t instants;
    hm_time period;
    /* The first of those instants. */
    _Atomic(hm_time) instant;
    /* 0, or the number of a request that has no answer yet, or the pinned buffer + 1. */
    _Atomic(uint32_t) state;
    uint32_t requests;
    /** Of the open read: its buffer, and since when that value shows. */
    uint32_t buffer;
    hm_time from;
} hm_timed_pin;

typedef struct hm_timed {
    hm_timed_slot *slots;
    hm_timed_pin *pins;
    /** At least `pin_count` + 2. */
    uint32_t buffers;
    uint32_t pin_count;
    /* The buffer of the last value that was written, and the one that the writer took last. */
    uint32_t newest;
    uint32_t taken;
} hm_timed;

/** Once the first four fields are set, makes the first buffer's value show from `from`. */
void hm_timed_init(hm_timed *timed, hm_time from);

/**
 * Gives the buffer for the next value. `now` is a reading of the clock.
 *
 * Progress: wait-free, one pass over the buffers for each value that a reader expects.
 */
uint32_t hm_timed_write_begin(hm_timed *timed, hm_time now);

/** Makes that value show from `from`, or from the last one's instant if that is later. */
void hm_timed_write_end(hm_timed *timed, hm_time from);

/** Has the values from `instant` on kept. It may be HM_NEVER. Caller: the reader, between reads. */
void hm_timed_expect(hm_timed_pin *pin, hm_time instant);

/**
 * These two pin the value of `instant`, and leave its buffer in the pin. A reader of the present
 * reads the clock before each.
 *
 * Progress: wait-free.
 * Ordering: the reader sees all that was written to the buffer.
 */
void hm_timed_ask(hm_timed_pin *pin, hm_time instant);
void hm_timed_read_begin(hm_timed *timed, hm_timed_pin *pin, hm_time instant);

/** Whether the pinned buffer has held the value that was asked for, from then until now. */
bool hm_timed_holds(hm_timed *timed, hm_timed_pin *pin);

/** Lets the buffer go. */
void hm_timed_read_end(hm_timed_pin *pin);

#endif
