/* From reset to main(), on both cores, and the hooks that a kernel asks of a board. */
#include "kernel.h"

#include <stdlib.h>

enum { RESET = 1, FAULT = 3, SUPERVISOR_CALL = 11, SWITCH = 14, TICK = 15, FIRST_IRQ = 16 };
enum { VECTORS = FIRST_IRQ + AN521_IRQS, MAIN_STACK_WORDS = 64 * 1024, FRAME_PC = 6 };

#define SECOND_CORE_VECTORS HM_DEVICE(uint32_t, 0x50021114)
#define WAITING_CORES HM_DEVICE(uint32_t, 0x50021118)

typedef union vector {
    uint64_t *stack;
    void (*handler)(void);
} vector;

extern void (*const an521_constructors[])(void);
extern void (*const an521_constructors_end[])(void);

int main(int count, char **arguments);
/* The linker makes this main(), or an521_main_in_a_task(). */
int an521_enter(int count, char **arguments);

void SVC_Handler(void) __attribute__((weak));
#ifdef AN521_BARE_METAL
#define PendSV_Handler NULL
#define KERNEL_TICK NULL
#else
void PendSV_Handler(void);
#define KERNEL_TICK SysTick_Handler
#endif

uint64_t an521_stacks[(AN521_STACK0_BYTES + AN521_STACK1_BYTES) / sizeof(uint64_t)];

static void (*second_entry)(void);

void an521_enable(uint32_t irq, uint32_t priority) {
    /* A Cortex-M0+ can write these only four at a time. */
    volatile uint32_t *four = &HM_NVIC_PRIORITIES[irq / 4];
    const uint32_t shift = 8 * (irq % 4);
    *four = (*four & ~(UINT32_C(0xFF) << shift)) | priority << shift;
    *HM_NVIC_ENABLE = 1U << irq;
}

/* An overflow of the core's stack then faults. */
static void limit_stack(uint32_t core) {
#ifdef __ARM_ARCH_8M_MAIN__
    const uintptr_t limit = (uintptr_t)an521_stacks + core * AN521_STACK0_BYTES;
    __asm__ volatile("msr msplim, %0" : : "r"(limit));
#endif
    (void)core;
}

void an521_reset(void) {
    const uint32_t core = an521_core();
    if (second_entry != NULL) {
        /* The first core may have asked for a switch already, and this one has no task yet. */
        (void)hm_board_mask();
    }
    limit_stack(core);
    an521_enable(AN521_IRQ_TIMER + core, AN521_PRIORITY_KERNEL);
    an521_enable(AN521_IRQ_MAILBOX, AN521_PRIORITY_KERNEL);
#ifdef HM_BOARD_LINES
    for (uint32_t line = 0; line < HM_BOARD_LINES; line++) {
        an521_enable(AN521_IRQ_LINE + line, HM_LINE_PRIORITY(line));
    }
#endif
    if (second_entry != NULL) {
        second_entry();
    }
    if (core == 0) {
        an521_start_serial();
        an521_start_lock();
        an521_start_clock();
    }
    for (size_t i = 0; &an521_constructors[i] != an521_constructors_end; i++) {
        an521_constructors[i]();
    }
    char **arguments = NULL;
    const int count = an521_arguments(&arguments);
    exit(an521_enter(count, arguments));
}

__attribute__((used)) static void report_fault(void) {
    const uint32_t *frame = NULL;
    __asm__ volatile("mrs %0, psp" : "=r"(frame));
    an521_halt("a fault or a stack overflow", frame != NULL ? frame[FRAME_PC] : 0);
}

/* The stack may be the cause, so this goes on beyond its limit. */
__attribute__((naked)) static void on_fault(void) {
#ifdef __ARM_ARCH_8M_MAIN__
    __asm__ volatile("movs r0, #0\n msr msplim, r0");
#endif
    __asm__ volatile("bl report_fault");
}

static void on_alarm(void) {
#ifdef AN521_BARE_METAL
    an521_keep_time();
#endif
    hm_alarm_ring(an521_core());
}

enum { MAIL_SWITCH = 1, MAIL_RING = 2 };

static void on_mailbox(void) {
    volatile an521_mailbox *mailbox = AN521_MAILBOX(an521_core());
    const uint32_t mail = mailbox->status;
    mailbox->clear = mail;
    if (mail & MAIL_RING) {
        on_alarm();
    }
    if (mail & MAIL_SWITCH) {
        an521_route_user_timer();
#ifndef AN521_BARE_METAL
        portYIELD_FROM_ISR(pdTRUE);
#endif
    }
}

