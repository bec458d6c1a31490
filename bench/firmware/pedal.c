/*
 * examples/pedal.toml, written by hand as lean as FreeRTOS allows: static tasks, and critical
 * sections in place of mutexes. It has no watchdog, and notices no missed deadline.
 *
 * Its argument is a digit: for how many tenths of a second it runs.
 */
#include "code/work.h"

#include <FreeRTOS.h>
#include <hemiola/board.h>
#include <stdlib.h>
#include <task.h>

enum { TASKS = 4, STACK_WORDS = 256 };

typedef struct task {
    void (*job)(void);
    uint8_t period_ms;
    uint8_t core;
    uint8_t priority;
} task;

static TickType_t duration;
static _Atomic(uint32_t) position;
static demand wanted;
static uint32_t map[MAP_ENTRIES];
static volatile uint32_t spark;

static uint32_t look_up(uint32_t at) {
    taskENTER_CRITICAL();
    const uint32_t entry = map[at % MAP_ENTRIES];
    taskEXIT_CRITICAL();
    return entry;
}

static void pedal(void) {
    static uint32_t count;
    atomic_store_explicit(&position, ++count, memory_order_release);
}

static void torque(void) {
    const uint32_t at = atomic_load_explicit(&position, memory_order_acquire);
    const demand next = demand_for(look_up(at), look_up(at + 1));
    taskENTER_CRITICAL();
    wanted = next;
    taskEXIT_CRITICAL();
}

static void ignition(void) {
    taskENTER_CRITICAL();
    const demand now = wanted;
    taskEXIT_CRITICAL();
    spark = look_up(now.terms[2]);
}

static void calibrate(void) {
    static uint32_t round;
    round++;
    taskENTER_CRITICAL();
    map[round % MAP_ENTRIES] = round;
    taskEXIT_CRITICAL();
}

static void run(void *argument) {
    const task *own = argument;
    for (TickType_t arrival = 0; arrival < duration;) {
        own->job();
        (void)xTaskDelayUntil(&arrival, pdMS_TO_TICKS(own->period_ms));
    }
    exit(0);
}

void hm_alarm_ring(uint32_t cpu) {
    (void)cpu;
}

int main(int count, char **words) {
    static const task tasks[TASKS] = {
        {pedal, 5, 0, 2}, {torque, 10, 0, 1}, {ignition, 5, 1, 2}, {calibrate, 100, 1, 1}};
    static StackType_t stacks[TASKS][STACK_WORDS];
    static StaticTask_t blocks[TASKS];
    duration = pdMS_TO_TICKS(100) * (TickType_t)(words[count - 1][0] - '0');
    for (size_t t = 0; t < TASKS; t++) {
        (void)xTaskCreateStaticAffinitySet(run, "task", STACK_WORDS, (void *)&tasks[t],
                                           tasks[t].priority, stacks[t], &blocks[t],
                                           1U << tasks[t].core);
    }
    vTaskStartScheduler();
    return EXIT_FAILURE;
}
