/* Pieces of the caller's storage. Each has cache lines of its own, so that cores share only what
 * they must. */
#ifndef HEMIOLA_EXECUTIVE_STORAGE_H
#define HEMIOLA_EXECUTIVE_STORAGE_H

#include "../sync/cache_line.h"

#include <hemiola/base.h>
#include <string.h>

static inline uint64_t hm_whole_lines(uint64_t count, size_t size) {
    return (count * size + HM_CACHE_LINE - 1) / HM_CACHE_LINE * HM_CACHE_LINE;
}

/** Takes hm_whole_lines() bytes from `*storage`, and gives them as zeros. */
static inline void *hm_take_lines(char **storage, uint32_t count, size_t size) {
    void *piece = *storage;
    const size_t bytes = (size_t)hm_whole_lines(count, size);
    memset(piece, 0, bytes);
    *storage += bytes;
    return piece;
}

#endif
