/* Linux's accounts of a process are this suite's evidence about memory and scheduling. */
#include "../../sync/locks/levels.h"
#include "../../tests/harness.h"
#include "../state.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void do_nothing(hm_job *job, void *context) {
    (void)job;
    (void)context;
}

static void overrun_once(hm_job *job, void *context) {
    (void)context;
    if (job->record.arrival == job->spec->offset) {
        hm_sleep_until(hm_now() + 5 * job->spec->period);
    }
}

CASE(after_an_overrun_every_job_runs_in_order_and_no_arrival_moves) {
    hm_task_spec tasks[] = {task_of(overrun_once, 0, MILLISECOND),
                            task_of(do_nothing, 0, 7 * MILLISECOND)};
    tasks[0].offset = 300;
    const hm_system system = system_of(tasks, 2, 50 * MILLISECOND);
    const recording run = finish(start(&system));
    CHECK(run.ending == HM_COMPLETED);
    hm_time last_finish = 0;
    for (size_t n = 0; n < 50; n++) {
        const hm_event *job = event_of(run, HM_EVENT_JOB, 0, n);
        CHECK(job != NULL && job->arrival == 300 + (hm_time)n * MILLISECOND);
        CHECK(job->start >= job->arrival && job->start >= last_finish);
        last_finish = job->finish;
    }
    CHECK(event_of(run, HM_EVENT_JOB, 0, 50) == NULL);
    CHECK(event_of(run, HM_EVENT_END, 1, 0)->arrival == 56 * MILLISECOND);
}

CASE(jitter_delays_releases) {
    hm_task_spec task = task_of(do_nothing, 0, 4 * MILLISECOND);
    task.jitter = 3 * MILLISECOND;
    const hm_system system = system_of(&task, 1, 80 * MILLISECOND);
    const recording run = finish(start(&system));
    int delayed = 0;
    for (size_t n = 0; n < 20; n++) {
        const hm_event *job = event_of(run, HM_EVENT_JOB, 0, n);
        delayed += job->start - job->arrival >= task.jitter;
    }
    CHECK(delayed >= 5);
}

CASE(a_full_ring_counts_what_it_loses) {
    hm_task_spec task = task_of(do_nothing, 0, MILLISECOND);
    task.trace_events = 4;
    const hm_system system = system_of(&task, 1, 10 * MILLISECOND);
    const recording run = finish(start(&system));
    CHECK(run.count == 5 && event_of(run, HM_EVENT_END, 0, 0)->dropped == 6);
}

CASE(stop_ends_a_run_without_waiting_for_the_next_release) {
    const hm_task_spec task = task_of(do_nothing, 0, 3600 * SECOND);
    const hm_system system = system_of(&task, 1, HM_NEVER);
    hm_executive *executive = start(&system);
    hm_event first;
    while (hm_executive_drain(executive, &first, 1) == 0) {
        hm_sleep_until(hm_now() + MILLISECOND);
    }
    hm_executive_stop(executive);
    const recording run = finish(executive);
    CHECK(run.ending == HM_STOPPED && run.count == 1 && run.events[0].arrival == task.period);
}

static void note_job(hm_job *job, void *context) {
    (void)context;
    note((char)('a' + job->record.task));
}

CASE(bad_tables_or_a_refused_cpu_run_no_job) {
    static char storage[1 << 21];
    static char data[2];
    const hm_resource_spec too_few = {data, 1, 2, HM_CHANNEL};
    const hm_access_spec accesses[] = {{.write = true}, {.write = false}};
    hm_task_spec tasks[] = {task_of(note_job, 0, MILLISECOND), task_of(note_job, 0, MILLISECOND)};
    hm_system system = system_of(tasks, 2, SECOND);
    hm_executive *executive;
    CHECK(hm_executive_start(&executive, &system, storage, 100) == HM_INVALID);
    system.cpus = (const uint32_t[]){cpu(0), UINT32_MAX - 1};
    tasks[1].core = 1;
    CHECK(hm_executive_start(&executive, &system, storage, sizeof storage) == HM_REFUSED);
    tasks[1].level = hm_levels() - 1;
    CHECK(hm_executive_size(&system) == 0);
    tasks[1].level = 0;
    tasks[1].accesses = accesses;
    tasks[1].access_count = 2;
    system.resources = &too_few;
    system.resource_count = 1;
    CHECK(hm_executive_size(&system) == 0);
    CHECK(order_is(""));
}

