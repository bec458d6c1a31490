/*
 * Levels as tasks of FreeRTOS, V10 or later.
 *
 * No priority ever changes. A section notes in memory which levels it holds back, and one of those
 * that wakes goes back to sleep until the section ends. So an uncontended lock calls no kernel.
 */
#include "state.h"

#include <FreeRTOS.h>
#include <task.h>

#ifndef configNUMBER_OF_CORES
#define configNUMBER_OF_CORES 1
#endif
#ifndef HM_FREERTOS_NORMAL_PRIORITY
#define HM_FREERTOS_NORMAL_PRIORITY 1
#endif
#ifndef HM_FREERTOS_HIGHEST_PRIORITY
#define HM_FREERTOS_HIGHEST_PRIORITY (configMAX_PRIORITIES - 1)
#endif
#ifndef HM_HELPER_STACK
#define HM_HELPER_STACK 1024U
#endif

#if !configUSE_PREEMPTION || !configUSE_TASK_NOTIFICATIONS
#error "Set configUSE_PREEMPTION and configUSE_TASK_NOTIFICATIONS to 1"
#endif
#if !INCLUDE_vTaskPrioritySet || !INCLUDE_vTaskSuspend
#error "Set INCLUDE_vTaskPrioritySet and INCLUDE_vTaskSuspend to 1"
#endif
#if configNUMBER_OF_CORES > 1 && (!configUSE_CORE_AFFINITY || !configRUN_MULTIPLE_PRIORITIES)
#error "Set configUSE_CORE_AFFINITY and configRUN_MULTIPLE_PRIORITIES to 1"
#endif
#if HM_USES_IMAGES ? configNUMBER_OF_CORES > 1 : configNUMBER_OF_CORES < HM_CORES
#error "configNUMBER_OF_CORES must be 1 for an image of one core, or else at least the plan's cores"
#endif

#define HM_CPUS configNUMBER_OF_CORES

enum { LOWEST = HM_FREERTOS_NORMAL_PRIORITY + 1, ABOVE_TASKS = LOWEST + HM_CORE_THREADS };
enum { GRACE_NAPS = 30, GRACE_NAP = 10000000 };

_Static_assert(ABOVE_TASKS <= HM_FREERTOS_HIGHEST_PRIORITY,
               "configMAX_PRIORITIES is too small for the plan's levels and the watchdog");

/* The last notification, which leaves the first to the drivers that a job calls. */
#ifdef ulTaskNotifyTakeIndexed
#define NOTIFICATION (configTASK_NOTIFICATION_ARRAY_ENTRIES - 1)
#define AWAIT(ticks) ulTaskNotifyTakeIndexed(NOTIFICATION, pdTRUE, ticks)
#define NOTIFY(thread) xTaskNotifyGiveIndexed(thread, NOTIFICATION)
#define NOTIFY_FROM_ISR(thread, woken) vTaskNotifyGiveIndexedFromISR(thread, NOTIFICATION, woken)
#else
#define AWAIT(ticks) ulTaskNotifyTake(pdTRUE, ticks)
#define NOTIFY(thread) xTaskNotifyGive(thread)
#define NOTIFY_FROM_ISR(thread, woken) vTaskNotifyGiveFromISR(thread, woken)
#endif

static TaskHandle_t threads[HM_LEVELS];

/* Only a core's own threads touch its entry. */
static volatile struct {
    /* How many of its threads are held back. */
    uint8_t held;
    /* No thread from this rank on has gone back to sleep for a section. */
    uint8_t deferred;
} holds[HM_CORES];

/* A FreeRTOSConfig.h that was written for the general executive calls these. */
#ifdef HEMIOLA_FREERTOS_HOOKS_H
void hm_freertos_switched_in(void) {
}

void hm_freertos_deleted(void *handle) {
    (void)handle;
}
#endif

static void wake_thread(uint32_t level) {
    if (hm_board_in_interrupt()) {
        BaseType_t preempts = pdFALSE;
        NOTIFY_FROM_ISR(threads[level], &preempts);
        portYIELD_FROM_ISR(preempts);
    } else {
        (void)NOTIFY(threads[level]);
    }
}

