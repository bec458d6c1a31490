#include "control.h"

void hm_report_ready(hm_executive *executive, hm_level level) {
    if (executive->system->realtime && hm_set_level(level) != HM_OK) {
        atomic_store_explicit(&executive->refused, true, memory_order_relaxed);
    }
    /* Pairs with the acquire in await_threads(). */
    atomic_fetch_add_explicit(&executive->threads_ready, 1, memory_order_release);
}

void hm_executive_stop(hm_executive *executive) {
    hm_time not_yet = HM_NEVER;
    atomic_compare_exchange_strong_explicit(&executive->end, &not_yet, hm_now(),
                                            memory_order_relaxed, memory_order_relaxed);
    hm_broadcast_send(&executive->steps_ended);
    hm_signal_raise(&executive->watchdog_alarm);
}

hm_time hm_elapsed(hm_executive *executive) {
    return (hm_is_stopping(executive) ? hm_end(executive) : hm_now()) - hm_zero(executive);
}
