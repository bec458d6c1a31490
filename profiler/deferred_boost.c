/*
 * An arrival into a section, by the dearest path: the holder is a non-preemptive job, so it has to
 * tell the system its level twice. A sample is the time that the holder loses while the new job
 * wakes and boosts it to its own level, and the time from the unlock until that job starts.
 */
#include "../runtime/sync/locks/levels.h"
#include "procedures.h"

enum { NON_PREEMPTIVE = 2 };

typedef struct shared {
    hm_bench *bench;
    /* The unlock's instant, less the time lost before it. 0 if no job waited for it. */
    _Atomic(hm_time) from;
} shared;

static void probe(hm_job *job, void *context) {
    shared *state = context;
    const hm_time from = atomic_exchange_explicit(&state->from, 0, memory_order_relaxed);
    if (from != 0) {
        hm_bench_add(state->bench, hm_zero(job->executive) + job->record.start - from);
    }
}

static bool is_visited(hm_job *job) {
    return atomic_load_explicit(&job->actor.visitors, memory_order_relaxed) > 0;
}

/* Arrives a quarter of a period before the probe. */
static void partner(hm_job *job, void *context) {
    shared *state = context;
    const hm_time quarter = job->spec->period / 4;
    const hm_time arrival = hm_zero(job->executive) + job->record.arrival + quarter;
    hm_actor_raise(&job->actor, NON_PREEMPTIVE);
    hm_access_begin(job, 0);
    hm_time last = hm_now();
    const bool in_time = last < arrival;
    hm_time lost = 0;
    for (bool visited = false; in_time && !visited && last < arrival + quarter;) {
        visited = is_visited(job);
        const hm_time now = hm_now();
        lost = now >= arrival ? hm_later(lost, now - last) : 0;
        last = now;
    }
    atomic_store_explicit(&state->from, in_time && is_visited(job) ? last - lost : 0,
                          memory_order_relaxed);
    hm_access_end(job);
    hm_actor_lower(&job->actor, job->spec->level);
}

const char *hm_measure_deferred_boost(hm_bench *bench, uint32_t variant) {
    /* Normal threads cannot boost a holder, so an arrival costs them what any other does. */
    if (!bench->realtime) {
        return hm_measure_release(bench, variant);
    }
    shared state = {.bench = bench};
    return hm_bench_run(bench, &(hm_pair){.probe = probe,
                                          .partner = partner,
                                          .context = &state,
                                          .period = 200 * HM_MICROSECOND,
                                          .lag = 3,
                                          .protection = HM_CEILING});
}