/* Any thread may finish this for one that it has preempted, so each step can be made twice. */
static void wake_deferred(uint32_t core) {
    for (uint32_t above; (above = holds[core].deferred) > holds[core].held;) {
        const uint32_t level = app_cores[core].first_level + above - 1;
        if (atomic_load_explicit(&shared.levels[level].is_wanted, memory_order_relaxed)) {
            (void)NOTIFY(threads[level]);
        }
        holds[core].deferred = (uint8_t)(above - 1);
    }
}

static void defer(uint32_t level) {
    const hm_plan_level *row = &app_levels[level];
    while (holds[row->core].held > row->rank) {
        atomic_store_explicit(&shared.levels[level].is_wanted, true, memory_order_relaxed);
        const uint32_t before = hm_board_mask();
        if (holds[row->core].deferred <= row->rank) {
            holds[row->core].deferred = (uint8_t)(row->rank + 1);
        }
        hm_board_unmask(before);
        (void)AWAIT(portMAX_DELAY);
    }
}

/* Before a level's job: gives way to a section, and to the levels that one has held back. */
static inline void take_turn(uint32_t level) {
    const hm_plan_level *row = &app_levels[level];
    if (HM_USES_THREAD_HOLDS && row->runner == HM_THREAD &&
        (holds[row->core].held | holds[row->core].deferred) != 0) {
        defer(level);
        wake_deferred(row->core);
    }
}

/* Gives what free_threads() needs. */
static inline uint32_t hold_threads(hm_job *job, uint32_t count) {
    const uint32_t core = job->task->core;
    if (job->holds++ == 0 && holds[core].held != 0) {
        /* Only a job that has blocked in the kernel can find itself held back here. */
        defer(job->task->level);
    }
    const uint32_t before = holds[core].held;
    holds[core].held = (uint8_t)(count > before ? count : before);
    atomic_signal_fence(memory_order_seq_cst);
    return before;
}

static inline void free_threads(hm_job *job, uint32_t before) {
    const uint32_t core = job->task->core;
    atomic_signal_fence(memory_order_seq_cst);
    job->holds--;
    holds[core].held = (uint8_t)before;
    if (holds[core].deferred > before) {
        wake_deferred(core);
    }
}

/* hm_board_set_alarm() and each job's `wake_at` need the kernel's critical section. */
static inline uint32_t lock_alarms(bool in_interrupt) {
    if (in_interrupt) {
        return (uint32_t)taskENTER_CRITICAL_FROM_ISR();
    }
    taskENTER_CRITICAL();
    return 0;
}

static inline void unlock_alarms(bool in_interrupt, uint32_t before) {
    if (in_interrupt) {
        taskEXIT_CRITICAL_FROM_ISR((UBaseType_t)before);
    } else {
        taskEXIT_CRITICAL();
    }
    (void)before;
}

/* Here the watchdog has a thread, and needs no alarm. */
static inline hm_time patrol_by_alarm(uint32_t core, hm_time now) {
    (void)core, (void)now;
    return HM_NEVER;
}

static void nap(hm_time length) {
    const uint32_t ticks = (uint32_t)length / (UINT32_C(1000000000) / configTICK_RATE_HZ);
    (void)AWAIT(ticks > 0 ? (TickType_t)ticks : 1);
}

static void serve_level(void *level) {
    for (;;) {
        (void)AWAIT(portMAX_DELAY);
        dispatch((uint32_t)(uintptr_t)level);
    }
}

typedef struct thread_spec {
    TaskFunction_t entry;
    const char *name;
    uint32_t argument;
    uint32_t core;
    UBaseType_t priority;
    void *stack;
    uint32_t stack_bytes;
    StaticTask_t *block;
} thread_spec;

/* A kernel that has no static allocation takes the stack and the block from its heap. */
static TaskHandle_t create(const thread_spec *spec) {
    void *argument = (void *)(uintptr_t)spec->argument; /* NOLINT(performance-no-int-to-ptr) */
    const uint32_t words = spec->stack_bytes / sizeof(StackType_t);
    TaskHandle_t thread = NULL;
#if configSUPPORT_STATIC_ALLOCATION && configNUMBER_OF_CORES > 1
    thread = xTaskCreateStaticAffinitySet(spec->entry, spec->name, words, argument, spec->priority,
                                          spec->stack, spec->block, 1U << spec->core);
#elif configSUPPORT_STATIC_ALLOCATION
    thread = xTaskCreateStatic(spec->entry, spec->name, words, argument, spec->priority,
                               spec->stack, spec->block);
#else
    const configSTACK_DEPTH_TYPE depth = (configSTACK_DEPTH_TYPE)words;
    if (depth == words) {
#if configNUMBER_OF_CORES > 1
        (void)xTaskCreateAffinitySet(spec->entry, spec->name, depth, argument, spec->priority,
                                     1U << spec->core, &thread);
#else
        (void)xTaskCreate(spec->entry, spec->name, depth, argument, spec->priority, &thread);
#endif
    }
#endif
    return thread;
}

