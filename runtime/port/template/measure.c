/*
 * Measuring a program that marks its own jobs. ../measuring.h has the contracts. As it stands,
 * measuring never begins, so the marks do nothing and the rest of this file is never called.
 */
#include "../measuring.h"

#include <stdlib.h>

hm_status hm_measure_begin(const hm_measure_options *options) {
    (void)options;
    return HM_REFUSED;
}

hm_status hm_measure_end(void) {
    return HM_INVALID;
}

hm_time hm_probe_now(void) {
    abort();
}

hm_figure hm_probe_running(hm_time instant) {
    (void)instant;
    abort();
}

hm_runner *hm_runner_hold(hm_figure *before) {
    (void)before;
    abort();
}

void hm_runner_release(hm_figure before) {
    (void)before;
    abort();
}

uint16_t hm_probe_cpu(void) {
    abort();
}

const void *hm_probe_thread(void) {
    abort();
}

bool hm_probe_priority(int32_t *priority) {
    (void)priority;
    abort();
}

uint32_t hm_probe_increment(_Atomic(uint32_t) *number) {
    (void)number;
    abort();
}
