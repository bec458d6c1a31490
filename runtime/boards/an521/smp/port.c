/* Switching tasks on both cores. The second core has the tick. */
#include <FreeRTOS.h>
#include <task.h>

/* A task's saved registers: r4 to r11, and then the frame that the processor pushes. */
enum { FRAME_R0 = 8, FRAME_LR = 13, FRAME_PC = 14, FRAME_STATUS = 15, FRAME_WORDS = 16 };
enum { THUMB = 1 << 24, PEND_SWITCH = 1 << 28 };

#define SWITCH_LAST UINT32_C(0x00FF0000)
#define TICK_LAST UINT32_C(0xFF000000)

/* Tickets, so that neither core can starve the other. */
typedef struct kernel_lock {
    _Atomic(uint32_t) next;
    _Atomic(uint32_t) serving;
    /* The holder's core + 1, or 0. */
    volatile BaseType_t holder;
    uint32_t depth;
} kernel_lock;

static kernel_lock locks[2];
static bool has_task[configNUMBER_OF_CORES];

void an521_take_kernel_lock(uint32_t number, BaseType_t core) {
    kernel_lock *lock = &locks[number];
    if (lock->holder != core + 1) {
        const uint32_t ticket = atomic_fetch_add_explicit(&lock->next, 1, memory_order_relaxed);
        /* Pairs with the release in an521_give_kernel_lock(). */
        while (atomic_load_explicit(&lock->serving, memory_order_acquire) != ticket) {
            hm_relax();
        }
        lock->holder = core + 1;
    }
    lock->depth++;
}

void an521_give_kernel_lock(uint32_t number) {
    kernel_lock *lock = &locks[number];
    if (--lock->depth == 0) {
        lock->holder = 0;
        atomic_fetch_add_explicit(&lock->serving, 1, memory_order_release);
    }
}

void an521_yield(void) {
    *HM_INTERRUPT_CONTROL = PEND_SWITCH;
    __asm__ volatile("dsb\n isb" : : : "memory");
}

static void on_return(void) {
    an521_halt("a task returned", 0);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
StackType_t *pxPortInitialiseStack(StackType_t *top, TaskFunction_t entry, void *argument) {
    StackType_t *frame = top - FRAME_WORDS;
    frame[FRAME_R0] = (StackType_t)(uintptr_t)argument;
    frame[FRAME_LR] = (StackType_t)(uintptr_t)on_return;
    frame[FRAME_PC] = (StackType_t)(uintptr_t)entry & ~UINT32_C(1);
    frame[FRAME_STATUS] = THUMB;
    return frame;
}

/* The kernel keeps a task's stack pointer first in its control block. */
static StackType_t **stack_of(BaseType_t core) {
    return (StackType_t **)xTaskGetCurrentTaskHandleForCore(core);
}

__attribute__((used)) static StackType_t *switch_stacks(StackType_t *saved) {
    const BaseType_t core = portGET_CORE_ID();
    if (has_task[core]) {
        *stack_of(core) = saved;
    }
    has_task[core] = true;
    vTaskSwitchContext(core);
    return *stack_of(core);
}

__attribute__((naked)) void PendSV_Handler(void) {
    __asm__ volatile(".syntax unified\n"
                     "cpsid i\n"
                     "mrs r0, psp\n"
                     "subs r0, #32\n"
                     "stmia r0!, {r4-r7}\n"
                     "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n"
                     "stmia r0!, {r4-r7}\n"
                     "subs r0, #32\n"
                     "bl switch_stacks\n"
                     "adds r0, #16\n"
                     "ldmia r0!, {r4-r7}\n"
                     "mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n"
                     "msr psp, r0\n"
                     "subs r0, #32\n"
                     "ldmia r0!, {r4-r7}\n"
                     /* Returning to ~2 resumes a thread on its own stack. */
                     "movs r0, #2\n"
                     "mvns r0, r0\n"
                     "cpsie i\n"
                     "bx r0\n");
}

void SysTick_Handler(void) {
    const UBaseType_t before = taskENTER_CRITICAL_FROM_ISR();
    const BaseType_t switches = xTaskIncrementTick();
    taskEXIT_CRITICAL_FROM_ISR(before);
    portYIELD_FROM_ISR(switches);
}

/* The first switch saves registers that nobody wants. */
static void start_tasks(void) {
    static StackType_t unwanted[configNUMBER_OF_CORES][FRAME_WORDS];
    __asm__ volatile("msr psp, %0" : : "r"(unwanted[an521_core()] + FRAME_WORDS));
    if (an521_core() == 1) {
        *HM_SWITCH_AND_TICK_PRIORITIES = SWITCH_LAST | TICK_LAST;
        hm_systick_start(configCPU_CLOCK_HZ / configTICK_RATE_HZ);
    } else {
        *HM_SWITCH_AND_TICK_PRIORITIES = SWITCH_LAST;
    }
    an521_yield();
    portENABLE_INTERRUPTS();
    an521_halt("the first task did not start", 0);
}

BaseType_t xPortStartScheduler(void) {
    an521_start_second_core(start_tasks);
    start_tasks();
    return pdFAIL;
}

void vPortEndScheduler(void) {
    an521_halt("the scheduler cannot be ended", 0);
}
