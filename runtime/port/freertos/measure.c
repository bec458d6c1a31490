/* Measuring on FreeRTOS. It needs no board and nothing else of the port, so it can be shipped
 * alone. */
#include "../measuring.h"

#include <FreeRTOS.h>
#include <task.h>

#if !configSUPPORT_DYNAMIC_ALLOCATION || !INCLUDE_uxTaskPriorityGet || !INCLUDE_vTaskDelay
#error "Set configSUPPORT_DYNAMIC_ALLOCATION, INCLUDE_uxTaskPriorityGet and INCLUDE_vTaskDelay to 1"
#endif

#ifndef configNUMBER_OF_CORES
#define configNUMBER_OF_CORES 1
#endif
#ifndef portGET_CORE_ID
#define portGET_CORE_ID() 0
#endif

#ifdef __riscv
/* The kernel's port has no mask that nests. This is MIE, in machine mode. */
static inline UBaseType_t mask_interrupts(void) {
    UBaseType_t before;
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(before) : : "memory");
    return before & 8U;
}

static inline void unmask_interrupts(UBaseType_t before) {
    __asm__ volatile("csrs mstatus, %0" : : "r"(before) : "memory");
}
#elif defined(portHAS_NESTED_INTERRUPTS) && !portHAS_NESTED_INTERRUPTS
#error "Measuring needs a kernel port that has portSET_INTERRUPT_MASK_FROM_ISR()"
#else
#define mask_interrupts() portSET_INTERRUPT_MASK_FROM_ISR()
#define unmask_interrupts(before) portCLEAR_INTERRUPT_MASK_FROM_ISR(before)
#endif

/* The task that writes the trace, and that calls the `output`. */
#ifndef HM_MEASURE_PRIORITY
#define HM_MEASURE_PRIORITY tskIDLE_PRIORITY
#endif
#ifndef HM_MEASURE_STACK_BYTES
#define HM_MEASURE_STACK_BYTES 2048
#endif

enum { TASKS = 8, EVENTS = 32 };

static hm_runner runners[configNUMBER_OF_CORES];
static hm_measure_options given;
static atomic_bool has_switched;
static atomic_bool is_ending;
static atomic_bool has_ended;

hm_time hm_probe_now(void) {
    return given.clock();
}

hm_figure hm_probe_running(hm_time instant) {
    return (hm_figure)instant;
}

uint16_t hm_probe_cpu(void) {
    return (uint16_t)portGET_CORE_ID();
}

/* This is no call to the kernel, so a handler above the kernel's priorities may make it too. */
hm_runner *hm_runner_hold(hm_figure *before) {
    *before = mask_interrupts();
    return &runners[hm_probe_cpu()];
}

void hm_runner_release(hm_figure before) {
    unmask_interrupts((UBaseType_t)before);
}

const void *hm_probe_thread(void) {
    return xTaskGetCurrentTaskHandle();
}

bool hm_probe_priority(int32_t *priority) {
    *priority = (int32_t)uxTaskPriorityGet(NULL);
    return true;
}

uint32_t hm_probe_increment(_Atomic(uint32_t) *number) {
#if ATOMIC_INT_LOCK_FREE < 2 && configNUMBER_OF_CORES == 1
    const UBaseType_t mask = mask_interrupts();
    const uint32_t before = *number;
    *number = before + 1;
    unmask_interrupts(mask);
    return before;
#elif ATOMIC_INT_LOCK_FREE < 2
    const UBaseType_t mask = taskENTER_CRITICAL_FROM_ISR();
    const uint32_t before = *number;
    *number = before + 1;
    taskEXIT_CRITICAL_FROM_ISR(mask);
    return before;
#else
    return atomic_fetch_add_explicit(number, 1, memory_order_relaxed);
#endif
}

void hm_measure_switched(void) {
    has_switched = true;
    hm_runner_switch(&runners[hm_probe_cpu()], hm_probe_thread());
}

static void write_trace(void *unused) {
    static const char advice[] = "error: nothing is measured, because traceTASK_SWITCHED_IN() does "
                                 "not call hm_measure_switched()\n";
    (void)unused;
    vTaskDelay(1);
    if (has_switched) {
        hm_probes_write_header(given.output, true, 0);
        while (!is_ending) {
            if (!hm_probes_write_round()) {
                vTaskDelay(1);
            }
        }
        hm_probes_write_end();
    } else {
        hm_measured.is_on = false;
        given.output(advice, sizeof advice - 1);
    }
    has_ended = true;
    for (;;) {
        vTaskDelay(portMAX_DELAY);
    }
}

hm_status hm_measure_begin(const hm_measure_options *options) {
    const uint32_t count = options->tasks > 0 ? options->tasks : TASKS;
    const uint32_t events = options->events > 0 ? options->events : EVENTS;
    const size_t bytes = hm_probes_size(count, events);
    if (hm_measured.probes != NULL || bytes == 0 || options->output == NULL ||
        options->clock == NULL) {
        return HM_INVALID;
    }
    /* It is never freed, since a task may be within a mark at any time. */
    void *storage = pvPortMalloc(bytes);
    if (storage == NULL) {
        return HM_EXHAUSTED;
    }
    given = *options;
    hm_probes_start(storage, count, events);
    if (xTaskCreate(write_trace, "measure", HM_MEASURE_STACK_BYTES / sizeof(StackType_t), NULL,
                    HM_MEASURE_PRIORITY, NULL) != pdPASS) {
        hm_measured.is_on = false;
        is_ending = true;
        return HM_EXHAUSTED;
    }
    return HM_OK;
}

hm_status hm_measure_end(void) {
    if (hm_measured.probes == NULL || is_ending) {
        return HM_INVALID;
    }
    hm_measured.is_on = false;
    is_ending = true;
    while (!has_ended) {
        vTaskDelay(1);
    }
    return has_switched ? HM_OK : HM_INVALID;
}
