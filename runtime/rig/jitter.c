/* Delays releases on purpose, as far as their jitter allows. */
#include "../executive/hooks.h"

/* The longest delay and none are the cases that bounds turn on, so most jobs get one of those. */
hm_time hm_rig_delay(const hm_job *job) {
    const uint64_t mixed =
        ((uint64_t)job->record.arrival + job->record.task) * UINT64_C(0x9E3779B97F4A7C15);
    const hm_time jitter = job->spec->event || hm_is_handler(job->spec) ? 0 : job->spec->jitter;
    const hm_time delays[] = {jitter, 0, jitter / 2, jitter};
    return delays[(mixed >> 40U) % 4];
}
