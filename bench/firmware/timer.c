/*
 * The kernel with nothing to do, for as many tenths of a second as its last argument says. With one
 * before that, it has the handler of loop.toml, written by hand.
 */
#include <FreeRTOS.h>
#include <hemiola/board.h>
#include <stdlib.h>
#include <task.h>

enum { STACK_WORDS = 256, PERIOD = 1000000 };

static TickType_t duration;
static bool has_handler;
static volatile uint32_t cycles;

static void loop(void *unused) {
    (void)unused;
    cycles++;
}

static void run(void *unused) {
    (void)unused;
    if (has_handler && hm_board_timer_start(0, hm_now() + PERIOD, PERIOD, loop, NULL) != HM_OK) {
        exit(EXIT_FAILURE);
    }
    vTaskDelay(duration);
    exit(0);
}

void hm_alarm_ring(uint32_t cpu) {
    (void)cpu;
}

int main(int count, char **words) {
    static StackType_t stack[STACK_WORDS];
    static StaticTask_t block;
    duration = pdMS_TO_TICKS(100) * (TickType_t)(words[count - 1][0] - '0');
    has_handler = count > 2;
    (void)xTaskCreateStatic(run, "task", STACK_WORDS, NULL, 1, stack, &block);
    vTaskStartScheduler();
    return EXIT_FAILURE;
}
