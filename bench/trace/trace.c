/*
 * What tracing adds to a job for each access, while another CPU drains the events.
 *
 * The peer is what one would write by hand: two readings of the clock, stored in an array that
 * nobody reads meanwhile. It runs at normal priority.
 */
#include <hemiola/executive.h>
#include <stdio.h>
#include <stdlib.h>

enum { ACCESSES = 500, JOBS = 5, ROUNDS = 100, RING = 1 << 15, PERIOD = 1000000 };
enum { UNTRACED, TRACED, BY_HAND, WAYS };

static int way;
static size_t logged;
static size_t timed[WAYS];
static double times[WAYS][ROUNDS * JOBS];

static void body(hm_job *job, void *context) {
    static volatile struct {
        hm_time enter, leave;
        uint32_t access;
    } log[RING];
    static uint32_t next;
    (void)context;
    const hm_time start = hm_now();
    for (uint32_t i = 0; i < ACCESSES; i++) {
        uint32_t *value = hm_access_begin(job, 0);
        if (way == BY_HAND) {
            log[next % RING].enter = hm_now();
            log[next % RING].access = 0;
        }
        *value = i;
        if (way == BY_HAND) {
            log[next++ % RING].leave = hm_now();
        }
        hm_access_end(job);
    }
    times[way][timed[way]++] = (double)(hm_now() - start) / ACCESSES;
    for (uint32_t i = next - ACCESSES; way == BY_HAND && i != next; i++) {
        logged += log[i % RING].enter >= start && log[i % RING].leave >= log[i % RING].enter;
    }
}

static size_t count_accesses(hm_executive *executive) {
    static hm_event events[RING];
    const size_t count = hm_executive_drain(executive, events, RING);
    size_t accesses = 0;
    for (size_t i = 0; i < count; i++) {
        accesses += events[i].kind == HM_EVENT_ACCESS;
    }
    return accesses;
}

static bool run(const uint32_t *cpus) {
    static uint32_t data;
    static char storage[1 << 22];
    const hm_resource_spec resource = {&data, sizeof data, 1, HM_WORD};
    const hm_access_spec access = {.write = true, .count = ACCESSES};
    const hm_task_spec task = {.body = body,
                               .accesses = &access,
                               .access_count = 1,
                               .period = PERIOD,
                               .stack_bytes = 1 << 16,
                               .trace_events = RING};
    const hm_system system = {.cpus = cpus,
                              .core_count = 1,
                              .tasks = &task,
                              .task_count = 1,
                              .resources = &resource,
                              .resource_count = 1,
                              .watchdog_cpu = cpus[1],
                              .watchdog = 2000 * (hm_time)PERIOD,
                              .duration = JOBS * (hm_time)PERIOD,
                              .trace_accesses = way == TRACED};
    hm_executive *executive = NULL;
    logged = 0;
    if (hm_executive_start(&executive, &system, storage, sizeof storage) != HM_OK) {
        return false;
    }
    size_t recorded = 0;
    while (hm_executive_progress(executive).ending == HM_RUNNING) {
        recorded += count_accesses(executive);
        hm_sleep_until(hm_now() + 5 * (hm_time)PERIOD);
    }
    hm_executive_join(executive);
    return recorded + count_accesses(executive) + logged == (way == UNTRACED ? 0 : JOBS * ACCESSES);
}

static int compare(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static double median(int of, size_t round) {
    double *jobs = &times[of][round * JOBS];
    qsort(jobs, JOBS, sizeof(double), compare);
    return jobs[JOBS / 2];
}

/* What this way adds to an access in each round. */
static void print_added(const char *side, int of) {
    printf(", \"%s\": [", side);
    for (size_t round = 0; round < ROUNDS; round++) {
        printf("%s%.2f", round == 0 ? "" : ", ", median(of, round) - median(UNTRACED, round));
    }
    printf("]");
}

int main(void) {
    uint32_t cpus[2] = {0};
    if (hm_allowed_cpus(cpus, 2) < 2) {
        cpus[1] = cpus[0];
    }
    hm_confine(&cpus[1], 1);
    for (int round = 0; round < ROUNDS * WAYS; round++) {
        way = round % WAYS;
        if (!run(cpus)) {
            fputs("the run did not record each access once\n", stderr);
            return 1;
        }
    }
    /* The array overwrites what nobody has read, and cannot be read while it is written. */
    printf("{\"name\": \"trace_access\", \"unit\": \"ns\", \"same_guarantee\": false, "
           "\"peer_name\": \"clock_gettime and an array\"");
    print_added("ours", TRACED);
    print_added("peer", BY_HAND);
    puts("}");
    return 0;
}
