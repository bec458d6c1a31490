#ifndef HEMIOLA_PORT_FUTEX_H
#define HEMIOLA_PORT_FUTEX_H

#include "timespec.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's numbers. A musl toolchain may have no <linux/futex.h>. */
enum {
    HM_FUTEX_WAKE = 1,
    HM_FUTEX_LOCK_PI = 6,
    HM_FUTEX_UNLOCK_PI = 7,
    HM_FUTEX_WAIT_BITSET = 9,
    /* By the monotonic clock, from Linux 5.14 on. */
    HM_FUTEX_LOCK_PI2 = 13,
    HM_FUTEX_PRIVATE = 128
};

/**
 * Gives 0, or the number of the error. `deadline` may be HM_NEVER.
 *
 * The layout of a time follows from the call, whatever the C library's `time_t` is.
 */
static inline int hm_futex(_Atomic(uint32_t) *word, int operation, uint32_t value,
                           hm_time deadline) {
    const bool is_timed = deadline != HM_NEVER;
    const hm_time instant = deadline < 0 ? 0 : deadline;
    const int64_t wide[2] = {instant / HM_SECOND, instant % HM_SECOND};
#ifdef SYS_futex_time64
    long result =
        syscall(SYS_futex_time64, word, operation, value, is_timed ? wide : NULL, NULL, UINT32_MAX);
#ifdef SYS_futex
    /* A 32-bit Linux before 5.1. */
    if (result < 0 && errno == ENOSYS) {
        const int32_t narrow[2] = {wide[0] < INT32_MAX ? (int32_t)wide[0] : INT32_MAX,
                                   (int32_t)wide[1]};
        result =
            syscall(SYS_futex, word, operation, value, is_timed ? narrow : NULL, NULL, UINT32_MAX);
    }
#endif
#elif defined(__LP64__) || defined(__x86_64__)
    const long result =
        syscall(SYS_futex, word, operation, value, is_timed ? wide : NULL, NULL, UINT32_MAX);
#else
    /* Headers from before Linux 5.1, whose `time_t` is the kernel's. */
    const struct timespec until = hm_to_timespec(instant);
    const long result =
        syscall(SYS_futex, word, operation, value, is_timed ? &until : NULL, NULL, UINT32_MAX);
    (void)wide;
#endif
    return result < 0 ? errno : 0;
}

#endif
