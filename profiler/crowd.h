/* Crowds everything else out of the data caches. */
#ifndef HEMIOLA_PROFILER_CROWD_H
#define HEMIOLA_PROFILER_CROWD_H

#include "../runtime/sync/cache_line.h"

#include <stddef.h>

/* Reads every line. A prefetcher follows several streams at once, which halves the time. */
static inline void hm_crowd_out(const void *memory, size_t bytes) {
    enum { STREAMS = 8 };
    const volatile char *start = memory;
    const size_t lines = bytes / HM_CACHE_LINE;
    /* An odd length keeps the streams out of each other's cache sets. */
    const size_t length = lines < STREAMS ? 0 : (lines / STREAMS - 1) | 1U;
    for (size_t line = 0; line < length; line++) {
        for (size_t stream = 0; stream < STREAMS; stream++) {
            (void)start[(stream * length + line) * HM_CACHE_LINE];
        }
    }
    for (size_t line = length * STREAMS; line < lines; line++) {
        (void)start[line * HM_CACHE_LINE];
    }
}

#endif
