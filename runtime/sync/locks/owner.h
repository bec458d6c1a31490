/* Taking and giving back an owned word. Only waiting goes through the port. */
#ifndef HEMIOLA_SYNC_OWNER_H
#define HEMIOLA_SYNC_OWNER_H

#include <hemiola/actor.h>

static inline bool hm_owner_try(_Atomic(uint32_t) *word, hm_actor *actor) {
    if (actor->id == 0) {
        actor->id = hm_thread_id();
    }
    uint32_t open = 0;
    /* Pairs with the releases in hm_owner_give(). */
    return atomic_compare_exchange_strong_explicit(word, &open, actor->id, memory_order_acquire,
                                                   memory_order_relaxed);
}

/** What follows a failed hm_owner_try(). */
static inline hm_status hm_owner_await(_Atomic(uint32_t) *word, hm_time deadline) {
    const hm_status status = hm_owner_wait(word, deadline);
    /* Pairs with the releases in hm_owner_give(), since the port promises no order. */
    (void)atomic_load_explicit(word, memory_order_acquire);
    return status;
}

/** Returns whether anybody had waited. */
static inline bool hm_owner_give(_Atomic(uint32_t) *word, const hm_actor *actor) {
    uint32_t own = actor->id;
    if (atomic_compare_exchange_strong_explicit(word, &own, 0, memory_order_release,
                                                memory_order_relaxed)) {
        return false;
    }
    atomic_fetch_or_explicit(word, 0, memory_order_release);
    hm_owner_pass(word);
    return true;
}

#endif
