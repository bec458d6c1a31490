/* POSIX's semaphores, mutexes and message queues, and Linux's way to the hardware. */
#include "../crowd.h"
#include "../port.h"

#include <errno.h>
#include <fcntl.h>
#include <hemiola/port.h>
#include <linux/membarrier.h>
#include <linux/perf_event.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CACHE_LINE = 64, PATIENCE_SECONDS = 3 };

typedef struct object {
    _Alignas(CACHE_LINE) hm_object_kind kind;
    size_t bytes;
    union {
        sem_t semaphore;
        pthread_mutex_t mutex;
        mqd_t queue;
    };
} object;

static object objects[HM_OBJECT_SLOTS];

static bool make_mutex(object *made) {
    pthread_mutexattr_t attributes;
    int error = pthread_mutexattr_init(&attributes);
    if (made->kind == HM_OBJECT_INHERITING_MUTEX) {
        error |= pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    } else if (made->kind == HM_OBJECT_CEILING_MUTEX) {
        error |= pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT);
#ifdef __GLIBC__
        const int ceiling = sched_get_priority_min(SCHED_FIFO) + HM_OBJECT_CEILING;
        error |= pthread_mutexattr_setprioceiling(&attributes, ceiling);
#endif
    }
    const bool done = error == 0 && pthread_mutex_init(&made->mutex, &attributes) == 0;
    pthread_mutexattr_destroy(&attributes);
    return done;
}

static bool make_queue(object *made) {
    char name[48];
    (void)snprintf(name, sizeof name, "/hemiola-profile-%ld", (long)syscall(SYS_gettid));
    struct mq_attr attributes = {.mq_maxmsg = 1, .mq_msgsize = (long)made->bytes};
    made->queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600, &attributes);
    if (made->queue == (mqd_t)-1) {
        return false;
    }
    mq_unlink(name);
    return true;
}

static bool make(uint32_t slot, hm_object_kind kind, void *storage, size_t bytes) {
    (void)storage;
    object *made = &objects[slot];
    *made = (object){.kind = kind, .bytes = bytes};
    if (kind == HM_OBJECT_SEMAPHORE) {
        return sem_init(&made->semaphore, 0, 0) == 0;
    }
    return kind == HM_OBJECT_QUEUE ? make_queue(made) : make_mutex(made);
}

/* time() is the cheapest clock, and its reading is part of what is measured. */
static struct timespec patience(void) {
    return (struct timespec){.tv_sec = time(NULL) + PATIENCE_SECONDS};
}

static bool take(uint32_t slot, void *message) {
    object *own = &objects[slot];
    const struct timespec until = patience();
    if (own->kind != HM_OBJECT_SEMAPHORE && own->kind != HM_OBJECT_QUEUE) {
        return pthread_mutex_timedlock(&own->mutex, &until) == 0;
    }
    bool taken;
    do {
        taken = own->kind == HM_OBJECT_QUEUE
                    ? mq_timedreceive(own->queue, message, own->bytes, NULL, &until) >= 0
                    : sem_timedwait(&own->semaphore, &until) == 0;
    } while (!taken && errno == EINTR);
    return taken;
}

static void give(uint32_t slot, const void *message) {
    object *own = &objects[slot];
    if (own->kind == HM_OBJECT_SEMAPHORE) {
        sem_post(&own->semaphore);
    } else if (own->kind == HM_OBJECT_QUEUE) {
        mq_timedsend(own->queue, message, own->bytes, 0, &(struct timespec){0});
    } else {
        pthread_mutex_unlock(&own->mutex);
    }
}

static void destroy(uint32_t slot) {
    object *own = &objects[slot];
    if (own->kind == HM_OBJECT_SEMAPHORE) {
        sem_destroy(&own->semaphore);
    } else if (own->kind == HM_OBJECT_QUEUE) {
        mq_close(own->queue);
    } else {
        pthread_mutex_destroy(&own->mutex);
    }
}

/* At least 128 KiB of code, which is more than a first-level instruction cache holds. */
__attribute__((noinline)) static void evict_code(void) {
    __asm__ volatile(".rept 131072\nnop\n.endr");
}

/* A process cannot flush the kernel's lines, so it crowds them out. */
static void evict(const void *memory, size_t bytes) {
    hm_crowd_out(memory, bytes);
    evict_code();
}

/* The kernel interrupts each CPU that runs a thread of this process, and waits for them. */
static bool interrupt(uint32_t cpu) {
    (void)cpu;
    return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0 ||
           (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
            syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0);
}

/* Most of the misses are the kernel's, so a count without those would mislead. */
static int open_counter(void) {
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_HW_CACHE_MISSES,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static uint64_t read_counter(int counter) {
    uint64_t count = 0;
    return read(counter, &count, sizeof count) == sizeof count ? count : 0;
}

static void close_counter(int counter) {
    close(counter);
}

hm_turn hm_linux_turn(hm_time interval, bool with_process_time) {
    /* Linux would let a normal thread's timers be 50 us late. */
    static _Thread_local bool is_punctual;
    if (!is_punctual) {
        is_punctual = prctl(PR_SET_TIMERSLACK, 1UL) == 0;
    }
    const hm_time due = hm_now() + interval;
    hm_sleep_until(due);
    struct timespec used = {0};
    if (with_process_time) {
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    }
    return (hm_turn){due, hm_now(), used.tv_sec * INT64_C(1000000000) + used.tv_nsec};
}

const hm_profiler_port hm_linux_profiler_port = {.make = make,
                                                 .take = take,
                                                 .give = give,
                                                 .destroy = destroy,
                                                 .evict = evict,
                                                 .interrupt = interrupt,
                                                 .open_counter = open_counter,
                                                 .read_counter = read_counter,
                                                 .close_counter = close_counter};
