/*
 * The buffers of a flow. Values are numbered from 1 as they are written, 0 is the initial one, and
 * a reader asks for one by its number. A buffer's tag says which it holds, so a read that comes
 * too late gets a status and never another value.
 *
 * The writer goes round the buffers, and skips those whose value is pinned. A pin names a value
 * and not a buffer, so it can be set before that value exists. With p pins, any value lasts at
 * least until `buffers` - p later writes have begun.
 */
#ifndef HEMIOLA_SYNC_FLOW_H
#define HEMIOLA_SYNC_FLOW_H

#include <hemiola/base.h>

typedef struct hm_flow_slot {
    /* Twice the number of this buffer's value, less 1 while that is being written. */
    _Atomic(uint32_t) tag;
    /* The buffer of the last value whose number, modulo `buffers`, is this slot's. */
    _Atomic(uint32_t) home;
    /* The last write that found this buffer pinned. */
    uint64_t pinned_at;
} hm_flow_slot;

typedef struct hm_flow_pin {
    /* The tag of the value to keep. */
    _Atomic(uint32_t) tag;
    /* Where the writer last found that value, for when `home` has moved on. */
    _Atomic(uint32_t) buffer;
} hm_flow_pin;

/** Zeros in all but the first four fields, and in both arrays, are a new flow. */
typedef struct hm_flow {
    hm_flow_slot *slots;
    hm_flow_pin *pins;
    /** More than `pin_count`. The first holds the initial value. */
    uint32_t buffers;
    uint32_t pin_count;
    /* The number of the last value that was written or left out. */
    _Atomic(uint32_t) written;
    /* The buffer that the writer took last. */
    uint32_t taken;
} hm_flow;

/** Where one reader says which value it is about to sleep for. All zeros waits for none. */
typedef struct hm_flow_waiter {
    _Atomic(uint32_t) tag;
} hm_flow_waiter;

/** Gives the buffer for value `number`, the next one. Progress: one step for each pin. */
uint32_t hm_flow_write_begin(hm_flow *flow, uint64_t number);

/** Ends that write, or leaves the value out if it was not `begun`. hm_flow_wakes() must follow. */
void hm_flow_write_end(hm_flow *flow, uint64_t number, bool begun);

/** Whether the writer of `number` must wake this waiter. */
bool hm_flow_wakes(hm_flow_waiter *waiter, uint64_t number);

/** Whether the writer has got as far as `number`. */
bool hm_flow_has(hm_flow *flow, uint64_t number);

/** Asks to be woken for `number`, and says whether that will happen. If not, the flow has it. */
bool hm_flow_enlist(hm_flow *flow, hm_flow_waiter *waiter, uint64_t number);

/** Keeps value `number` in place of the one that the pin kept, which the caller has done with. */
void hm_flow_keep(hm_flow_pin *pin, uint64_t number);

/** Gives the buffer to read value `number` from, after hm_flow_has(). `pin` may be NULL. */
uint32_t hm_flow_read_begin(hm_flow *flow, hm_flow_pin *pin, uint64_t number);

/** Whether that buffer has held the value throughout. */
bool hm_flow_read_end(hm_flow *flow, uint32_t buffer, uint64_t number);

#endif
