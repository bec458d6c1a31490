#include "procedures.h"

#include <string.h>

void hm_bench_add(hm_bench *bench, hm_time sample) {
    if (bench->count < bench->capacity && bench->spans != NULL) {
        const hm_time now = hm_now();
        bench->spans[bench->count] =
            (hm_span){.from = bench->began != 0 ? bench->began : now - sample,
                      .until = now,
                      .cpus = {bench->cpus[0], bench->cpus[bench->is_joint]}};
    }
    bench->began = 0;
    if (bench->count < bench->capacity) {
        bench->samples[bench->count++] = hm_later(sample, 0);
    }
}

void hm_bench_add_difference(hm_bench *bench, hm_time difference) {
    const hm_time before = hm_now();
    hm_bench_add(bench, hm_later(difference, 0) + (hm_now() - before));
}

void *hm_bench_take(hm_bench *bench, size_t bytes) {
    const size_t padding = -(uintptr_t)bench->memory % HM_CACHE_LINE;
    const size_t lines = (bytes + HM_CACHE_LINE - 1) / HM_CACHE_LINE * HM_CACHE_LINE;
    if (bench->memory == NULL || padding + lines > bench->memory_bytes) {
        return NULL;
    }
    char *taken = bench->memory + padding;
    bench->memory = taken + lines;
    bench->memory_bytes -= padding + lines;
    return memset(taken, 0, lines);
}

uint32_t hm_bench_cores(const hm_bench *bench) {
    const uint32_t all = bench->which->cross ? bench->profiler->cpu_count : 1;
    return all < HM_PROFILER_CPUS ? all : HM_PROFILER_CPUS;
}

uint32_t hm_bench_cpu(const hm_bench *bench, uint32_t core) {
    return core < 2 ? bench->cpus[core] : bench->profiler->cpus[core];
}

hm_time hm_paced(hm_time period) {
    /* The executive's work is mostly on shared times. A desktop adds to one in about 5 ns. */
    enum { BATCHES = 4, ADDITIONS = 128, SLOW_ADDITION_NS = 64 };
    static _Atomic(hm_time) sum;
    hm_time quickest = HM_NEVER;
    for (int batch = 0; batch < BATCHES; batch++) {
        const hm_time before = hm_now();
        for (int i = 0; i < ADDITIONS; i++) {
            atomic_fetch_add_explicit(&sum, 1, memory_order_relaxed);
        }
        const hm_time took = hm_now() - before;
        quickest = took < quickest ? took : quickest;
    }
    return period * (1 + quickest / ADDITIONS / SLOW_ADDITION_NS);
}

hm_time hm_whole_ticks(hm_time time) {
    const hm_time tick = hm_later(hm_tick(), 1);
    return (time + tick - 1) / tick * tick;
}
