/* Implicit communication and logical execution time. */
#include "../../tests/harness.h"
#include "../state.h"

#include <hemiola/synthetic.h>

enum { READ, WRITE };

static uint64_t data[64];
static hm_resource_spec shared = {data, sizeof *data, 1, HM_MSRP};
static hm_access_spec both_ways[] = {{.count = 1, .pins = 1}, {.write = true, .count = 1}};

static hm_task_spec user_of(void (*body)(hm_job *, void *), hm_time period, uint32_t communication,
                            const hm_access_spec *accesses, uint32_t count) {
    hm_task_spec task = task_of(body, 0, period);
    task.communication = communication;
    task.accesses = accesses;
    task.access_count = count;
    task.deadline = period;
    return task;
}

static recording run_with(const hm_task_spec *tasks, uint32_t count, hm_time duration) {
    static hm_system system;
    system = system_of(tasks, count, duration);
    system.resources = &shared;
    system.resource_count = 1;
    system.trace_accesses = true;
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED);
    return run;
}

/* Gives UINT64_MAX for a read that was refused. */
static uint64_t get(hm_job *job) {
    const uint64_t value = *(const uint64_t *)hm_access_begin(job, READ);
    return hm_access_end(job) == HM_OK ? value : UINT64_MAX;
}

static void put(hm_job *job, uint64_t value) {
    *(uint64_t *)hm_access_begin(job, job->spec->access_count - 1) = value;
    CHECK(hm_access_end(job) == HM_OK);
}

static hm_signal turns[2];

static void take_turns(uint32_t own) {
    hm_signal_raise(&turns[1 - own]);
    hm_signal_wait(&turns[own], HM_NEVER);
}

static void work_on_a_copy(hm_job *job, void *context) {
    (void)context;
    if (job->maxima.jobs == 0) {
        take_turns(0);
        CHECK(get(job) == 5);
        put(job, 7);
        CHECK(get(job) == 7);
        take_turns(0);
    } else {
        CHECK(get(job) == 7);
        take_turns(0);
    }
}

static void interfere(hm_job *job, void *context) {
    (void)context;
    hm_signal_wait(&turns[1], HM_NEVER);
    put(job, 6);
    take_turns(1);
    CHECK(get(job) == 6);
    take_turns(1);
    CHECK(get(job) == 7);
    put(job, 8);
    hm_signal_raise(&turns[0]);
}

CASE(an_implicit_job_reads_at_its_start_and_writes_at_its_end_what_it_has_written) {
    data[0] = 5;
    const hm_task_spec tasks[] = {user_of(work_on_a_copy, MILLISECOND, HM_IMPLICIT, both_ways, 2),
                                  user_of(interfere, SECOND, HM_DIRECT, both_ways, 2)};
    const recording run = run_with(tasks, 2, 2 * MILLISECOND);
    CHECK(data[0] == 8);
    const uint32_t sections[] = {READ, WRITE, READ};
    for (size_t n = 0; n < COUNT(sections); n++) {
        CHECK(event_of(run, HM_EVENT_ACCESS, 0, n)->access == sections[n]);
    }
    CHECK(event_of(run, HM_EVENT_ACCESS, 0, COUNT(sections)) == NULL);
}

CASE(synthetic_values_stay_whole_through_copies_of_any_size) {
    both_ways[READ].length = both_ways[WRITE].length = 1000;
    hm_task_spec tasks[] = {user_of(hm_synthetic_job, MILLISECOND, HM_IMPLICIT, both_ways, 2),
                            user_of(hm_synthetic_job, MILLISECOND, HM_DIRECT, both_ways, 2)};
    tasks[1].core = 1;
    for (shared.size = 7; shared.size < 40; shared.size += 9) {
        shared.data = (char *)data + 8 * shared.size + shared.size % 3;
        const recording run = run_with(tasks, 2, 5 * MILLISECOND);
        for (size_t i = 0; i < run.count; i++) {
            CHECK(run.events[i].torn_reads == 0);
        }
    }
}

/* A value names its writer and the instant from which it shows. */
static uint64_t value_of(uint32_t task, hm_time shows) {
    return (uint64_t)(shows / MILLISECOND) * 10 + task;
}

static void write_own_deadline(hm_job *job, void *context) {
    (void)context;
    put(job, 1);
    put(job, value_of(job->record.task, hm_job_arrival(job) + job->spec->deadline));
}

static uint64_t value_at(const hm_task_spec *writers, hm_time instant) {
    uint64_t latest = 5;
    for (uint32_t w = 0; w < 2; w++) {
        for (hm_time shows = writers[w].offset + writers[w].deadline; shows <= instant;
             shows += writers[w].period) {
            latest = value_of(w, shows) > latest ? value_of(w, shows) : latest;
        }
    }
    return latest;
}

static _Atomic(uint32_t) good_reads;

