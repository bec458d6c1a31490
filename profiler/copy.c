/* Reading or writing a synthetic job's self-checking value, when another core has it in cache. */
#include "../runtime/rig/payload.h"
#include "procedures.h"

typedef struct shared {
    _Alignas(HM_CACHE_LINE) uintptr_t value[HM_BENCH_BYTES / sizeof(uintptr_t)];
    hm_bench *bench;
    uint32_t bytes;
} shared;

/* In two halves, as a synthetic job does it. */
static void copy(hm_job *job, shared *state, bool write) {
    hm_payload payload =
        hm_payload_at(state->value, state->bytes, write, (uintptr_t)job->record.start);
    hm_payload_copy(&payload, job, 0, payload.count / 2);
    hm_payload_copy(&payload, job, payload.count / 2, payload.count);
}

static void probe(hm_job *job, void *context) {
    shared *state = context;
    const bool write = state->bench->count % 2 == 0;
    const hm_time before = hm_now();
    copy(job, state, write);
    hm_bench_add(state->bench, hm_now() - before);
}

static void partner(hm_job *job, void *context) {
    copy(job, context, true);
}

const char *hm_measure_copy(hm_bench *bench, uint32_t bytes) {
    shared state = {.bench = bench, .bytes = bytes};
    return hm_bench_run(bench, &(hm_pair){.probe = probe,
                                          .partner = partner,
                                          .context = &state,
                                          .apart = true,
                                          .period = 60 * HM_MICROSECOND,
                                          .lag = 2});
}
