#ifndef HEMIOLA_PORT_TIMESPEC_H
#define HEMIOLA_PORT_TIMESPEC_H

#include <hemiola/base.h>
#include <time.h>

#define HM_SECOND INT64_C(1000000000)

static inline struct timespec hm_to_timespec(hm_time time) {
    /* A far instant must not wrap into the past where `time_t` has 32 bits. */
    const bool fits = sizeof(time_t) >= sizeof time || time / HM_SECOND < INT32_MAX;
    return (struct timespec){.tv_sec = fits ? (time_t)(time / HM_SECOND) : INT32_MAX,
                             .tv_nsec = (long)(time % HM_SECOND)};
}

static inline hm_time hm_from_timespec(struct timespec time) {
    return (hm_time)time.tv_sec * HM_SECOND + time.tv_nsec;
}

#endif