static void read_late(hm_job *job, void *context) {
    (void)context;
    hm_sleep_until(hm_zero(job->executive) + hm_job_arrival(job) + job->spec->deadline / 2);
    const uint64_t value = get(job);
    CHECK(value == UINT64_MAX ||
          value == value_at(job->executive->system->tasks, hm_job_arrival(job)));
    good_reads += value != UINT64_MAX;
}

static void read_now(hm_job *job, void *context) {
    (void)context;
    const hm_time zero = hm_zero(job->executive);
    const uint64_t value = get(job);
    CHECK(value <= value_at(job->executive->system->tasks, hm_now() - zero));
}

/* The second reader is always several jobs behind, and each writer has only its planned buffers. */
CASE(a_let_job_reads_what_showed_at_its_arrival_however_late_it_runs) {
    data[0] = 5;
    const hm_access_spec writes[] = {{.write = true, .count = 2, .buffers = 7},
                                     {.write = true, .count = 2, .buffers = 9}};
    const hm_access_spec reads[] = {{.count = 1, .pins = 1}, {.count = 1, .pins = 3}};
    shared = (hm_resource_spec){data, sizeof *data, 16, HM_TIMED};
    hm_task_spec tasks[] = {user_of(write_own_deadline, 20 * MILLISECOND, HM_LET, &writes[0], 1),
                            user_of(write_own_deadline, 10 * MILLISECOND, HM_LET, &writes[1], 1),
                            user_of(read_late, 90 * MILLISECOND, HM_LET, &reads[0], 1),
                            user_of(read_late, 40 * MILLISECOND, HM_LET, &reads[1], 1),
                            user_of(read_now, 7 * MILLISECOND, HM_DIRECT, &reads[0], 1)};
    tasks[1].deadline = 30 * MILLISECOND;
    tasks[1].core = tasks[3].core = 1;
    tasks[3].deadline = 200 * MILLISECOND;
    tasks[2].offset = 10 * MILLISECOND;
    run_with(tasks, 5, 400 * MILLISECOND);
    /* A stall may refuse some of the 15. */
    CHECK(good_reads >= 8);
}

static void write_too_late(hm_job *job, void *context) {
    (void)context;
    hm_signal_wait(&turns[0], HM_NEVER);
    put(job, 9);
}

static void find_it_missing(hm_job *job, void *context) {
    (void)context;
    CHECK(get(job) == (hm_job_arrival(job) == 0 ? 0 : UINT64_MAX));
    if (hm_job_arrival(job) > 0) {
        hm_signal_raise(&turns[0]);
    }
}

CASE(a_let_read_is_refused_if_its_writer_has_missed_its_deadline) {
    both_ways[WRITE].buffers = 3;
    shared = (hm_resource_spec){data, sizeof *data, 3, HM_TIMED};
    hm_task_spec tasks[] = {user_of(write_too_late, SECOND, HM_LET, &both_ways[WRITE], 1),
                            user_of(find_it_missing, 2 * MILLISECOND, HM_LET, both_ways, 1)};
    tasks[0].deadline = 2 * MILLISECOND;
    const recording run = run_with(tasks, 2, 3 * MILLISECOND);
    CHECK(event_of(run, HM_EVENT_JOB, 1, 1)->overrun_reads == 1);
}

static void count_up(hm_job *job, void *context) {
    (void)context;
    put(job, job->maxima.jobs + 1);
    if (job->maxima.jobs == 19) {
        hm_signal_raise(&turns[0]);
    }
}

static void fall_behind(hm_job *job, void *context) {
    (void)context;
    if (job->maxima.jobs == 0) {
        hm_signal_wait(&turns[0], HM_NEVER);
    }
    const uint64_t value = get(job);
    CHECK(value == job->maxima.jobs || value == UINT64_MAX);
    CHECK(job->maxima.jobs != 0 || value == 0);
    CHECK(job->maxima.jobs != 5 || value == UINT64_MAX);
}

CASE(a_let_reader_that_is_later_than_planned_gets_its_value_or_none) {
    both_ways[WRITE].buffers = 3;
    shared = (hm_resource_spec){data, sizeof *data, 3, HM_TIMED};
    const hm_task_spec tasks[] = {user_of(count_up, MILLISECOND, HM_LET, &both_ways[WRITE], 1),
                                  user_of(fall_behind, MILLISECOND, HM_LET, both_ways, 1)};
    run_with(tasks, 2, 20 * MILLISECOND);
}

CASE(a_let_task_needs_timed_resources_with_enough_buffers) {
    const hm_task_spec task = user_of(count_up, SECOND, HM_LET, both_ways, 2);
    hm_system system = system_of(&task, 1, SECOND);
    system.resources = &shared;
    system.resource_count = 1;
    shared.buffers = both_ways[WRITE].buffers = 3;
    CHECK(hm_executive_size(&system) == 0);
    shared.protection = HM_TIMED;
    CHECK(hm_executive_size(&system) > 0);
    both_ways[WRITE].buffers = 2;
    CHECK(hm_executive_size(&system) == 0);
}
