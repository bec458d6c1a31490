#include "queue_swap.h"

/* No position has every bit of its index set. */
#define NOWHERE UINTPTR_MAX

static uintptr_t turn_of(const hm_queue *queue, uintptr_t word) {
    return word & (0 - queue->turn);
}

static uint32_t slot_of(const hm_queue *queue, uintptr_t cell) {
    return (uint32_t)((cell & (queue->turn - 1)) >> queue->index_bits);
}

static uintptr_t load_cell(const hm_queue *queue, uintptr_t position) {
    /* Pairs with the release in replace(). */
    return atomic_load_explicit(&queue->cells[position & queue->index_mask], memory_order_acquire);
}

/* How far the cell is past the turn before the position's: 0 if it is not yet ready for it. */
static uintptr_t lead(const hm_queue *queue, uintptr_t cell, uintptr_t position) {
    return turn_of(queue, cell) - turn_of(queue, position) + queue->turn;
}

static bool is_past(const hm_queue *queue, uintptr_t position) {
    return lead(queue, load_cell(queue, position), position) > queue->turn;
}

/* The first position that is not past, given that `position` is, and that it has this cell. */
static uintptr_t seek(const hm_queue *queue, uintptr_t position, uintptr_t cell) {
    const uintptr_t lap = 2 * queue->turn;
    const uintptr_t start = position + ((lead(queue, cell, position) - lap) & (0 - lap));
    uintptr_t past = 0;
    uintptr_t beyond = 1;
    while (beyond < queue->length && is_past(queue, hm_advance(queue, start, beyond))) {
        past = beyond;
        beyond *= 2;
    }
    beyond = beyond < queue->length ? beyond : queue->length;
    while (beyond - past > 1) {
        const uintptr_t middle = past + (beyond - past) / 2;
        if (is_past(queue, hm_advance(queue, start, middle))) {
            past = middle;
        } else {
            beyond = middle;
        }
    }
    return hm_advance(queue, start, beyond);
}

