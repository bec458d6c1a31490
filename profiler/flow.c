/* A job's work for a flow that is written on another core, and a write that wakes a reader there.
 */
#include "../runtime/executive/flows.h"
#include "procedures.h"

static void use(hm_job *job, void *bench) {
    (void)bench;
    hm_access_begin(job, 0);
    hm_access_end(job);
}

/* The executive makes the last two calls around each job, and they can be repeated. */
static void time_read(hm_job *job, void *bench) {
    const hm_time before = hm_now();
    use(job, bench);
    hm_flows_finish(job);
    hm_flows_await(job);
    hm_bench_add(bench, hm_now() - before);
}

/* Writes when the reader has arrived and is well asleep. */
static void time_wake(hm_job *job, void *bench) {
    hm_sleep_until(hm_zero(job->executive) + job->record.arrival + job->spec->period / 2);
    hm_flow_waiter *reader = &job->flow_ends->flow->readers->waiter;
    const bool waits = atomic_load_explicit(&reader->tag, memory_order_relaxed) != 0;
    const hm_time before = hm_now();
    use(job, bench);
    if (waits) {
        hm_bench_add(bench, hm_now() - before);
    }
}

const char *hm_measure_flow(hm_bench *bench, uint32_t variant) {
    const bool writes = variant == HM_PROBE_WRITES;
    return hm_bench_run(bench, &(hm_pair){.probe = writes ? time_wake : time_read,
                                          .partner = use,
                                          .context = bench,
                                          .apart = true,
                                          .period = (writes ? 160 : 60) * HM_MICROSECOND,
                                          .lag = writes ? 1 : 2,
                                          .protection = HM_FLOW,
                                          .probe_writes = writes});
}
