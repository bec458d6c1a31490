#include "stamp.h"

#include "hooks.h"

enum { FINEST_RESOLUTION = 2000, CALIBRATION_ROUNDS = 32, CLOCK_READS_IN_A_GAP = 4 };

hm_time hm_stamp_resolution(void) {
    /* On a small chip, a stamp's atomic operations cost more than its reading of the clock. */
    static _Atomic(hm_time) stamp;
    hm_time quickest = HM_NEVER;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        const hm_time before = hm_now();
        hm_cpu_time();
        hm_time last = atomic_load_explicit(&stamp, memory_order_relaxed);
        atomic_compare_exchange_strong_explicit(&stamp, &last, before, memory_order_relaxed,
                                                memory_order_relaxed);
        const hm_time took = hm_now() - before;
        quickest = took < quickest ? took : quickest;
    }
    return hm_later(FINEST_RESOLUTION, CLOCK_READS_IN_A_GAP * quickest);
}

hm_time hm_core_due(hm_core *core) {
    hm_time due = HM_NEVER;
    for (hm_job *job = core->tasks; job != NULL; job = job->next_on_core) {
        const hm_time ready = atomic_load_explicit(&job->actor.ready_at, memory_order_relaxed);
        due = ready < due ? ready : due;
    }
    return due;
}

void hm_stamp_core(hm_job *job, hm_time allowed) {
    hm_core *core = job->core;
    hm_time last = atomic_load_explicit(&core->stamp, memory_order_relaxed);
    hm_time due;
    hm_time idle;
    bool gap;
    /* The exchange fails if another task ran in between. That one has then recorded the gap. */
    do {
        idle = HM_FROM_TRACE(atomic_load_explicit(&core->idle_stamp, memory_order_relaxed), 0);
        job->seen = hm_now();
        gap = job->seen - last > job->executive->resolution;
        due = gap ? hm_core_due(core) : last;
    } while (!atomic_compare_exchange_strong_explicit(&core->stamp, &last, job->seen,
                                                      memory_order_relaxed, memory_order_relaxed));
    if (!gap) {
        return;
    }
    if (due > last) {
        atomic_store_explicit(&core->busy_since, due, memory_order_relaxed);
    }
    HM_ON_TRACE(hm_trace_gap(job, hm_later(last, due), idle, job->seen - allowed));
}

bool hm_stamp_work(hm_job *job) {
    const hm_time before = job->seen;
    hm_stamp_core(job, 0);
    const bool unbroken = job->seen - before <= job->executive->resolution;
    if (unbroken) {
        job->record.execution += job->seen - before;
    }
    return unbroken;
}

/* It also keeps the CPU out of its sleep states, from which a release would take far longer. */
void hm_idler_main(void *argument) {
    hm_core *core = argument;
    if (hm_set_level(HM_LEVEL_IDLE) != HM_OK) {
        return;
    }
    while (!atomic_load_explicit(&core->executive->dismissed, memory_order_relaxed)) {
        atomic_store_explicit(&core->idle_stamp, hm_now(), memory_order_relaxed);
    }
}
