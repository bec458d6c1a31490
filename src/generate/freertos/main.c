/* The program's start on FreeRTOS: its settings, and the kernel's first task. */
#include "arguments.h"

#include <FreeRTOS.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <task.h>

enum { CANNOT_START = 2 };

/* For a board that has no command line. user.cmake may define these for `app`. */
#ifndef APP_DURATION_MS
#define APP_DURATION_MS 0 /* No end. */
#endif
#ifndef APP_TRACE
#define APP_TRACE 0
#endif
#ifndef APP_RECORDER
#define APP_RECORDER 0
#endif
#ifndef APP_WATCHDOG_MS
#define APP_WATCHDOG_MS 0 /* The plan's. */
#endif

/* The stack of the task that runs app_on_start(), writes the trace and consumes queues. */
#ifndef APP_MAIN_STACK_BYTES
#define APP_MAIN_STACK_BYTES 8192
#endif

static app_options given = {.duration =
                                APP_DURATION_MS > 0 ? APP_DURATION_MS *INT64_C(1000000) : HM_NEVER,
                            .watchdog = APP_WATCHDOG_MS * INT64_C(1000000),
                            .recorder = APP_RECORDER,
                            .trace = APP_TRACE || APP_RECORDER ? "-" : NULL};

static void say(const char *text) {
    (void)fwrite(text, 1, strlen(text), stdout);
}

static void run_and_exit(void *unused) {
    (void)unused;
    exit(app_run(&given));
}

static int start_kernel(void) {
    if (xTaskCreate(run_and_exit, "main", APP_MAIN_STACK_BYTES / sizeof(StackType_t), NULL,
                    tskIDLE_PRIORITY + 1, NULL) == pdPASS) {
        vTaskStartScheduler();
    }
    say("error: the kernel's heap is too small to start it\n");
    return CANNOT_START;
}

#ifdef HM_BOARD_EMULATED
static const char usage[] =
    "Usage: app [OPTION]...\n"
    "\n"
    "  --duration TIME  how long jobs keep arriving, such as 5s [default: for ever]\n"
    "  --trace -        print a trace for `hemiola check` on the serial line\n"
    "  --no-accesses    leave the accesses out of it\n"
    "  --recorder       keep only maxima and the last events before a miss, and write at the end\n"
    "  --watchdog TIME  how long a core may stay busy [default: twice the longest bound, 2s to "
    "10s]\n"
    "  --sampling TIME  while tracing, how often to look for stalls [default: never]\n"
    "  --help           print this\n";

int main(int count, char **words) {
    if (count > 1) {
        given = read_arguments(&(app_syntax){.usage = usage}, count, words);
    }
    if (given.trace != NULL && strcmp(given.trace, "-") != 0) {
        say("error: a board has no files\n  = help: use `--trace -`, and save the output\n");
        return CANNOT_START;
    }
    say("note: this board is emulated, so its times are not those of real hardware\n");
    return start_kernel();
}
#else
int main(void) {
    return start_kernel();
}
#endif
