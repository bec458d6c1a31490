/* The programs whose cost under `hemiola watch` is measured. Each prints one number: watched wake |
 * mutex | events. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

enum { WAKINGS = 500, BATCHES = 40, PAIRS = 500, CALLS = 100, CYCLES = 2000, PRIORITY = 80 };

static int64_t samples[WAKINGS];
static int64_t next;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void sleep_for_period(int64_t period) {
    next += period;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){next / SECOND, next % SECOND}, NULL);
}

static int by_size(const void *one, const void *other) {
    return (*(const int64_t *)one > *(const int64_t *)other) -
           (*(const int64_t *)one < *(const int64_t *)other);
}

static double median(size_t count) {
    qsort(samples, count, sizeof *samples, by_size);
    const size_t middle = count / 2;
    return (double)samples[middle];
}

/* Nanoseconds from a timer's expiry until the loop runs. */
static double wake(void) {
    for (int at = 0; at < WAKINGS; at++) {
        sleep_for_period(MILLISECOND);
        samples[at] = now() - next;
    }
    return median(WAKINGS);
}

/* Nanoseconds to lock and unlock. The batches are short, since a full ring would be cheaper. */
static double mutex(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (int at = 0; at < BATCHES; at++) {
        sleep_for_period(10 * MILLISECOND);
        const int64_t begun = now();
        for (int pair = 0; pair < PAIRS; pair++) {
            pthread_mutex_lock(&lock);
            pthread_mutex_unlock(&lock);
        }
        samples[at] = now() - begun;
    }
    return median(BATCHES) / PAIRS;
}

/* Records a second: each system call makes two. */
static double events(void) {
    const int sink = open("/dev/null", O_WRONLY);
    const int64_t begun = now();
    for (int cycle = 0; sink >= 0 && cycle < CYCLES; cycle++) {
        sleep_for_period(MILLISECOND);
        for (int call = 0; call < CALLS; call++) {
            (void)!write(sink, "", 1);
        }
    }
    return 2.0 * (CALLS + 1) * CYCLES * SECOND / (double)(now() - begun);
}

/* On a thread of its own, since the C library's mutexes take a short cut while there is only one.
 */
static void *measure(void *name) {
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){PRIORITY}) != 0) {
        return name;
    }
    next = now();
    printf("%f\n", strcmp(name, "wake") == 0    ? wake()
                   : strcmp(name, "mutex") == 0 ? mutex()
                                                : events());
    return NULL;
}

int main(int count, char **words) {
    pthread_t thread;
    void *failure = words;
    if (count == 2 && pthread_create(&thread, NULL, measure, words[1]) == 0) {
        pthread_join(thread, &failure);
    }
    return failure != NULL;
}
