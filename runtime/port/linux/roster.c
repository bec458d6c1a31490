#include "roster.h"

#include "../scheduler.h"
#include "procfs.h"

#include <limits.h>

enum { ROSTER_PLACES = 4096, NOT_OPENED = -2 };

/* 0 where there is none. No place from `roster_length` on has been used. */
static _Atomic(pid_t) roster[ROSTER_PLACES];
static _Atomic(size_t) roster_length;

static _Thread_local size_t roster_place;
static _Thread_local int own_schedstat = NOT_OPENED;

void hm_roster_join(void) {
    const pid_t own = hm_own_tid();
    pid_t empty = 0;
    while (roster_place < ROSTER_PLACES &&
           !atomic_compare_exchange_strong_explicit(&roster[roster_place], &empty, own,
                                                    memory_order_seq_cst, memory_order_seq_cst)) {
        empty = 0;
        roster_place++;
    }
    size_t length = roster_length;
    while (length <= roster_place &&
           !atomic_compare_exchange_strong_explicit(&roster_length, &length, roster_place + 1,
                                                    memory_order_seq_cst, memory_order_seq_cst)) {
    }
}

void hm_roster_leave(void) {
    if (roster_place < ROSTER_PLACES) {
        roster[roster_place] = 0;
    }
    if (own_schedstat >= 0) {
        close(own_schedstat);
    }
}

hm_time hm_run_delay(void) {
    if (own_schedstat == NOT_OPENED) {
        own_schedstat = hm_open_schedstat();
    }
    return hm_read_run_delay(own_schedstat);
}

static bool is_on_roster(pid_t thread) {
    for (size_t place = 0; place < roster_length && place < ROSTER_PLACES; place++) {
        if (roster[place] == thread) {
            return true;
        }
    }
    return false;
}

void hm_other_threads(hm_thread_ran *report, void *context) {
    static hm_rivals rivals;
    const size_t length = roster_length;
    /* Those that found no place would be taken for others. */
    if (length > ROSTER_PLACES) {
        return;
    }
    int lowest = INT_MAX;
    for (size_t place = 0; place < length; place++) {
        const pid_t thread = roster[place];
        const int priority = thread > 0 ? hm_priority_of(thread) : 0;
        lowest = priority > 0 && priority < lowest ? priority : lowest;
    }
    hm_look_for_rivals(&rivals, lowest, is_on_roster, report, context);
}
