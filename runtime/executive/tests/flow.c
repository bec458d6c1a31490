#include "../../tests/harness.h"
#include "../flows.h"
#include "../layout.h"

#include <string.h>

enum { MOST_BUFFERS = 48, READERS = 3, HORIZON = 160, PROMPT = 0, LATE = 1 };

static uint32_t dice = 1;

static hm_time roll(hm_time sides) {
    dice = dice * 1664525U + 1013904223U;
    return (hm_time)(dice >> 10U) % sides;
}

static hm_time jobs_within(hm_time length, hm_time period) {
    return (length + period - 1) / period;
}

/* A value is the number of the job that wrote it, from 1. Atomic, since a late read may race. */
static _Atomic(int64_t) data[MOST_BUFFERS];
static hm_access_spec accesses[1 + READERS];
static hm_task_spec tasks[1 + READERS];
static hm_resource_spec resource;

static int64_t value_due(const hm_job *job) {
    int64_t arrived = 0;
    while (tasks[0].offset + arrived * tasks[0].period <= job->record.arrival) {
        arrived++;
    }
    return hm_later(0, arrived - job->spec->accesses[0].delay);
}

static hm_system system_with_flow(uint32_t readers, uint32_t buffers, hm_time duration) {
    memset((void *)data, 0, sizeof data);
    resource = (hm_resource_spec){(void *)data, sizeof data[0], buffers, HM_FLOW};
    accesses[0] = (hm_access_spec){.write = true};
    for (uint32_t t = 0; t <= readers; t++) {
        tasks[t].accesses = &accesses[t];
        tasks[t].access_count = 1;
    }
    hm_system system = system_of(tasks, 1 + readers, duration);
    system.resources = &resource;
    system.resource_count = 1;
    return system;
}

static void write_own_number(hm_job *job, void *context) {
    (void)context;
    _Atomic(int64_t) *value = hm_access_begin(job, 0);
    atomic_store_explicit(value, value_due(job), memory_order_relaxed);
    hm_access_end(job);
}

static void read_value_due(hm_job *job, void *context) {
    (void)context;
    const _Atomic(int64_t) *value = hm_access_begin(job, 0);
    const int64_t got = atomic_load_explicit(value, memory_order_relaxed);
    CHECK(hm_access_end(job) == HM_OVERRUN || got == value_due(job));
}

/* Random tasks, with the buffers that the analysis gives for these responses. */
static hm_system random_system(hm_time *responses) {
    hm_time ring = 1;
    uint32_t pins = 0;
    for (size_t t = 0; t <= READERS; t++) {
        tasks[t] = task_of(t == 0 ? write_own_number : read_value_due, 0, 2 + roll(9));
        tasks[t].offset = roll(12);
        tasks[t].trace_events = 1;
        responses[t] = 1 + roll(2 * tasks[t].period);
        const uint32_t kept = (uint32_t)jobs_within(responses[t], tasks[t].period);
        accesses[t] = (hm_access_spec){.fast = roll(2), .delay = (uint32_t)roll(2), .pins = kept};
        if (t > 0) {
            const hm_time outlasted = jobs_within(responses[t], tasks[0].period);
            ring = hm_later(ring, 1 + accesses[t].delay + (accesses[t].fast ? outlasted : 0));
            pins += accesses[t].fast ? 0 : kept;
        }
    }
    return system_with_flow(READERS, (uint32_t)ring + pins, HORIZON);
}

/* Runs the task's jobs that must run now to meet `response`, and at random some that may. */
static void step(hm_job *job, hm_time now, hm_time response, hm_time eagerness) {
    while (job->record.arrival <= now &&
           (now + 1 >= job->record.arrival + response || roll(eagerness) == 0) &&
           (job->record.task == 0 ||
            hm_flow_has(&job->flow_ends->flow->buffers, (uint64_t)value_due(job)))) {
        CHECK(hm_flows_await(job));
        job->spec->body(job, NULL);
        hm_flows_finish(job);
        job->record.arrival += job->spec->period;
    }
}

