/*
 * A reader posts a request and then looks for its buffer. A writer first answers every request that
 * it finds, and then takes a buffer. Whoever replaces the request first decides, so at most one
 * write can end while a reader looks. Each side stores and then loads, hence sequential
 * consistency.
 */
#include "timed.h"

#define REQUEST UINT32_C(0x80000000)

enum { UNNEEDED, EXPECTED, PINNED };

void hm_timed_init(hm_timed *timed, hm_time from) {
    for (uint32_t b = 0; b < timed->buffers; b++) {
        atomic_init(&timed->slots[b].from, b == 0 ? from : HM_NEVER);
        atomic_init(&timed->slots[b].until, b == 0 ? HM_NEVER : INT64_MIN);
    }
}

static hm_time instant_in(_Atomic(hm_time) *field) {
    return atomic_load_explicit(field, memory_order_seq_cst);
}

/* The buffer whose value shows at `instant`, or `buffers` if there is none. */
static uint32_t showing_at(hm_timed *timed, hm_time instant) {
    uint32_t b = 0;
    /* In this order, so that an old `from` is never taken with a new `until`. */
    while (b < timed->buffers && !(instant < instant_in(&timed->slots[b].until) &&
                                   instant_in(&timed->slots[b].from) <= instant)) {
        b++;
    }
    return b;
}

/* Gives the pin's state afterwards. In place of a lost value it pins the newest, which is whole. */
static uint32_t answer(hm_timed *timed, hm_timed_pin *pin, uint32_t request, hm_time instant) {
    uint32_t buffer = showing_at(timed, instant);
    buffer = buffer < timed->buffers ? buffer : showing_at(timed, HM_NEVER - 1);
    if (buffer == timed->buffers) {
        return atomic_load_explicit(&pin->state, memory_order_seq_cst);
    }
    return atomic_compare_exchange_strong_explicit(&pin->state, &request, buffer + 1,
                                                   memory_order_seq_cst, memory_order_seq_cst)
               ? buffer + 1
               : request;
}

static void mark_needs(hm_timed *timed, hm_timed_pin *pin, hm_time now) {
    /* Before the state, or a pin that has just been let go could pass for the next instant's. */
    const hm_time first = instant_in(&pin->instant);
    uint32_t state = atomic_load_explicit(&pin->state, memory_order_seq_cst);
    if (state >= REQUEST) {
        const hm_time asked = instant_in(&pin->instant);
        state = answer(timed, pin, state, pin->instants == 0 && now > asked ? now : asked);
    }
    const bool has_buffer = state != 0 && state < REQUEST;
    if (has_buffer) {
        timed->slots[state - 1].need = PINNED;
    }
    for (uint32_t i = has_buffer; i < pin->instants && first <= now - i * pin->period; i++) {
        const uint32_t buffer = showing_at(timed, first + i * pin->period);
        if (buffer < timed->buffers && timed->slots[buffer].need == UNNEEDED) {
            timed->slots[buffer].need = EXPECTED;
        }
    }
}

static bool goes_sooner(hm_timed_slot *slot, hm_timed_slot *other) {
    return slot->need != other->need ? slot->need < other->need
                                     : instant_in(&slot->until) < instant_in(&other->until);
}

uint32_t hm_timed_write_begin(hm_timed *timed, hm_time now) {
    hm_timed_slot *slots = timed->slots;
    for (uint32_t b = 0; b < timed->buffers; b++) {
        slots[b].need = instant_in(&slots[b].until) > now ? EXPECTED : UNNEEDED;
    }
    slots[timed->newest].need = PINNED;
    for (uint32_t p = 0; p < timed->pin_count; p++) {
        mark_needs(timed, &timed->pins[p], now);
    }
    uint32_t taken = 0;
    for (uint32_t b = 1; b < timed->buffers; b++) {
        taken = goes_sooner(&slots[b], &slots[taken]) ? b : taken;
    }
    timed->taken = taken;
    atomic_store_explicit(&slots[taken].from, HM_NEVER, memory_order_seq_cst);
    /* Pairs with the fence in hm_timed_holds(). */
    atomic_thread_fence(memory_order_release);
    return taken;
}

void hm_timed_write_end(hm_timed *timed, hm_time from) {
    hm_timed_slot *last = &timed->slots[timed->newest];
    hm_timed_slot *next = &timed->slots[timed->taken];
    const hm_time least = instant_in(&last->from);
    from = from > least ? from : least;
    atomic_store_explicit(&next->until, HM_NEVER, memory_order_seq_cst);
    atomic_store_explicit(&next->from, from, memory_order_seq_cst);
    atomic_store_explicit(&last->until, from, memory_order_seq_cst);
    timed->newest = timed->taken;
}

void hm_timed_expect(hm_timed_pin *pin, hm_time instant) {
    atomic_store_explicit(&pin->instant, instant, memory_order_seq_cst);
}

void hm_timed_ask(hm_timed_pin *pin, hm_time instant) {
    hm_timed_expect(pin, instant);
    /* Each request differs, so that a writer that was preempted cannot answer a later one. */
    atomic_store_explicit(&pin->state, REQUEST | ++pin->requests, memory_order_seq_cst);
}

void hm_timed_read_begin(hm_timed *timed, hm_timed_pin *pin, hm_time instant) {
    uint32_t state = REQUEST | pin->requests;
    while (state >= REQUEST) {
        state = answer(timed, pin, state, instant);
    }
    pin->buffer = state - 1;
    pin->from = instant_in(&timed->slots[pin->buffer].from);
}

bool hm_timed_holds(hm_timed *timed, hm_timed_pin *pin) {
    /* Pairs with the fence in hm_timed_write_begin(): whoever saw new data sees the new `from`. */
    atomic_thread_fence(memory_order_acquire);
    const hm_time latest = pin->instants > 0 ? instant_in(&pin->instant) : HM_NEVER - 1;
    return pin->from <= latest && instant_in(&timed->slots[pin->buffer].from) == pin->from;
}

void hm_timed_read_end(hm_timed_pin *pin) {
    atomic_store_explicit(&pin->state, 0, memory_order_seq_cst);
}
