/* The synthetic job, and the stolen time that its stamps show. */
#include "../../tests/harness.h"
#include "../payload.h"

#include <hemiola/synthetic.h>

static recording run_measuring_stalls(hm_system *system, bool realtime) {
    system->witness = true;
    system->realtime = realtime;
    const recording run = finish(start(system));
    CHECK(run.ending == HM_COMPLETED);
    return run;
}

static hm_time total(recording run, hm_event_kind kind, hm_time from, hm_time until) {
    hm_time sum = 0;
    for (const hm_event *event = run.events; event < run.events + run.count; event++) {
        const hm_time end = event->finish < until ? event->finish : until;
        sum += event->kind == kind ? hm_later(0, end - hm_later(event->start, from)) : 0;
    }
    return sum;
}

CASE(preemption_neither_shortens_a_job_nor_counts_as_taken) {
    need_realtime();
    hm_task_spec tasks[] = {task_of(hm_synthetic_job, 0, SECOND),
                            task_of(hm_synthetic_job, 1, SECOND)};
    tasks[0].wcet = 40 * MILLISECOND;
    tasks[1].wcet = 40 * MILLISECOND;
    tasks[1].offset = 10 * MILLISECOND;
    hm_system system = system_of(tasks, 2, 11 * MILLISECOND);
    const recording run = run_measuring_stalls(&system, true);
    const hm_event *low = event_of(run, HM_EVENT_JOB, 0, 0);
    const hm_event *high = event_of(run, HM_EVENT_JOB, 1, 0);
    CHECK(low->cpu > tasks[0].wcet / 10 * 9 && low->execution < tasks[0].wcet / 100 * 101);
    const hm_time end = hm_later(low->finish, high->finish);
    CHECK(end > 75 * MILLISECOND);
    /* The core's time is all accounted for, and none of it twice. */
    const hm_time rest = end - low->execution - high->execution -
                         total(run, HM_EVENT_TAKEN, 0, end) - total(run, HM_EVENT_IDLE, 0, end);
    CHECK(rest > -MILLISECOND / 10 && rest < MILLISECOND);
}

static hm_time stolen_from;
static hm_time stolen_until;

static void steal(void *executive) {
    CHECK(hm_set_level(5) == HM_OK);
    hm_sleep_until(hm_zero(executive) + 5 * MILLISECOND);
    stolen_from = hm_now() - hm_zero(executive);
    do {
        stolen_until = hm_now() - hm_zero(executive);
    } while (stolen_until < stolen_from + 20 * MILLISECOND);
}

CASE(a_foreign_thread_counts_as_taken_but_only_while_a_job_is_due) {
    need_realtime();
    hm_task_spec task = task_of(hm_synthetic_job, 0, SECOND);
    task.wcet = 10 * MILLISECOND;
    task.offset = 15 * MILLISECOND;
    hm_system system = system_of(&task, 1, 16 * MILLISECOND);
    system.witness = true;
    system.realtime = true;
    hm_executive *executive = start(&system);
    hm_thread thief;
    CHECK(hm_thread_start(&thief, cpu(0), STACK, steal, executive) == HM_OK);
    hm_thread_join(&thief);
    const recording run = finish(executive);
    const hm_time from = hm_later(stolen_from, task.offset);
    const hm_time finish = event_of(run, HM_EVENT_JOB, 0, 0)->finish;
    CHECK(total(run, HM_EVENT_TAKEN, 0, task.offset) == 0);
    CHECK(finish < from || total(run, HM_EVENT_TAKEN, from, stolen_until) == stolen_until - from);
}

static void sleep_until_idle_thread_has_run(hm_job *job, void *context) {
    (void)context;
    while (job->core->idle_stamp < job->seen + 5 * MILLISECOND) {
        hm_sleep_until(hm_now() + MILLISECOND);
    }
}

CASE(a_job_that_sleeps_is_not_taken_time) {
    need_realtime();
    const hm_task_spec task = task_of(sleep_until_idle_thread_has_run, 0, SECOND);
    hm_system system = system_of(&task, 1, 1);
    system.watchdog = 60 * SECOND;
    const recording run = run_measuring_stalls(&system, true);
    const hm_time start = event_of(run, HM_EVENT_JOB, 0, 0)->start;
    CHECK(total(run, HM_EVENT_TAKEN, start, start + 5 * MILLISECOND) == 0);
    CHECK(total(run, HM_EVENT_IDLE, start, start + 5 * MILLISECOND) == 5 * MILLISECOND);
}

static void check_payloads(hm_job *job, void *context) {
    (void)context;
    uintptr_t value[100] = {0};
    for (size_t count = 2; count <= COUNT(value); count++) {
        for (size_t written = 0; written <= count; written++) {
            const size_t size = count * sizeof(uintptr_t);
            hm_payload older = hm_payload_at(value, size, true, written);
            hm_payload newer = hm_payload_at(value, size, true, written + 1);
            hm_payload read = hm_payload_at(value, size, false, 0);
            hm_payload_copy(&older, job, 0, count);
            hm_payload_copy(&newer, job, 0, written);
            hm_payload_copy(&read, job, 0, count);
            CHECK(read.torn == (written > 0 && written < count));
        }
    }
    hm_payload word = hm_payload_at(value, sizeof(uintptr_t), true, 7);
    hm_payload_copy(&word, job, 0, 1);
    word.write = false;
    hm_payload_copy(&word, job, 0, 1);
    CHECK(!word.torn);
    value[0]++;
    hm_payload_copy(&word, job, 0, 1);
    CHECK(word.torn);
}

CASE(a_payload_shows_a_tear_at_any_word) {
    const hm_task_spec task = task_of(check_payloads, 0, SECOND);
    hm_system system = system_of(&task, 1, 1);
    run_measuring_stalls(&system, false);
}

CASE(every_protection_keeps_values_whole) {
    enum { KINDS = 6 };
    static uintptr_t data[KINDS][3][8];
    hm_resource_spec resources[KINDS];
    hm_access_spec accesses[2][KINDS];
    hm_task_spec tasks[2];
    for (uint32_t r = 0; r < KINDS; r++) {
        /* The last is a channel again, with a fast reader. */
        const uint32_t protection = r <= HM_WORD ? r : HM_CHANNEL;
        const size_t size = r == HM_WORD ? sizeof(uintptr_t) : sizeof data[r][0];
        resources[r] = (hm_resource_spec){data[r], size, 3, protection};
        for (uint32_t t = 0; t < 2; t++) {
            accesses[t][r] = (hm_access_spec){
                .resource = r, .write = t == 0, .fast = r > HM_WORD, .count = 3, .length = 20000};
        }
    }
    for (uint32_t t = 0; t < 2; t++) {
        tasks[t] = task_of(hm_synthetic_job, 0, MILLISECOND + t * INT64_C(7000));
        tasks[t].core = t;
        tasks[t].wcet = MILLISECOND / 2;
        tasks[t].accesses = accesses[t];
        tasks[t].access_count = KINDS;
    }
    hm_system system = system_of(tasks, 2, 100 * MILLISECOND);
    system.resources = resources;
    system.resource_count = KINDS;
    system.watchdog = 60 * SECOND;
    const recording run = run_measuring_stalls(&system, false);
    for (size_t i = 0; i < run.count; i++) {
        CHECK(run.events[i].torn_reads == 0);
    }
    for (uint32_t r = 0; r < KINDS; r++) {
        CHECK(r == HM_WORD || data[r][0][0] != 0);
    }
}