/* Plays schedules on one thread, and counts the reads that lost their value. */
static uint32_t play_schedules(hm_time lateness, uint32_t buffers_withheld) {
    static char storage[1 << 14];
    uint32_t lost = 0;
    for (int round = 0; round < 3000; round++) {
        hm_time responses[1 + READERS];
        const hm_system system = random_system(responses);
        resource.buffers -= buffers_withheld;
        const size_t size = hm_executive_size(&system);
        if (size == 0) {
            CHECK(buffers_withheld > 0);
            continue;
        }
        CHECK(size <= sizeof storage);
        hm_executive *executive = hm_lay_out(&system, storage);
        const hm_time eagerness = 1 + roll(30);
        /* A reader's response includes its wait for the writer. */
        for (size_t t = 1; t <= READERS; t++) {
            responses[0] = responses[t] < responses[0] ? responses[t] : responses[0];
        }
        for (hm_time now = 0; now < HORIZON; now++) {
            step(&executive->tasks[0], now, responses[0], 1 + round % 3);
            for (size_t t = 1; t <= READERS; t++) {
                step(&executive->tasks[t], now, responses[t] + lateness * roll(40), eagerness);
            }
        }
        for (size_t t = 1; t <= READERS; t++) {
            CHECK(executive->tasks[t].record.arrival > 0);
            lost += executive->tasks[t].record.overrun_reads;
        }
    }
    return lost;
}

CASE(the_counts_of_the_analysis_lose_no_value_and_fewer_do) {
    CHECK(play_schedules(PROMPT, 0) == 0);
    CHECK(play_schedules(PROMPT, 1) > 0);
}

CASE(an_overrun_gives_a_status_and_never_another_value) {
    CHECK(play_schedules(LATE, 0) > 0);
}

static void write_two_in_three(hm_job *job, void *context) {
    if (value_due(job) % 3 != 0) {
        write_own_number(job, context);
    }
}

CASE(readers_wait_for_a_late_writer_and_are_told_what_it_left_out) {
    for (uint32_t t = 0; t <= READERS; t++) {
        tasks[t] = task_of(t == 0 ? write_two_in_three : read_value_due, 0, 2 * MILLISECOND);
        tasks[t].core = t % 2;
        accesses[t] = (hm_access_spec){.fast = t == 2, .delay = t == 3, .pins = 2};
    }
    tasks[0].jitter = 3 * MILLISECOND;
    /* There is a buffer for every job, so no stall can lose a value. */
    const hm_system system = system_with_flow(READERS, MOST_BUFFERS, 60 * MILLISECOND);
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED);
    for (uint32_t t = 1; t <= READERS; t++) {
        for (uint32_t job = 0; job < 30; job++) {
            const uint32_t due = job + 1 - accesses[t].delay;
            CHECK(event_of(run, HM_EVENT_JOB, t, job)->overrun_reads == (due > 0 && due % 3 == 0));
        }
    }
}

static void note_and_write(hm_job *job, void *context) {
    note('w');
    write_own_number(job, context);
    note('e');
}

static void note_and_read(hm_job *job, void *context) {
    note('r');
    read_value_due(job, context);
}

IN_BOTH_MODES(a_more_urgent_reader_starts_as_soon_as_its_value_is_written) {
    need_realtime();
    tasks[0] = task_of(note_and_write, 0, SECOND);
    tasks[1] = task_of(note_and_read, 1, SECOND);
    accesses[1] = (hm_access_spec){.pins = 1};
    tasks[0].jitter = MILLISECOND;
    hm_system system = system_with_flow(1, 2, 1);
    system.realtime = true;
    const recording run = finish(start(&system));
    CHECK(order_is("wre") && event_of(run, HM_EVENT_JOB, 1, 0)->overrun_reads == 0);
}

static void stop_instead(hm_job *job, void *context) {
    (void)context;
    hm_executive_stop(job->executive);
}

CASE(a_stop_ends_a_wait) {
    tasks[0] = task_of(write_own_number, 0, 1000 * SECOND);
    tasks[1] = task_of(note_and_read, 0, SECOND);
    tasks[2] = task_of(stop_instead, 0, SECOND);
    tasks[0].jitter = 100 * SECOND;
    tasks[2].offset = 20 * MILLISECOND;
    accesses[1] = (hm_access_spec){.fast = true};
    accesses[2] = (hm_access_spec){.fast = true, .delay = 1};
    const hm_system system = system_with_flow(2, 2, SECOND);
    CHECK(finish(start(&system)).ending == HM_STOPPED && order_is(""));
}

CASE(tables_that_break_the_rules_of_a_flow_are_refused) {
    tasks[0] = tasks[1] = task_of(read_value_due, 0, SECOND);
    const hm_access_spec bad[] = {
        {.pins = 0}, {.pins = 2}, {.pins = 1, .delay = 2}, {.write = true}};
    const hm_system system = system_with_flow(1, 2, SECOND);
    for (size_t i = 0; i < COUNT(bad); i++) {
        accesses[1] = bad[i];
        CHECK(hm_executive_size(&system) == 0);
    }
    accesses[1] = (hm_access_spec){.pins = 1};
    CHECK(hm_executive_size(&system) > 0);
    tasks[0].access_count = 2;
    CHECK(hm_executive_size(&system) == 0);
}