#define IF_STATIC(storage) (configSUPPORT_STATIC_ALLOCATION ? (storage) : NULL)

static void watch(void) {
    while (phase() != ENDED && (HM_HAS_CHORES || !is_over())) {
        nap(between_patrols());
        if (!finds_runaway()) {
            continue;
        }
        for (uint32_t naps = 0; naps < GRACE_NAPS && !is_over(); naps++) {
            nap(GRACE_NAP);
        }
        for (uint32_t level = 0; level < HM_LEVELS; level++) {
            if (threads[level] != NULL) {
                vTaskSuspend(threads[level]);
            }
        }
        return;
    }
}

static _Atomic(bool) has_watched;

static void watch_and_rest(void *unused) {
    (void)unused;
    watch();
    atomic_store_explicit(&has_watched, true, memory_order_release);
    for (;;) {
        vTaskSuspend(NULL);
    }
}

/* False if the heap is too small. */
static bool start_levels(void) {
    static _Alignas(16) StackType_t stacks[AT_LEAST_ONE(HM_STACK_BYTES / sizeof(StackType_t))];
    static StaticTask_t blocks[AT_LEAST_ONE(HM_THREADS)];
    uint32_t made = 0;
    vTaskPrioritySet(NULL, HM_FREERTOS_NORMAL_PRIORITY);
    for (uint32_t level = 0; level < HM_LEVELS; level++) {
        const hm_plan_level *row = &app_levels[level];
        if (row->runner != HM_THREAD || !HM_IS_HERE(row->core)) {
            continue;
        }
        threads[level] = create(
            &(thread_spec){.entry = serve_level,
                           .name = app_tasks[app_order[row->first]].name,
                           .argument = level,
                           .core = row->core,
                           .priority = LOWEST + (UBaseType_t)row->rank,
                           .stack = IF_STATIC(&stacks[row->stack_start / sizeof(StackType_t)]),
                           .stack_bytes = row->stack_bytes,
                           .block = IF_STATIC(&blocks[made])});
        if (threads[level] == NULL) {
            return false;
        }
        made++;
    }
    if (!HM_HAS_CHORES || !HM_IS_HERE(0)) {
        return true;
    }
    static _Alignas(16) StackType_t stack[HM_HELPER_STACK / sizeof(StackType_t)];
    static StaticTask_t block;
    return create(&(thread_spec){.entry = watch_and_rest,
                                 .name = "watchdog",
                                 .core = configNUMBER_OF_CORES - 1,
                                 .priority = ABOVE_TASKS,
                                 .stack = IF_STATIC(stack),
                                 .stack_bytes = sizeof stack,
                                 .block = IF_STATIC(&block)}) != NULL;
}

/* Returns when the run is over. A main thread that has nothing else to do is the watchdog. */
static void supervise(void) {
    if (HM_HAS_CHORES) {
        while (!is_over() && !atomic_load_explicit(&has_watched, memory_order_acquire)) {
            do_chores();
        }
    } else {
        vTaskPrioritySet(NULL, ABOVE_TASKS);
        watch();
        vTaskPrioritySet(NULL, HM_FREERTOS_NORMAL_PRIORITY);
    }
}

/* The most that a level has used of its stack, in bytes, or 0 if that is not known. */
static inline uint32_t stack_used(uint32_t level) {
#if defined(INCLUDE_uxTaskGetStackHighWaterMark2) && INCLUDE_uxTaskGetStackHighWaterMark2
#define UNUSED_WORDS uxTaskGetStackHighWaterMark2
#elif INCLUDE_uxTaskGetStackHighWaterMark
#define UNUSED_WORDS uxTaskGetStackHighWaterMark
#endif
#ifdef UNUSED_WORDS
    if (threads[level] != NULL) {
        return app_levels[level].stack_bytes -
               (uint32_t)(UNUSED_WORDS(threads[level]) * sizeof(StackType_t));
    }
#endif
    (void)level;
    return 0;
}