static void check_placement(hm_job *job, void *context) {
    struct sched_param parameter;
    CHECK(sched_getscheduler(0) == SCHED_FIFO && sched_getparam(0, &parameter) == 0);
    CHECK(parameter.sched_priority == job->spec->job_level + 1);
    CHECK(sched_getcpu() == (int)cpu(1 - job->spec->core));
    note_job(job, context);
}

CASE(jobs_run_on_their_cpus_at_their_levels) {
    need_realtime();
    hm_task_spec task = task_of(check_placement, 2, MILLISECOND);
    task.job_level = 4;
    hm_system system = system_of(&task, 1, 3 * MILLISECOND);
    system.cpus = (const uint32_t[]){cpu(1), cpu(0)};
    system.realtime = true;
    finish(start(&system));
    CHECK(order_is("aaa"));
}

static hm_signal cues[3];
static _Atomic(uint32_t) displaced;
static _Atomic(uint32_t) served;

static void hold(hm_job *job, void *context) {
    (void)context;
    hm_access_begin(job, 0);
    hm_signal_raise(&cues[1]);
    spin_until(&displaced);
    hm_access_end(job);
}

static void suspend_and_resume(hm_job *job, void *context) {
    (void)context;
    /* Bodies that cooperate must not suspend, so this one does that at its own level. */
    hm_actor_lower(&job->actor, job->spec->level);
    hm_signal_wait(&cues[1], HM_NEVER);
    hm_actor_raise(&job->actor, job->spec->job_level);
    hm_signal_raise(&cues[2]);
    hm_access_begin(job, 0);
    note('[');
    served = 1;
    hm_access_end(job);
    note(']');
}

static void displace(hm_job *job, void *context) {
    (void)context;
    hm_actor_lower(&job->actor, job->spec->level);
    hm_signal_wait(&cues[2], HM_NEVER);
    hm_actor_raise(&job->actor, job->spec->job_level);
    const bool is_preemptive = job->spec->job_level == job->spec->level;
    if (is_preemptive) {
        hm_access_begin(job, 1);
    }
    note('d');
    displaced = 1;
    spin_until(&served);
    note('d');
    if (is_preemptive) {
        hm_access_end(job);
    }
}

/* A non-preemptive job waits for an MPCP lock, and a less urgent job takes its core meanwhile. */
static void resume_over(bool lock_holder) {
    enum { LOCAL_CEILING = 2, NON_PREEMPTIVE, MPCP_CEILING };
    need_realtime();
    need_two_cpus();
    static char data;
    const hm_resource_spec resources[] = {{&data, 1, 1, HM_MPCP}, {&data, 1, 1, HM_CEILING}};
    const hm_access_spec accesses[] = {{.ceiling = MPCP_CEILING},
                                       {.resource = 1, .ceiling = LOCAL_CEILING}};
    hm_task_spec tasks[] = {task_of(hold, 0, SECOND), task_of(suspend_and_resume, 1, SECOND),
                            task_of(displace, 0, SECOND)};
    for (uint32_t t = 0; t < 3; t++) {
        tasks[t].core = t > 0;
        tasks[t].job_level = t == 2 && lock_holder ? 0 : NON_PREEMPTIVE;
        tasks[t].accesses = accesses;
        tasks[t].access_count = 2;
    }
    hm_system system = system_of(tasks, 3, 1);
    system.resources = resources;
    system.resource_count = 2;
    system.realtime = true;
    CHECK(finish(start(&system)).ending == HM_COMPLETED);
    CHECK(order_is("d[d]"));
}

IN_BOTH_MODES(a_resumed_job_does_not_preempt_a_non_preemptive_one) {
    resume_over(false);
}

IN_BOTH_MODES(a_resumed_job_does_not_preempt_the_holder_of_a_local_lock) {
    resume_over(true);
}

static _Atomic(bool) inside;

