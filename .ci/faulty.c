/*
 * Two periodic jobs with the fault that FAULT names. With MARKED they are a program's own threads,
 * and otherwise the user's code of a generated program. All run on one CPU, and every loop ends.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, SECOND = 1000000000, RIVAL_ROUNDS = 5, RARE_JOB = 4 };

static bool has_fault(const char *name) {
    const char *fault = getenv("FAULT");
    return fault != NULL && strcmp(fault, name) == 0;
}

static int64_t time_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static void sleep_until(int64_t due) {
    const struct timespec until = {due / SECOND, due % SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void work(int64_t length) {
    const int64_t end = time_on(CLOCK_THREAD_CPUTIME_ID) + length;
    while (time_on(CLOCK_THREAD_CPUTIME_ID) < end) {
    }
}

/* It stays on the caller's CPU. */
static pthread_t start(void *(*entry)(void *), int priority) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 18);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
    pthread_attr_setschedparam(&attributes, &(struct sched_param){.sched_priority = priority});
    if (pthread_create(&thread, &attributes, entry, NULL) != 0) {
        abort();
    }
    return thread;
}

static void *rival(void *unused) {
    for (int round = 0; round < RIVAL_ROUNDS; round++) {
        work(25 * MILLISECOND);
        sleep_until(time_on(CLOCK_MONOTONIC) + 100 * MILLISECOND);
    }
    return unused;
}

static void control(void) {
    work(MILLISECOND / 5);
}

static void logger(void) {
    static int jobs;
    work(MILLISECOND / 5);
    if (++jobs != RARE_JOB) {
        return;
    }
    if (has_fault("rival")) {
        pthread_detach(start(rival, 60));
    } else if (has_fault("sleep")) {
        sleep_until(time_on(CLOCK_MONOTONIC) + 200 * MILLISECOND);
    } else if (has_fault("exit")) {
        pthread_exit(NULL);
    } else if (has_fault("write")) {
        static char block[64 << 20];
        const int file = open("written", O_WRONLY | O_CREAT | O_TRUNC, 0600);
        if (write(file, block, sizeof block) < 0 || close(file) != 0) {
            abort();
        }
    }
}

#ifdef MARKED
#include "hemiola_measure.h"

static int64_t zero;

static void loop(const char *name, int64_t period, void (*job)(void)) {
    for (int64_t due = zero; due < zero + SECOND; due += period) {
        sleep_until(due);
        hm_mark_start_since(name, due);
        job();
        hm_mark_end();
    }
}

static void *control_loop(void *unused) {
    loop("control", 10 * MILLISECOND, control);
    return unused;
}

static void *logger_loop(void *unused) {
    loop("logger", 50 * MILLISECOND, logger);
    return unused;
}

int main(void) {
    if (hm_measure_begin(&(hm_measure_options){.file = "run.jsonl", .sampling = 250000}) != HM_OK) {
        return 1;
    }
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    zero = time_on(CLOCK_MONOTONIC) + 20 * MILLISECOND;
    const pthread_t threads[] = {start(control_loop, 20), start(logger_loop, 10)};
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return hm_measure_end() != HM_OK;
}
#else
#include <app/tasks/control.h>
#include <app/tasks/logger.h>

void control_task(control_job *job) {
    (void)job;
    control();
}

void logger_task(logger_job *job) {
    (void)job;
    logger();
}
#endif
