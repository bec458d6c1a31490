/* A board's main(): its settings, and on an emulator its command line. It uses no stdio. */
#include <app/run.h>

#define MILLISECOND INT64_C(1000000)

enum { CANNOT_START = 2 };

/* For a board that has no command line. user.cmake may define these for `app`. */
#ifndef APP_DURATION_MS
#define APP_DURATION_MS 0 /* No end. */
#endif
#ifndef APP_TRACE
#define APP_TRACE 0
#endif
#ifndef APP_CONSOLE
#define APP_CONSOLE 1
#endif
#ifndef APP_RECORDER
#define APP_RECORDER 0
#endif
#ifndef APP_WATCHDOG_MS
#define APP_WATCHDOG_MS 0 /* The plan's. */
#endif

static app_options given = {.duration = MILLISECOND * (APP_DURATION_MS),
                            .watchdog = MILLISECOND * (APP_WATCHDOG_MS),
                            .recorder = APP_RECORDER,
                            .trace = APP_TRACE || APP_RECORDER ? "-" : NULL};

/* It defines start(), which calls app_run() with `given`. */
#include "start.h"

#if APP_CONSOLE && defined(HM_BOARD_EMULATED) && !(defined(APP_IMAGE) && APP_IMAGE > 0)
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_TIME INT64_C(100000000000000000)
#define SHORTEST_SAMPLING 50000

static const char usage[] =
    "Usage: app [OPTION]...\n"
    "\n"
    "  --duration TIME  how long jobs keep arriving, such as 5s [default: for ever]\n"
    "  --trace -        print a trace for `hemiola check` on the serial line\n"
    "  --no-accesses    leave the accesses out of it\n"
    "  --recorder       keep only maxima and the last events before a miss, and write at the end\n"
    "  --watchdog TIME  how long a core may stay busy [default: from the bounds]\n"
    "  --sampling TIME  with the general executive, how often to look for stalls\n"
    "  --help           print this\n";

static void say(const char *text) {
    for (; *text != '\0'; text++) {
        (void)write(STDOUT_FILENO, text, 1);
    }
}

static _Noreturn void refuse(const char *cause, const char *word) {
    say("error: ");
    say(cause);
    say(" `");
    say(word);
    say("`\n  = help: see `app --help`\n");
    exit(CANNOT_START);
}

/* What follows `prefix` in `text`, or NULL if it does not begin so. */
static const char *after(const char *text, const char *prefix) {
    for (; *prefix != '\0'; prefix++) {
        if (*text++ != *prefix) {
            return NULL;
        }
    }
    return text;
}

static bool is(const char *text, const char *word) {
    const char *rest = after(text, word);
    return rest != NULL && *rest == '\0';
}

static hm_time read_time(const char *text) {
    const char *unit = text;
    while ((*unit >= '0' && *unit <= '9') || *unit == '.') {
        unit++;
    }
    uint32_t worth = is(unit, "s")                             ? 1000000000
                     : is(unit, "ms")                          ? 1000000
                     : is(unit, "us") || is(unit, "\302\265s") ? 1000
                                                               : is(unit, "ns");
    hm_time time = 0;
    const char *digit = text;
    for (; digit < unit && *digit != '.' && time <= LONGEST_TIME; digit++) {
        time = 10 * time + (hm_time)worth * (*digit - '0');
    }
    for (digit += *digit == '.'; digit < unit && *digit != '.' && time <= LONGEST_TIME; digit++) {
        worth /= 10;
        time += (hm_time)worth * (*digit - '0');
    }
    if (digit < unit || time < 1 || time > LONGEST_TIME) {
        refuse("a time is a positive number with ns, us, ms or s, and not", text);
    }
    return time;
}

/* The value if the word at `*at` is this option, as `--name VALUE` or `--name=VALUE`, or NULL. */
static const char *value_of(const char *name, char ***at) {
    const char *rest = after(**at, name);
    if (rest == NULL || (*rest != '\0' && *rest != '=')) {
        return NULL;
    }
    if (*rest == '\0' && *++*at == NULL) {
        refuse("a value must follow", name);
    }
    return *rest == '=' ? rest + 1 : **at;
}

static void read_option(char ***at) {
    const char *value = NULL;
    if ((value = value_of("--duration", at)) != NULL) {
        given.duration = read_time(value);
    } else if ((value = value_of("--trace", at)) != NULL) {
        given.trace = value;
        if (!is(value, "-")) {
            refuse("a board has no files: use `--trace -` and save the output, and not", value);
        }
    } else if ((value = value_of("--watchdog", at)) != NULL) {
        if ((given.watchdog = read_time(value)) < MILLISECOND) {
            refuse("--watchdog is at least 1ms, and not", value);
        }
    } else if ((value = value_of("--sampling", at)) != NULL) {
        if ((given.sampling = read_time(value)) < SHORTEST_SAMPLING) {
            refuse("--sampling is at least 50us, and not", value);
        }
    } else if (is(**at, "--no-accesses")) {
        given.no_accesses = true;
    } else if (is(**at, "--recorder")) {
        given.recorder = true;
    } else if (is(**at, "--help") || is(**at, "-h")) {
        say(usage);
        exit(0);
    } else if (!is(**at, "--serial")) {
        refuse("there is no option", **at);
    }
}

int main(int count, char **words) {
    for (char **at = words + 1; at < words + count; at++) {
        read_option(&at);
    }
    say("note: this board is emulated, so its times are not those of real hardware\n");
    const int status = start();
    if (status < 0) {
        say("error: the kernel's heap is too small to start it\n");
    }
    return status < 0 ? CANNOT_START : status;
}
#else
int main(void) {
    const int status = start();
    return status < 0 ? CANNOT_START : status;
}
#endif
