/*
 * A plain pthreads program with one planted fault: plant CASE [MILLISECONDS].
 * All threads keep to one CPU, and none spins for more than a few tens of milliseconds at a time.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)
#define DELAY (40 * MS)

enum { FAULTY_JOB = 10, STORM = 8000, PAGES_BYTES = 64 << 20 };

typedef struct thread {
    const char *name;
    int priority;
    void (*body)(void);
} thread;

static const char *planted;
static int64_t zero;
static int64_t end;
static cpu_set_t cpu;
static pthread_mutex_t shared_state;
static pthread_mutex_t mailbox = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_mail = PTHREAD_COND_INITIALIZER;
static int mail;
static sem_t ticket;
static sem_t burst;
static int ends[2];

static bool is(const char *name) {
    return strcmp(planted, name) == 0;
}

static int64_t time_of(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t now(void) {
    return time_of(CLOCK_MONOTONIC);
}
static struct timespec spec(int64_t time) {
    return (struct timespec){time / SECOND, time % SECOND};
}

static void sleep_until(int64_t instant) {
    const struct timespec time = spec(instant);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void sleep_for(int64_t length) {
    const struct timespec time = spec(length);
    nanosleep(&time, NULL);
}

static void work(int64_t length) {
    const int64_t until = time_of(CLOCK_THREAD_CPUTIME_ID) + length;
    while (time_of(CLOCK_THREAD_CPUTIME_ID) < until) {
        for (volatile int step = 0; step < 2000; step++) {
        }
    }
}

static int timer(int64_t first, int64_t period) {
    const int file = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(file, TFD_TIMER_ABSTIME, &(struct itimerspec){spec(period), spec(first)}, NULL);
    return file;
}

static void take(int file) {
    uint64_t count = 0;
    (void)!read(file, &count, sizeof count);
}

static void fault(void) {
    if (is("own_work") || is("throttled")) {
        work(is("own_work") ? DELAY : 8 * MS);
    } else if (is("sleep")) {
        take(timer(now() + DELAY, 0));
    } else if (is("page_fault")) {
        char *pages =
            mmap(NULL, PAGES_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, PAGES_BYTES, MADV_HUGEPAGE);
        for (size_t at = 0; at < PAGES_BYTES; at += 4096) {
            pages[at] = 1;
        }
    } else if (is("hang")) {
        pause();
    } else if (is("crash")) {
        abort();
    }
}

static void control(void) {
    const int64_t period = is("interrupt") ? 2 * MS : 10 * MS;
    if (is("throttled")) {
        /* The kernel's sched_attr, for SCHED_DEADLINE with 2 ms in each 10 ms. */
        const uint64_t attributes[] = {48 | UINT64_C(6) << 32, 0, 0, 2 * MS, 10 * MS, 10 * MS};
        syscall(SYS_sched_setattr, 0, attributes, 0);
    }
    const int clock = is("overload_timerfd") ? timer(zero, period) : -1;
    const int jobs = strstr(planted, "overload") != NULL ? 20 : (int)((end - zero) / period);
    for (int job = 0; job < jobs; job++) {
        if (clock >= 0) {
            take(clock);
        } else {
            sleep_until(zero + job * period);
        }
        pthread_mutex_lock(&shared_state);
        work(100 * US);
        pthread_mutex_unlock(&shared_state);
        work(jobs == 20 ? 15 * MS : 200 * US);
        if (job == FAULTY_JOB) {
            fault();
        }
    }
}

static void logger(void) {
    for (int64_t next = zero + 18 * MS; next < end; next += 20 * MS) {
        sleep_until(next);
        pthread_mutex_lock(&shared_state);
        const bool is_faulty = next == zero + 98 * MS && !is("none");
        work(!is_faulty ? 100 * US : is("inversion") ? 5 * MS : DELAY);
        pthread_mutex_unlock(&shared_state);
    }
}

/* Its turn comes once the control thread waits for the logger. */
static void hog(void) {
    sleep_until(zero + (is("inversion") ? 101 : 99) * MS);
    work(DELAY);
}

static void storm(void) {
    for (int at = 0; at < STORM; at++) {
        timer(zero + 200 * MS - 100 * US, 0);
    }
    sleep_until(end);
}

static void relative(void) {
    for (int job = 0; now() < end; job++) {
        sleep_for(6 * MS);
        if (job % 4 == 0) {
            sleep_for(200 * US);
        }
    }
}

static void remaining(void) {
    for (int64_t next = zero; next < end; next += 7 * MS) {
        const int64_t left = next - now();
        if (left > 0) {
            sleep_for(left);
        }
    }
}

