#include <hemiola/port.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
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

static bool first_line_has(const char *path, const char *word) {
    char line[4096];
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        return false;
    }
    const bool has_word = fgets(line, sizeof line, stream) != NULL && strstr(line, word) != NULL;
    (void)fclose(stream);
    return has_word;
}

static bool threads_interrupts(void) {
    struct utsname kernel;
    return (uname(&kernel) == 0 && strstr(kernel.version, "PREEMPT_RT") != NULL) ||
           first_line_has("/sys/kernel/realtime", "1") ||
           first_line_has("/proc/cmdline", "threadirqs");
}

hm_status hm_outrank_interrupts(hm_level levels) {
    enum { INTERRUPT_PRIORITY = 50 };
    if (!threads_interrupts()) {
        return HM_OK;
    }
    if (highest_priority == 0) {
        lowest_priority = INTERRUPT_PRIORITY + 1;
        lowest_priority = hm_levels_granted() >= levels ? lowest_priority : 1;
    }
    return lowest_priority > INTERRUPT_PRIORITY ? HM_OK : HM_REFUSED;
}
