#include <hemiola/port.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The SCHED_FIFO priority of level 0, and that of the last level or 0 for the system's highest. */
static int32_t lowest_priority = 1;
static int32_t highest_priority;

hm_status hm_use_priorities(int32_t lowest, int32_t highest) {
    if (lowest < 1 || lowest >= highest || highest > sched_get_priority_max(SCHED_FIFO)) {
        return HM_INVALID;
    }
    lowest_priority = lowest;
    highest_priority = highest;
    return HM_OK;
}

hm_status hm_set_level(hm_level level) {
    if (highest_priority > 0 && level > highest_priority - lowest_priority) {
        return HM_REFUSED;
    }
    const int other = level == HM_LEVEL_IDLE ? SCHED_IDLE : SCHED_OTHER;
    const struct sched_param parameter = {.sched_priority =
                                              level >= 0 ? lowest_priority + level : 0};
    /* pthread_setschedparam() would take a mutex, and musl's sched_setscheduler() only fails. */
    const long failed =
        syscall(SYS_sched_setscheduler, 0, level >= 0 ? SCHED_FIFO : other, &parameter);
    return failed ? HM_REFUSED : HM_OK;
}

void hm_yield(void) {
    sched_yield();
}

hm_level hm_levels(void) {
    return (highest_priority > 0 ? highest_priority : sched_get_priority_max(SCHED_FIFO)) -
           lowest_priority + 1;
}

/* Capabilities, limits, control groups and filters all have a say, so only trying tells. */
static void *try_levels(void *result) {
    hm_level levels = hm_levels();
    hm_set_level(HM_LEVEL_NORMAL);
    while (levels > 0 && hm_set_level(levels - 1) != HM_OK) {
        levels--;
    }
    hm_set_level(HM_LEVEL_NORMAL);
    *(hm_level *)result = levels;
    return NULL;
}

hm_level hm_levels_granted(void) {
    hm_level levels = 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, try_levels, &levels) == 0) {
        pthread_join(thread, NULL);
    }
    return levels;
}