static void on_timerfd(void) {
    for (const int clock = timer(zero, 8 * MS); now() < end;) {
        take(clock);
    }
}

static void on_epoll(void) {
    const int clock = timer(zero, 9 * MS);
    const int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, clock, &event);
    while (now() < end && epoll_wait(set, &event, 1, -1) == 1) {
        take(clock);
    }
}

static sigset_t alarms(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    return set;
}

static void on_signal(void) {
    const sigset_t set = alarms();
    timer_t clock = NULL;
    timer_create(CLOCK_MONOTONIC, NULL, &clock);
    timer_settime(clock, TIMER_ABSTIME, &(struct itimerspec){spec(11 * MS), spec(zero)}, NULL);
    while (now() < end) {
        sigwaitinfo(&set, NULL);
    }
}

static void producer(void) {
    for (int64_t next = zero; next < end + 12 * MS; next += 12 * MS) {
        sleep_until(next);
        pthread_mutex_lock(&mailbox);
        mail++;
        pthread_mutex_unlock(&mailbox);
        pthread_cond_signal(&has_mail);
        sem_post(&ticket);
        (void)!write(ends[1], &next, sizeof next);
        for (int nth = 0; nth < 3; nth++) {
            sem_post(&burst);
        }
        /* A wait within the job. */
        sleep_for(300 * US);
    }
}

static void on_condition(void) {
    while (now() < end) {
        pthread_mutex_lock(&mailbox);
        while (mail == 0) {
            pthread_cond_wait(&has_mail, &mailbox);
        }
        mail--;
        pthread_mutex_unlock(&mailbox);
    }
}

static void on_semaphore(void) {
    while (now() < end) {
        sem_wait(&ticket);
    }
}

static void on_burst(void) {
    while (now() < end) {
        sem_wait(&burst);
    }
}

static void on_pipe(void) {
    while (now() < end) {
        take(ends[0]);
    }
}

/* As many programs do, a thread names itself and then sets its own CPU and priority. */
static void *enter(void *argument) {
    const thread *self = argument;
    pthread_setname_np(pthread_self(), self->name);
    if (!is("throttled")) {
        sched_setaffinity(0, sizeof cpu, &cpu);
        pthread_setschedparam(pthread_self(), self->priority > 0 ? SCHED_FIFO : SCHED_OTHER,
                              &(struct sched_param){self->priority});
    }
    self->body();
    return NULL;
}

static void run(thread *threads) {
    pthread_t handles[16];
    size_t count = 0;
    for (; threads[count].name != NULL; count++) {
        pthread_create(&handles[count], NULL, enter, &threads[count]);
    }
    while (count > 0) {
        pthread_join(handles[--count], NULL);
    }
}

static void run_each_kind_of_wait(void) {
    const sigset_t set = alarms();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    sem_init(&ticket, 0, 0);
    sem_init(&burst, 0, 0);
    (void)!pipe(ends);
    if (fork() == 0) {
        run((thread[]){{"pipe", 21, on_pipe}, {0}});
        _exit(0);
    }
    run((thread[]){{"relative", 30, relative},
                   {"remaining", 29, remaining},
                   {"timerfd", 28, on_timerfd},
                   {"epoll", 27, on_epoll},
                   {"signal", 26, on_signal},
                   {"producer", 25, producer},
                   {"condition", 24, on_condition},
                   {"semaphore", 23, on_semaphore},
                   {"burst", 22, on_burst},
                   {0}});
    wait(NULL);
}

int main(int count, char **words) {
    planted = count > 1 ? words[1] : "none";
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    setrlimit(RLIMIT_RTTIME, &(struct rlimit){800000, 800000});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    CPU_SET(sched_getcpu(), &cpu);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes,
                                  is("inherit") ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
    pthread_mutex_init(&shared_state, &attributes);
    zero = now() + (is("interrupt") ? 200 : 50) * MS;
    end = zero + (count > 2 ? strtol(words[2], NULL, 10) : 300) * MS;

    thread threads[4] = {{"control", 30, control}};
    if (is("waits")) {
        run_each_kind_of_wait();
        return 0;
    }
    if (is("preempted") || is("interrupt")) {
        threads[1] = is("preempted") ? (thread){"hog", 40, hog} : (thread){"storm", 0, storm};
    } else if (is("lock") || is("inherit") || is("inversion") || is("none")) {
        threads[1] = (thread){"logger", 10, logger};
        threads[2] = is("inversion") ? (thread){"hog", 20, hog} : (thread){0};
    } else if (is("twins")) {
        threads[1] = threads[0];
        threads[2] = (thread){"logger", 10, logger};
        planted = "none";
    }
    run(threads);
    return 0;
}
