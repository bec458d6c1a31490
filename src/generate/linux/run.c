/* Runs the program on Linux, with its trace in a file. */
#include "interrupted.h"
#include "placement.h"

#include <app/program.h>
#include <app/run.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define SECOND INT64_C(1000000000)

enum { CANNOT_START = 2 };

static FILE *trace;
atomic_bool app_is_interrupted;

static void write_trace(const char *text, size_t length) {
    (void)fwrite(text, 1, length, trace);
}

static void say(const char *text, size_t length) {
    (void)fwrite(text, 1, length, stderr);
}

/* The trace is flushed as the run goes, so that a crash loses only its last moments. */
static bool go_on(void) {
    if (trace != NULL) {
        (void)fflush(trace);
    }
    return !atomic_load(&app_is_interrupted);
}

/* A setting of the kernel's that is in microseconds. Not positive if there is none. */
static hm_time setting(const char *path) {
    char text[32] = "";
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        return 0;
    }
    const hm_time microseconds = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    (void)fclose(file);
    return microseconds * 1000;
}

/* Since 6.12, Linux gives starved normal threads 5% of each second, whatever its settings are. */
static bool has_fair_server(void) {
    struct utsname system;
    char *rest = NULL;
    const long major = uname(&system) == 0 ? strtol(system.release, &rest, 10) : 0;
    return major > 6 || (major == 6 && strtol(rest + 1, NULL, 10) >= 12);
}

static void find_throttle(hm_run_options *options) {
    const hm_time runtime = setting("/proc/sys/kernel/sched_rt_runtime_us");
    const hm_time period = setting("/proc/sys/kernel/sched_rt_period_us");
    if (runtime > 0 && runtime < period) {
        options->throttle_runtime = runtime;
        options->throttle_period = period;
    } else if (has_fair_server()) {
        options->throttle_runtime = SECOND / 100 * 95;
        options->throttle_period = SECOND;
    }
}

static bool open_trace(const char *path) {
    static char buffer[1 << 16];
    trace = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (trace == NULL) {
        (void)fprintf(stderr, "error: cannot write %s: %s\n", path, strerror(errno));
    } else if (trace != stdout) {
        (void)setvbuf(trace, buffer, _IOFBF, sizeof buffer);
    }
    return trace != NULL;
}

int app_run(const app_options *given) {
    hm_run_options options = {
        .duration = given->duration > 0 ? given->duration : HM_NEVER,
        .sampling = given->sampling,
        .watchdog = given->watchdog,
        .recorder = given->recorder,
        .lock_memory = true,
        .stay_awake = !given->let_sleep,
        .trace_accesses = !given->no_accesses,
        .serial = given->serial,
        .trace = given->trace != NULL ? write_trace : NULL,
        .say = say,
        .go_on = go_on,
        .advice = "run as root, or raise `ulimit -r`; in Docker, add `--cap-add SYS_NICE`"};
    (void)hm_set_level(HM_LEVEL_NORMAL);
    if (!place(given, app_program.system->core_count, &options) ||
        (given->trace != NULL && !open_trace(given->trace))) {
        return CANNOT_START;
    }
    find_throttle(&options);
    hm_set_backstop((given->watchdog > 0 ? given->watchdog : app_program.system->watchdog) +
                    2 * SECOND);

    /* It is never freed, since the user's threads may release tasks until the process ends. */
    static void *storage;
    const size_t bytes = hm_program_size(&app_program, &options);
    storage = bytes > 0 ? malloc(bytes) : NULL;
    const int status = hm_program_run(&app_program, &options, storage, bytes);
    if (trace != NULL && (fflush(trace) != 0 || ferror(trace))) {
        (void)fprintf(stderr, "error: not all of the trace could be written to %s\n", given->trace);
        return CANNOT_START;
    }
    return status;
}
