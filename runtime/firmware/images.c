/*
 * An image for each core. The first lays out what they share, and starts the others. Each of those
 * checks that it was built from the same plan, and that it has all shared data at the same place.
 */
#include "state.h"

#if HM_USES_IMAGES
#define PATIENCE (1000 * MILLISECOND)

static HM_SHARED struct {
    _Atomic(uint32_t) layout;
    /* How many of the other images agree with it, and are ready. */
    _Atomic(uint32_t) ready;
} meeting;

static uint32_t mixed_with(uint32_t sum, uintptr_t value) {
    return (sum ^ (uint32_t)value) * UINT32_C(16777619);
}

static uint32_t layout(void) {
    const uintptr_t parts[] = {(uintptr_t)&meeting, (uintptr_t)&shared, sizeof shared,
                               HM_TRACES ? (uintptr_t)&tracing : 0, APP_TRACE_BYTES};
    uint32_t sum = HM_PLAN_CHECKSUM;
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        sum = mixed_with(sum, parts[i]);
    }
    for (uint32_t at = 0; at != HM_RESOURCES; at++) {
        sum = mixed_with(sum, (uintptr_t)app_resources[at].data);
    }
    return sum;
}

/* No image's start-up code touches the shared section. */
static void clear_shared(void) {
    memset(&meeting, 0, sizeof meeting);
    memset(&shared, 0, sizeof shared);
    if (HM_TRACES) {
        memset(&tracing, 0, sizeof tracing);
    }
    for (uint32_t at = 0; at != HM_RESOURCES; at++) {
        memset(app_resources[at].data, 0, app_resources[at].size * app_resources[at].buffers);
    }
}

static bool start_images(void) {
    /* Pairs with the acquire in agrees(). */
    atomic_store_explicit(&meeting.layout, layout(), memory_order_release);
    for (uint32_t core = 1; core < HM_CORES; core++) {
        hm_board_start_core(core);
    }
    const hm_time last = hm_now() + PATIENCE;
    /* Pairs with the release in report_ready(). */
    while (atomic_load_explicit(&meeting.ready, memory_order_acquire) != HM_CORES - 1) {
        if (hm_now() > last) {
            return false;
        }
        hm_relax();
    }
    return true;
}

static bool agrees(void) {
    return atomic_load_explicit(&meeting.layout, memory_order_acquire) == layout();
}

static void report_ready(void) {
    atomic_fetch_add_explicit(&meeting.ready, 1, memory_order_release);
}
#else
#define clear_shared() ((void)0)
#define start_images() true
#define agrees() false
#define report_ready() ((void)0)
#endif
