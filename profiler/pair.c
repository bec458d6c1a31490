/* Runs two tasks on the executive, so that a cost is that of the code that ships. */
#include "procedures.h"

enum { BUFFERS = 3, CEILING = 3, FEWEST_SAMPLES = 20, ATTEMPTS = 3 };
enum { LARGEST_RING = 1024, SMALLEST_RING = 16, EVENTS_A_PERIOD = 4 };

static _Alignas(HM_CACHE_LINE) char data[BUFFERS * HM_CACHE_LINE];

/* Nobody drains the trace, and a full one would make jobs cheaper. So a run ends before that. */
static hm_status run_once(hm_bench *bench, const hm_pair *pair, hm_time period,
                          size_t *periods_left) {
    const hm_resource_spec resource = {.data = data,
                                       .size = sizeof(uintptr_t),
                                       .buffers = BUFFERS,
                                       .protection = pair->protection};
    hm_access_spec accesses[2];
    hm_task_spec tasks[2];
    for (uint32_t t = 0; t < 2; t++) {
        const bool is_probe = t == 0;
        accesses[t] = (hm_access_spec){.ceiling = CEILING,
                                       .write = pair->probe_writes == is_probe,
                                       .fast = pair->fast,
                                       .begin_cost = period,
                                       .end_cost = period,
                                       .pins = 1};
        tasks[t] = (hm_task_spec){.body = is_probe ? pair->probe : pair->partner,
                                  .context = pair->context,
                                  .accesses = &accesses[t],
                                  .access_count = 1,
                                  .core = !is_probe && pair->apart && bench->cpu_count > 1,
                                  .level = is_probe,
                                  .job_level = is_probe,
                                  .period = period,
                                  .offset = is_probe ? 0 : period / 4 * pair->lag,
                                  .stack_bytes = HM_PROFILER_STACK,
                                  .trace_events = LARGEST_RING};
    }
    /* An MPCP access that waits has to tell the system its level, so each is measured doing so. */
    const bool cooperative = pair->protection != HM_MPCP;
    hm_system system = {.cpus = bench->cpus,
                        .tasks = tasks,
                        .resources = &resource,
                        .core_count = bench->cpu_count,
                        .task_count = pair->partner != NULL ? 2 : 1,
                        .resource_count = 1,
                        .watchdog_cpu = bench->cpus[0],
                        .watchdog = 1000 * HM_MILLISECOND + period,
                        .duration = period,
                        .realtime = bench->realtime,
                        .witness = true,
                        .cooperative = cooperative};
    while (tasks[0].trace_events > SMALLEST_RING &&
           hm_executive_size(&system) > bench->memory_bytes) {
        tasks[0].trace_events = tasks[1].trace_events = tasks[0].trace_events / 2;
    }
    const size_t room = tasks[0].trace_events / EVENTS_A_PERIOD;
    const size_t periods = *periods_left < room ? *periods_left : room;
    *periods_left -= periods;
    system.duration = period * (hm_time)periods;
    hm_executive *executive;
    const hm_status status =
        hm_executive_start(&executive, &system, bench->memory, bench->memory_bytes);
    if (status == HM_OK) {
        hm_executive_join(executive);
    }
    return status;
}

static const char *reason_for(hm_status status) {
    switch (status) {
    case HM_REFUSED:
        return "the system refused it a CPU or a priority";
    case HM_INVALID:
        return HM_NEEDS_MEMORY;
    default:
        return "its threads could not be started";
    }
}

const char *hm_bench_run(hm_bench *bench, const hm_pair *pair) {
    /* Procedures place their steps at quarters of the period, and each must fall on a tick. */
    hm_time period = 4 * hm_whole_ticks(hm_paced(pair->period) / 4);
    /* Twice the share, since the caller may set some aside. */
    const size_t wanted = 2 * bench->fewest > FEWEST_SAMPLES ? 2 * bench->fewest : FEWEST_SAMPLES;
    const size_t fewest = bench->capacity < wanted ? bench->capacity : wanted;
    for (int attempt = 0; attempt < ATTEMPTS && bench->count < fewest; attempt++) {
        for (size_t left = bench->capacity - bench->count; left > 0;) {
            const hm_status status = run_once(bench, pair, period, &left);
            if (status != HM_OK) {
                return reason_for(status);
            }
        }
        /* On a slow machine the two tasks may not fall into step at the usual period. */
        period *= 3;
    }
    return NULL;
}