static void hold_for_a_while(hm_job *job, void *context) {
    (void)context;
    hm_access_begin(job, 0);
    inside = true;
    for (const hm_time until = hm_now() + 2 * MILLISECOND; hm_now() < until;) {
    }
    inside = false;
    hm_access_end(job);
}

static void find_nobody_inside(hm_job *job, void *context) {
    (void)job;
    (void)context;
    CHECK(!inside);
}

IN_BOTH_MODES(no_job_starts_in_a_section_whose_ceiling_it_is_not_above) {
    need_realtime();
    static char data;
    const hm_resource_spec resource = {&data, 1, 1, HM_CEILING};
    const hm_access_spec access = {.ceiling = 1};
    hm_task_spec tasks[] = {task_of(hold_for_a_while, 0, 5 * MILLISECOND),
                            task_of(find_nobody_inside, 1, MILLISECOND)};
    tasks[0].accesses = &access;
    tasks[0].access_count = 1;
    hm_system system = system_of(tasks, 2, 50 * MILLISECOND);
    system.resources = &resource;
    system.resource_count = 1;
    system.realtime = true;
    CHECK(finish(start(&system)).ending == HM_COMPLETED);
}

static pthread_key_t key;
static int policy_at_exit = -1;

static void note_policy(void *unused) {
    (void)unused;
    policy_at_exit = sched_getscheduler(0);
}

static void leave_a_destructor(hm_job *job, void *context) {
    (void)context;
    CHECK(sched_getscheduler(0) == SCHED_FIFO && pthread_setspecific(key, job) == 0);
}

CASE(a_threads_destructors_run_at_normal_priority) {
    need_realtime();
    CHECK(pthread_key_create(&key, note_policy) == 0);
    const hm_task_spec task = task_of(leave_a_destructor, 0, SECOND);
    hm_system system = system_of(&task, 1, MILLISECOND);
    system.realtime = true;
    CHECK(finish(start(&system)).ending == HM_COMPLETED && policy_at_exit == SCHED_OTHER);
}

static long page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

enum { NEW_BYTES = 1 << 17 };

static size_t heap_in_first_job;
static size_t heap_in_last_job;

static void use_memory(hm_job *job, void *context) {
    (void)context;
    volatile char frame[STACK / 2];
    volatile char *data = hm_access_begin(job, 0);
    const long before = page_faults();
    for (size_t at = 0; at < sizeof frame; at += 512) {
        frame[at] = 1;
        data[at] = frame[at];
    }
    CHECK(page_faults() == before);
    hm_access_end(job);
    heap_in_last_job = mallinfo2().uordblks;
    heap_in_first_job = job->record.arrival == 0 ? heap_in_last_job : heap_in_first_job;
}

static void touch_new_pages_in_third(hm_job *job, void *context) {
    volatile char *pages = context;
    for (size_t at = 0; job->maxima.jobs == 2 && at < NEW_BYTES; at += 512) {
        pages[at] = 1;
    }
}

CASE(page_faults_are_recorded_just_before_their_job) {
    need_realtime();
    hm_task_spec task = task_of(touch_new_pages_in_third, 0, MILLISECOND);
    task.context = mmap(NULL, NEW_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    hm_system system = system_of(&task, 1, 5 * MILLISECOND);
    system.realtime = true;
    system.witness = true;
    const recording run = finish(start(&system));
    const hm_event *before = event_of(run, HM_EVENT_JOB, 0, 2) - 1;
    CHECK(before->kind == HM_EVENT_FAULTS && before->count >= NEW_BYTES / sysconf(_SC_PAGESIZE));
}

CASE(jobs_meet_no_page_fault_and_nothing_is_allocated) {
    static char data[2][STACK / 2];
    const hm_resource_spec resource = {data, sizeof data[0], 2, HM_CHANNEL};
    const hm_access_spec access = {.write = true};
    hm_task_spec task = task_of(use_memory, 0, MILLISECOND);
    task.accesses = &access;
    task.access_count = 1;
    hm_system system = system_of(&task, 1, 20 * MILLISECOND);
    system.resources = &resource;
    system.resource_count = 1;
    page_faults();
    CHECK(finish(start(&system)).ending == HM_COMPLETED);
    CHECK(heap_in_first_job > 0 && heap_in_last_job == heap_in_first_job);
}
