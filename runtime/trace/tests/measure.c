/* Measuring real threads, while another one writes their trace. */
#include "../../tests/harness.h"

#include <hemiola/measure.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, JOBS = 3000 };

static size_t jobs;
static size_t complete;
static size_t ends;

static void count_lines(const char *text, size_t length) {
    char line[300] = "";
    CHECK(length < sizeof line);
    memcpy(line, text, length);
    jobs += strstr(line, "\"job\"") != NULL;
    complete = strstr(line, "\"probe\",0,") != NULL ? 0 : complete;
    complete += strstr(line, "\"worker\",false,false,0,1,3000,") != NULL;
    ends += strstr(line, "\"end\"") != NULL;
}

static void work(void *barrier) {
    _Atomic(uint32_t) *started = barrier;
    for (int job = 0; job < JOBS; job++) {
        hm_mark_start("worker");
        HM_MARK_READ("shared", int);
        hm_mark_end();
    }
    /* A later thread might be taken for one that has ended. */
    for ((*started)++; *started < THREADS;) {
        hm_sleep_until(hm_now() + MILLISECOND);
    }
}

CASE(every_job_of_every_thread_is_written) {
    static hm_thread threads[THREADS];
    static _Atomic(uint32_t) started;
    CHECK(hm_measure_begin(&(hm_measure_options){.output = count_lines}) == HM_OK);
    for (uint32_t t = 0; t < THREADS; t++) {
        CHECK(hm_thread_start(&threads[t], cpu(t % 2), STACK, work, &started) == HM_OK);
    }
    for (uint32_t t = 0; t < THREADS; t++) {
        hm_thread_join(&threads[t]);
    }
    CHECK(hm_measure_end() == HM_OK);
    CHECK(jobs == (size_t)THREADS * JOBS && complete == THREADS && ends == 1);
}

static _Atomic(uint32_t) has_stall;

static void look_for_stall(const char *text, size_t length) {
    char line[300] = "";
    char wanted[32];
    CHECK(length < sizeof line);
    memcpy(line, text, length);
    (void)snprintf(wanted, sizeof wanted, "\"stall\",%u,", (unsigned)cpu(1));
    has_stall |= strstr(line, wanted) != NULL;
}

static void work_until_stalled(void *unused) {
    (void)unused;
    const hm_time give_up = hm_now() + 20 * SECOND;
    while (!has_stall) {
        CHECK(hm_now() < give_up);
        hm_mark_start("worker");
        hm_mark_end();
        hm_sleep_until(hm_now() + MILLISECOND);
    }
}

/* An isolated CPU is one that the caller does not have, and to which a thread is pinned. */
CASE(stalls_are_seen_on_a_cpu_outside_those_of_the_caller) {
    need_realtime();
    need_two_cpus();
    const pid_t child = fork();
    if (child == 0) {
        static hm_thread thread;
        CHECK(hm_confine((const uint32_t[]){cpu(0)}, 1) == HM_OK);
        const hm_measure_options options = {.output = look_for_stall, .sampling = MILLISECOND};
        CHECK(hm_measure_begin(&options) == HM_OK);
        CHECK(hm_thread_start(&thread, cpu(1), STACK, work_until_stalled, NULL) == HM_OK);
        hm_thread_join(&thread);
        _exit(hm_measure_end() != HM_OK);
    }
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        hm_sleep_until(hm_now() + 30 * MILLISECOND);
        (void)kill(child, SIGSTOP);
        hm_sleep_until(hm_now() + 5 * MILLISECOND);
        (void)kill(child, SIGCONT);
    }
    CHECK(status == 0);
}

CASE(wrong_options_are_refused_and_leave_the_marks_harmless) {
    CHECK(hm_measure_begin(&(hm_measure_options){0}) == HM_INVALID);
    CHECK(hm_measure_begin(&(hm_measure_options){.output = count_lines, .events = 3}) ==
          HM_INVALID);
    CHECK(hm_measure_begin(&(hm_measure_options){.output = count_lines, .sampling = 1}) ==
          HM_INVALID);
    CHECK(hm_measure_begin(&(hm_measure_options){.file = "/no/such/folder"}) == HM_REFUSED);
    hm_mark_start("early");
    hm_mark_wait();
    hm_mark_end();
    CHECK(hm_measure_end() == HM_INVALID);
    CHECK(hm_measure_begin(&(hm_measure_options){.file = "/dev/full"}) == HM_OK);
    CHECK(hm_measure_begin(&(hm_measure_options){.output = count_lines}) == HM_INVALID);
    CHECK(hm_measure_end() == HM_EXHAUSTED);
}
