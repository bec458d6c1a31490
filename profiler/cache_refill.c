/*
 * How much longer a thread takes over its working set after a preemption that has read all the
 * rest of the memory. It follows a chain in random order, so that nothing can be fetched ahead.
 */
#include "crowd.h"
#include "scene.h"

typedef struct line {
    _Alignas(HM_CACHE_LINE) volatile size_t next;
} line;

static hm_time walk(const line *set) {
    const hm_time before = hm_now();
    for (size_t at = set[0].next; at != 0; at = set[at].next) {
    }
    return hm_now() - before;
}

static void preempt(hm_player *self) {
    hm_uncounted(self, hm_crowd_out);
}

static void lead(hm_player *self) {
    /* The last round has warmed it. The shorter of two, so that an interrupt cannot hide the cost.
     */
    const hm_time warm = hm_earlier(walk(self->context), walk(self->context));
    hm_cue(&self[1]);
    if (hm_await(&self[1])) {
        self->bench->began = hm_now();
        hm_bench_add_difference(self->bench, walk(self->context) - warm);
    }
}

/* Sattolo's shuffle, which makes a single cycle. */
static void chain(line *set, size_t lines) {
    uint32_t random = 1;
    for (size_t at = 1; at < lines; at++) {
        random = random * UINT32_C(1664525) + UINT32_C(1013904223);
        const size_t other = (random >> 8) % at;
        set[at].next = set[other].next;
        set[other].next = at;
    }
}

const char *hm_measure_cache_refill(hm_bench *bench, uint32_t variant) {
    (void)variant;
    const size_t bytes = (size_t)bench->which->numbers[0] * 1024;
    line *set = hm_bench_take(bench, bytes);
    if (set == NULL || bench->memory_bytes < bytes) {
        return HM_NEEDS_MEMORY;
    }
    chain(set, bytes / sizeof(line));
    hm_scene_begin(bench, set);
    hm_scene_add(lead, 0, 0);
    hm_scene_add(preempt, 0, 1);
    return hm_scene_run();
}
