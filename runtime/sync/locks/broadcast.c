#include <hemiola/broadcast.h>
#include <hemiola/region.h>

enum { SLEEPERS = 1, ONE_EVENT = 2 };

void hm_broadcast_send(hm_broadcast *broadcast) {
    const bool shared = broadcast->shared;
    /* Pairs with the acquire in state_of(). */
    if (atomic_fetch_add_explicit(&broadcast->state, ONE_EVENT, memory_order_release) & SLEEPERS) {
        /* Whoever has set the flag again since is woken too, and sets it once more. */
        atomic_fetch_and_explicit(&broadcast->state, ~(uint32_t)SLEEPERS, memory_order_relaxed);
        hm_word_wake(&broadcast->state, shared);
    }
}

static uint32_t state_of(hm_broadcast *broadcast) {
    return atomic_load_explicit(&broadcast->state, memory_order_acquire);
}

uint32_t hm_broadcast_count(hm_broadcast *broadcast) {
    return state_of(broadcast) / ONE_EVENT;
}

hm_status hm_broadcast_wait(hm_broadcast *broadcast, hm_actor *actor, uint32_t *seen,
                            hm_time deadline) {
    if (actor->innermost != NULL) {
        return HM_NESTED;
    }
    uint32_t state = state_of(broadcast);
    while (state / ONE_EVENT == *seen) {
        if (deadline == HM_TRY || (deadline != HM_NEVER && hm_now() >= deadline)) {
            return HM_TIMEOUT;
        }
        const uint32_t asleep = state | SLEEPERS;
        if (state == asleep ||
            atomic_compare_exchange_strong_explicit(&broadcast->state, &state, asleep,
                                                    memory_order_relaxed, memory_order_relaxed)) {
            hm_word_wait(&broadcast->state, asleep, broadcast->shared, deadline);
            hm_actor_resume(actor);
        }
        state = state_of(broadcast);
    }
    *seen = state / ONE_EVENT;
    return HM_OK;
}
