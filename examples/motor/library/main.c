/* The firmware keeps its main(), and hands one task to the library. */
#include <FreeRTOS.h>
#include <app/run.h>
#include <stdlib.h>
#include <task.h>
#include <unistd.h>

enum { STACK_WORDS = 2048, DURATION_NS = 400000000 };

static void serial(const char *text, size_t length) {
    (void)write(STDOUT_FILENO, text, length);
}

static void console_task(void *unused) {
    (void)unused;
    /* No serial line carries 20,000 jobs a second, so the recorder keeps their maxima. */
    exit(app_run(&(app_options){.duration = DURATION_NS,
                                .trace = "-",
                                .output = serial,
                                .recorder = true,
                                .no_accesses = true}));
}

int main(void) {
    xTaskCreate(console_task, "console", STACK_WORDS, NULL, 1, NULL);
    vTaskStartScheduler();
    return EXIT_FAILURE;
}
