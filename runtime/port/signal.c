/* Signals, on any port's hm_word_wait() and hm_word_wake(). */
#include <hemiola/port.h>
#include <hemiola/region.h>

enum { LOWERED, RAISED, AWAITED };

void hm_signal_raise(hm_signal *signal) {
    /* Pairs with the acquire in hm_signal_wait(). */
    if (atomic_exchange_explicit(&signal->state, RAISED, memory_order_release) == AWAITED) {
        hm_word_wake(&signal->state, false);
    }
}

bool hm_signal_wait(hm_signal *signal, hm_time deadline) {
    uint32_t state = LOWERED;
    if (atomic_compare_exchange_strong_explicit(&signal->state, &state, AWAITED,
                                                memory_order_relaxed, memory_order_relaxed)) {
        while (atomic_load_explicit(&signal->state, memory_order_relaxed) == AWAITED &&
               (deadline == HM_NEVER || hm_now() < deadline)) {
            hm_word_wait(&signal->state, AWAITED, false, deadline);
        }
    }
    return atomic_exchange_explicit(&signal->state, LOWERED, memory_order_acquire) == RAISED;
}
