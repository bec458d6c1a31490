/*
 * From giving one of the system's objects until a more urgent thread that waits for it has it.
 * An observer on the waiter's core is less urgent, so it runs only once the waiter is asleep.
 */
#include "scene.h"

enum { GIVER, WAITER, OBSERVER, MESSAGE_BYTES = 16 };

typedef struct shared {
    uint32_t slot;
    bool is_mutex;
} shared;

static void waiter(hm_player *self) {
    const shared *state = self->context;
    char message[MESSAGE_BYTES];
    hm_cue(&self[OBSERVER - WAITER]);
    const bool taken = hm_timed_take(self, state->slot, message);
    self->stamp = hm_now();
    if (taken && state->is_mutex) {
        hm_timed_give(self, state->slot, NULL);
    }
}

static void observer(hm_player *self) {
    if (!self->bench->realtime) {
        hm_sleep_until(hm_now() + 50 * HM_MICROSECOND);
    }
    if (self->core != 0) {
        hm_chill(self);
    }
}

static void giver(hm_player *self) {
    const shared *state = self->context;
    const char message[MESSAGE_BYTES] = {0};
    if (state->is_mutex && !hm_timed_take(self, state->slot, NULL)) {
        return;
    }
    hm_cue(&self[WAITER]);
    hm_await(&self[OBSERVER]);
    hm_chill(self);
    const hm_time before = hm_now();
    hm_timed_give(self, state->slot, message);
    if (hm_await(&self[WAITER])) {
        hm_bench_add(self->bench, self[WAITER].stamp - before);
    }
}

const char *hm_measure_wake(hm_bench *bench, uint32_t kind) {
    const uint32_t far = bench->which->cross;
    shared state = {.is_mutex = kind == HM_OBJECT_PLAIN_MUTEX};
    hm_scene_begin(bench, &state);
    state.slot = hm_scene_object((hm_object_kind)(kind + bench->which->choices[0]), MESSAGE_BYTES);
    hm_scene_add(giver, 0, 0);
    hm_scene_add(waiter, far, 2);
    hm_scene_add(observer, far, 1);
    return hm_scene_run();
}
