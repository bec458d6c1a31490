/* Owned words are priority-inheritance futexes. */
#include "futex.h"

#include <errno.h>
#include <hemiola/port.h>

/* With this bit set, an owner gives its word back through the kernel. */
#define HAS_WAITERS UINT32_C(0x80000000)
/* How long a waiter watches the word between two looks at its owner. */
#define WATCH INT64_C(4000)

uint32_t hm_thread_id(void) {
    return (uint32_t)syscall(SYS_gettid);
}

static int lock(_Atomic(uint32_t) *word, int operation, hm_time deadline) {
    return hm_futex(word, operation | HM_FUTEX_PRIVATE, 0, deadline);
}

static int lock_by(_Atomic(uint32_t) *word, hm_time deadline) {
    if (deadline == HM_NEVER) {
        return lock(word, HM_FUTEX_LOCK_PI, HM_NEVER);
    }
    const int error = lock(word, HM_FUTEX_LOCK_PI2, deadline);
    if (error != ENOSYS) {
        return error;
    }
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    const hm_time ahead = hm_from_timespec(wall) - hm_now();
    const bool too_far = ahead > 0 && deadline > HM_NEVER - ahead;
    return lock(word, HM_FUTEX_LOCK_PI, too_far ? HM_NEVER : deadline + ahead);
}

/* The CPU time of a thread of this process, or 0. The clock is pthread_getcpuclockid()'s. */
static hm_time cpu_time_of(uint32_t thread) {
    struct timespec time = {0};
    clock_gettime((clockid_t)(~thread << 3U | 6U), &time);
    return hm_from_timespec(time);
}

/*
 * The kernel spins for as long as the owner runs on another CPU, and meanwhile ignores the
 * deadline. So that spinning is done here. An owner that runs has no need of a higher priority.
 *
 * Gives 0, ETIMEDOUT, or EAGAIN once the owner has stopped running.
 */
static int spin_while_owner_runs(_Atomic(uint32_t) *word, hm_time deadline) {
    const uint32_t self = hm_thread_id();
    for (;;) {
        uint32_t seen = atomic_load_explicit(word, memory_order_relaxed);
        const uint32_t owner = seen & HM_OWNER_BITS;
        if (owner == self) {
            return EAGAIN;
        }
        const hm_time before = owner != 0 ? cpu_time_of(owner) : 0;
        for (const hm_time until = hm_now() + WATCH; hm_now() < until;) {
            /* The bit makes the owner pause, so that it cannot lock again before the word is seen.
             */
            const uint32_t wanted = seen == 0 ? self : seen | HAS_WAITERS;
            if (wanted == seen) {
                seen = atomic_load_explicit(word, memory_order_relaxed);
            } else if (atomic_compare_exchange_strong_explicit(
                           word, &seen, wanted, memory_order_relaxed, memory_order_relaxed) &&
                       wanted == self) {
                return 0;
            }
        }
        if (hm_now() >= deadline) {
            return ETIMEDOUT;
        }
        if (owner != 0 && (seen & HM_OWNER_BITS) == owner && cpu_time_of(owner) == before) {
            return EAGAIN;
        }
    }
}

hm_status hm_owner_wait(_Atomic(uint32_t) *word, hm_time deadline) {
    /* Only the kernel serves waiters in order, so a patient one goes there at once. */
    const bool is_soon = deadline != HM_NEVER && deadline < hm_now() + HM_SECOND;
    int error = is_soon ? spin_while_owner_runs(word, deadline) : EAGAIN;
    while (error == EAGAIN || error == EINTR) {
        error = lock_by(word, deadline);
    }
    switch (error) {
    case 0:
        return HM_OK;
    case ETIMEDOUT:
        return HM_TIMEOUT;
    case EDEADLK:
    case ESRCH:
        return HM_DEADLOCK;
    default:
        return HM_REFUSED;
    }
}

void hm_owner_pass(_Atomic(uint32_t) *word) {
    hm_futex(word, HM_FUTEX_UNLOCK_PI | HM_FUTEX_PRIVATE, 0, HM_NEVER);
}
