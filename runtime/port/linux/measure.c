/* Measuring on Linux. It needs nothing else of the port, so that it can be shipped alone. */
#include "../measuring.h"
#include "timespec.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TASKS = 16, EVENTS = 4096, NAP = 10000000, LEAST_SAMPLING = 50000, HELPER_STACK = 1 << 18 };

static _Thread_local hm_runner own_runner;

static hm_measure_options given;
static pthread_t helpers[1 + CPU_SETSIZE];
static size_t helper_count;
static atomic_bool is_ending;

/* Not a stream: a child that the program forks would write its buffer again. */
static struct {
    int descriptor;
    bool has_failed;
    size_t length;
    char buffer[1 << 16];
} file;

static hm_time time_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return hm_from_timespec(time);
}

static void nap_until(hm_time instant) {
    const struct timespec until = hm_to_timespec(instant);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

hm_time hm_probe_now(void) {
    return time_on(CLOCK_MONOTONIC);
}

hm_figure hm_probe_running(hm_time instant) {
    (void)instant;
    return (hm_figure)time_on(CLOCK_THREAD_CPUTIME_ID);
}

hm_runner *hm_runner_hold(hm_figure *before) {
    *before = 0;
    return &own_runner;
}

void hm_runner_release(hm_figure before) {
    (void)before;
}

uint16_t hm_probe_cpu(void) {
    return (uint16_t)sched_getcpu();
}

const void *hm_probe_thread(void) {
    return &own_runner;
}

bool hm_probe_priority(int32_t *priority) {
    struct sched_param parameters = {0};
    sched_getparam(0, &parameters);
    *priority = parameters.sched_priority;
    return *priority > 0;
}

uint32_t hm_probe_increment(_Atomic(uint32_t) *number) {
    return atomic_fetch_add_explicit(number, 1, memory_order_relaxed);
}

static void flush_file(void) {
    for (size_t done = 0; done < file.length && !file.has_failed;) {
        const ssize_t more = write(file.descriptor, file.buffer + done, file.length - done);
        file.has_failed = more == 0 || (more < 0 && errno != EINTR);
        done += more > 0 ? (size_t)more : 0;
    }
    file.length = 0;
}

static void add_to_file(const char *text, size_t length) {
    if (length > sizeof file.buffer - file.length) {
        flush_file();
    }
    memcpy(file.buffer + file.length, text, length);
    file.length += length;
}

static void *write_trace(void *unused) {
    (void)unused;
    const bool is_serial = given.file == NULL;
    hm_probes_write_header(is_serial ? given.output : add_to_file, is_serial, given.sampling);
    while (!is_ending) {
        (void)hm_probes_write_round();
        flush_file();
        nap_until(hm_probe_now() + NAP);
    }
    hm_probes_write_end();
    flush_file();
    return NULL;
}

/* No thread of the program can delay this one, so its lateness is a stall. */
static void *watch_cpu(void *probe) {
    hm_record stall = {.kind = HM_RECORD_STALL, .cpu = hm_probe_cpu()};
    while (hm_measured.is_on) {
        stall.start = hm_probe_now() + given.sampling;
        nap_until(stall.start);
        stall.finish = hm_probe_now();
        if (stall.finish - stall.start > given.sampling / 4) {
            hm_probe_push(probe, &stall);
        }
    }
    return NULL;
}

/* With `cpu`, at the highest priority on that CPU; otherwise as a normal thread. */
static bool start_helper(void *(*entry)(void *), void *argument, const cpu_set_t *cpu) {
    const int policy = cpu != NULL ? SCHED_FIFO : SCHED_OTHER;
    const struct sched_param parameters = {.sched_priority = sched_get_priority_max(policy)};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, HELPER_STACK);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, policy);
    pthread_attr_setschedparam(&attributes, &parameters);
    if (cpu != NULL) {
        pthread_attr_setaffinity_np(&attributes, sizeof *cpu, cpu);
    }
    /* The program's signals are not for these threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool has_started =
        pthread_create(&helpers[helper_count], &attributes, entry, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    helper_count += has_started;
    return has_started;
}

/* Without the right to do so, the trace says that nobody looked for stalls. */
static void start_watching(const cpu_set_t *cpus) {
    for (size_t cpu = 0; cpu < CPU_SETSIZE && given.sampling > 0; cpu++) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, cpus) && !start_helper(watch_cpu, hm_probe_claim(), &one) &&
            helper_count == 0) {
            given.sampling = 0;
        }
    }
}

static void join_helpers(void) {
    hm_measured.is_on = false;
    is_ending = true;
    while (helper_count > 0) {
        pthread_join(helpers[--helper_count], NULL);
    }
    if (given.file != NULL && close(file.descriptor) != 0) {
        file.has_failed = true;
    }
}

hm_status hm_measure_begin(const hm_measure_options *options) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (options->sampling > 0) {
        sched_getaffinity(0, sizeof cpus, &cpus);
    }
    const uint32_t tasks = options->tasks > 0 ? options->tasks : TASKS;
    const uint32_t events = options->events > 0 ? options->events : EVENTS;
    const uint32_t count = tasks + (uint32_t)CPU_COUNT(&cpus);
    const size_t bytes = count >= tasks ? hm_probes_size(count, events) : 0;
    if (hm_measured.probes != NULL || bytes == 0 ||
        (options->file == NULL) == (options->output == NULL) ||
        (options->sampling != 0 && options->sampling < LEAST_SAMPLING)) {
        return HM_INVALID;
    }
    /* It is never freed, since a thread may be within a mark at any time. */
    void *storage = malloc(bytes);
    if (storage == NULL) {
        return HM_EXHAUSTED;
    }
    given = *options;
    if (given.file != NULL) {
        file.descriptor = open(given.file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    }
    if (given.file != NULL && file.descriptor < 0) {
        free(storage);
        return HM_REFUSED;
    }
    hm_probes_start(storage, count, events);
    start_watching(&cpus);
    if (!start_helper(write_trace, NULL, NULL)) {
        join_helpers();
        return HM_EXHAUSTED;
    }
    return HM_OK;
}

hm_status hm_measure_end(void) {
    if (helper_count == 0) {
        return HM_INVALID;
    }
    join_helpers();
    return file.has_failed ? HM_EXHAUSTED : HM_OK;
}
