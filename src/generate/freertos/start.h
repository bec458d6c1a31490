/* The kernel's first task runs app_on_start(), writes the trace and consumes queues. */
#include <FreeRTOS.h>
#include <stdlib.h>
#include <task.h>

#ifndef APP_MAIN_STACK_BYTES
#ifdef APP_SMALLEST
#define APP_MAIN_STACK_BYTES 4096
#else
#define APP_MAIN_STACK_BYTES 8192
#endif
#endif

static void run_and_exit(void *unused) {
    (void)unused;
    exit(app_run(&given));
}

/* Returns -1 if the kernel does not start, and otherwise never. */
static int start(void) {
    enum { WORDS = APP_MAIN_STACK_BYTES / sizeof(StackType_t), PRIORITY = tskIDLE_PRIORITY + 1 };
#if configSUPPORT_STATIC_ALLOCATION
    static _Alignas(16) StackType_t stack[WORDS];
    static StaticTask_t block;
    (void)xTaskCreateStatic(run_and_exit, "main", WORDS, NULL, PRIORITY, stack, &block);
    vTaskStartScheduler();
#else
    if (xTaskCreate(run_and_exit, "main", WORDS, NULL, PRIORITY, NULL) == pdPASS) {
        vTaskStartScheduler();
    }
#endif
    return -1;
}