void hm_board_ring(uint32_t cpu) {
    atomic_thread_fence(memory_order_seq_cst);
    AN521_MAILBOX(cpu)->set = MAIL_RING;
}

#ifdef HM_BOARD_LINES
static void on_line(void) {
    hm_line_run(an521_core(), hm_exception() - FIRST_IRQ - AN521_IRQ_LINE);
}

#define TWICE(...) __VA_ARGS__, __VA_ARGS__
#define LINE_VECTORS [FIRST_IRQ + AN521_IRQ_LINE] = TWICE(TWICE(TWICE(TWICE({.handler = on_line}))))
#else
#define LINE_VECTORS
#endif

#if AN521_CORES > 1
#define ON_SYSTICK an521_on_systick
#else
#define ON_SYSTICK KERNEL_TICK
#endif

#define VECTORS_OF(core)                                                                           \
    {                                                                                              \
        {.stack = &an521_stacks[(AN521_STACK0_BYTES + (core)*AN521_STACK1_BYTES) / 8]},            \
            [RESET] = {.handler = an521_reset}, [FAULT] = {.handler = on_fault},                   \
            [SUPERVISOR_CALL] = {.handler = SVC_Handler}, [SWITCH] = {.handler = PendSV_Handler},  \
            [TICK] = {.handler = ON_SYSTICK},                                                      \
            [FIRST_IRQ + AN521_IRQ_SPARE] = {.handler = KERNEL_TICK},                              \
            [FIRST_IRQ + AN521_IRQ_TIMER + (core)] = {.handler = on_alarm},                        \
            [FIRST_IRQ + AN521_IRQ_DUAL_TIMER] = {.handler = an521_on_user_timer},                 \
            [FIRST_IRQ + AN521_IRQ_MAILBOX] = {.handler = on_mailbox}, LINE_VECTORS                \
    }

static void release_second_core(uintptr_t vectors) {
    atomic_thread_fence(memory_order_seq_cst);
    *SECOND_CORE_VECTORS = (uint32_t)vectors;
    *WAITING_CORES = 0;
#if AN521_CORES > 1
    if (an521_counts_instructions) {
        an521_start_turns();
    }
#endif
}

#ifdef AN521_IMAGE
__attribute__((section(".vectors"))) const vector an521_vectors[VECTORS] = VECTORS_OF(AN521_IMAGE);

void hm_board_start_core(uint32_t cpu) {
    (void)cpu;
    /* The emulator's memory is zeros where it has loaded no image. */
    if (*HM_DEVICE(uint32_t, AN521_SECOND_IMAGE) != 0) {
        release_second_core(AN521_SECOND_IMAGE);
    }
}
#else
__attribute__((section(".vectors"))) const vector an521_vectors[VECTORS] = VECTORS_OF(0);

void an521_start_second_core(void (*entry)(void)) {
    static _Alignas(256) const vector vectors[VECTORS] = VECTORS_OF(1);
    second_entry = entry;
    release_second_core((uintptr_t)vectors);
}
#endif

void an521_idle(void) {
    enum { SPINS = 500 };
    if (AN521_CORES == 1 || !an521_counts_instructions) {
        __asm__ volatile("wfi");
        return;
    }
    /* It keeps its turns, so that the other core's speed does not depend on its load. */
    for (uint32_t spin = 0; spin < SPINS; spin++) {
        __asm__ volatile(".rept 16\n nop\n .endr");
    }
}

#ifdef AN521_BARE_METAL
void hm_board_idle(void) {
    an521_idle();
}

#ifndef AN521_IMAGE
static void take_interrupts(void) {
    hm_board_unmask(0);
    for (;;) {
        an521_idle();
    }
}

void hm_board_start_core(uint32_t cpu) {
    (void)cpu;
    an521_start_second_core(take_interrupts);
}
#endif
#else
#if configSUPPORT_DYNAMIC_ALLOCATION
static int main_count;

static void run_main(void *arguments) {
    exit(main(main_count, arguments));
}

int an521_main_in_a_task(int count, char **arguments) {
    main_count = count;
    if (xTaskCreate(run_main, "main", MAIN_STACK_WORDS, arguments, 1, NULL) == pdPASS) {
        vTaskStartScheduler();
    }
    an521_halt("the kernel did not start", 0);
}
#endif

#ifdef AN521_TICK_ONLY
void an521_start_clock(void) {
}

void vApplicationTickHook(void) {
    hm_alarm_ring(0);
}
#endif

void vApplicationIdleHook(void) {
    an521_idle();
}

void vApplicationPassiveIdleHook(void) {
    an521_idle();
}

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) {
    (void)name;
    an521_halt("a stack overflowed in the task", (uint32_t)(uintptr_t)task);
}
#endif