/* Records in the slot that its swap has landed. Doing so twice changes nothing. */
static inline void settle(hm_participant *self, uint32_t hand, uint32_t buffer, uintptr_t dropped) {
    hm_slot *slot = self->slot;
    hm_hands(&self->queue, slot)[hand] = buffer;
    slot->cursor.held = hm_span(0, hand + 1);
    atomic_store_explicit(&slot->dropped, dropped, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

static inline bool replace(hm_participant *self, uint32_t hand, uintptr_t cell) {
    const hm_queue *queue = &self->queue;
    const uintptr_t offer = turn_of(queue, self->position + queue->turn) |
                            (uintptr_t)self->number << queue->index_bits |
                            hm_hands(queue, self->slot)[hand];
    /* Pairs with the acquire in load_cell(), which has also acquired `cell` for this thread. */
    return atomic_compare_exchange_strong_explicit(
        &queue->cells[self->position & queue->index_mask], &cell, offer, memory_order_release,
        memory_order_relaxed);
}

/* Trades the buffer in `hand` for that of `cell`, which was read at the participant's position. */
static inline bool trade(hm_participant *self, uint32_t hand, uintptr_t cell, bool evicts) {
    const hm_queue *queue = &self->queue;
    hm_slot *slot = self->slot;
    if (!replace(self, hand, cell)) {
        return false;
    }
    hm_hands(queue, slot)[hand] = (uint32_t)(cell & queue->index_mask);
    if (evicts) {
        hm_count_drops(slot, 1);
    }
    self->position = hm_advance(queue, self->position, 1);
    return true;
}

/* The same, with the journal that lets another finish it. */
static inline bool trade_on_record(hm_participant *self, uint32_t hand, uintptr_t cell,
                                   bool evicts) {
    const hm_queue *queue = &self->queue;
    hm_slot *slot = self->slot;
    const uintptr_t index = self->position & queue->index_mask;
    const uintptr_t next = self->position + queue->turn;
    const uint32_t buffer = (uint32_t)(cell & queue->index_mask);
    const uintptr_t dropped = atomic_load_explicit(&slot->dropped, memory_order_relaxed) + evicts;
    atomic_store_explicit(&slot->seen[slot_of(queue, cell)], turn_of(queue, cell) | index,
                          memory_order_relaxed);
    slot->swap_hand = hand;
    slot->swap_buffer = buffer;
    slot->swap_dropped = dropped;
    slot->swap_at = next;
    atomic_signal_fence(memory_order_seq_cst);
    const bool landed = replace(self, hand, cell);
    atomic_signal_fence(memory_order_seq_cst);
    if (landed) {
        settle(self, hand, buffer, dropped);
        self->position = hm_advance(queue, self->position, 1);
    }
    slot->swap_at = NOWHERE;
    return landed;
}

static inline void fetch_ahead(const hm_participant *self, bool to_write) {
    const hm_queue *queue = &self->queue;
    if (queue->length <= HM_LOOK_AHEAD) {
        return;
    }
    const uintptr_t ahead = hm_advance(queue, self->position, HM_LOOK_AHEAD);
    const uintptr_t cell =
        atomic_load_explicit(&queue->cells[ahead & queue->index_mask], memory_order_relaxed);
    if (lead(queue, cell, ahead) == queue->turn) {
        hm_fetch_buffer(queue, cell, to_write);
    }
}

/* Swaps at the participant's end of the queue. False if the other end has to move first. */
static inline bool swap(hm_participant *self, uint32_t hand, bool evict) {
    const hm_queue *queue = &self->queue;
    for (;;) {
        const uintptr_t cell = load_cell(queue, self->position);
        const uintptr_t turns = lead(queue, cell, self->position);
        if (turns > queue->turn) {
            self->position = seek(queue, self->position, cell);
        } else if (turns == 0 && !evict) {
            return false;
        } else if (hm_is_shared(queue) ? trade_on_record(self, hand, cell, turns == 0)
                                       : trade(self, hand, cell, turns == 0)) {
            return true;
        }
    }
}

bool hm_swap_commit(hm_participant *self, bool evict) {
    if (!swap(self, (uint32_t)self->batch_start, evict)) {
        return false;
    }
    self->batch_start = hm_hand_for(self, 1);
    fetch_ahead(self, true);
    return true;
}

static bool has_leftovers(hm_participant *self) {
    /* Pairs with the release in announce_abandoned(). */
    const uint32_t recoveries =
        atomic_load_explicit(&self->queue.header->recoveries, memory_order_acquire);
    while (self->limit == 0 && recoveries != self->recoveries) {
        if (!hm_adopt_slot(self)) {
            self->recoveries = recoveries;
        }
    }
    return self->limit != 0;
}

uint32_t hm_swap_take(hm_participant *self, uint32_t most) {
    self->redelivered = hm_is_shared(&self->queue) && has_leftovers(self);
    if (self->redelivered) {
        const uint32_t left = (uint32_t)(self->limit - self->batch_start);
        return left < most ? left : most;
    }
    uint32_t count = 0;
    for (; count < most && swap(self, count, false); count++) {
        fetch_ahead(self, false);
    }
    return count;
}

static bool has_landed(const hm_participant *self, uintptr_t position) {
    const hm_queue *queue = &self->queue;
    const uintptr_t cell = load_cell(queue, position);
    bool landed =
        turn_of(queue, cell) == turn_of(queue, position) && slot_of(queue, cell) == self->number;
    for (uint32_t i = 0; i < hm_slot_count(queue) && !landed; i++) {
        landed = atomic_load_explicit(&hm_slot_at(queue, i)->seen[self->number],
                                      memory_order_relaxed) == position;
    }
    return landed;
}

void hm_swap_resume(hm_participant *self) {
    const hm_queue *queue = &self->queue;
    hm_slot *slot = self->slot;
    if (slot->swap_at != NOWHERE && has_landed(self, slot->swap_at)) {
        settle(self, slot->swap_hand, slot->swap_buffer, slot->swap_dropped);
    }
    slot->swap_at = NOWHERE;
    const bool consumes = hm_is_consumer(self);
    self->batch_start = consumes ? slot->cursor.held >> 16U : 0;
    self->limit = consumes ? slot->cursor.held & UINT16_MAX : 0;
    /* The first cell is past this, so the first swap begins by seeking. */
    const uintptr_t lap = 2 * queue->turn;
    self->position = (load_cell(queue, 0) & (0 - lap)) - lap + (consumes ? queue->turn : 0);
}

void hm_swap_format(const hm_queue *queue) {
    uint32_t buffer = 0;
    for (; buffer < queue->length; buffer++) {
        atomic_init(&queue->cells[buffer], hm_first_position(queue) | buffer);
    }
    for (uint32_t i = 0; i < hm_slot_count(queue); i++) {
        hm_slot *slot = hm_slot_at(queue, i);
        slot->swap_at = NOWHERE;
        for (uint32_t other = 0; other < hm_slot_count(queue); other++) {
            atomic_init(&slot->seen[other], NOWHERE);
        }
        for (uint32_t hand = 0; hand < queue->spec.batch; hand++) {
            hm_hands(queue, slot)[hand] = buffer++;
        }
    }
}
