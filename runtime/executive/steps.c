#include "steps.h"

#include <string.h>

hm_status hm_run_steps(hm_executive *executive) {
    const hm_system *system = executive->system;
    if (system->startup == NULL) {
        return HM_OK;
    }
    const hm_status status = hm_startup_run(system->startup, executive->startup_storage,
                                            hm_startup_size(system->startup));
    /* A step may have set an initial value, and a word alone is kept apart from its `data`. */
    for (uint32_t r = 0; r < system->resource_count; r++) {
        if (system->resources[r].protection == HM_WORD) {
            uintptr_t value = 0;
            memcpy(&value, system->resources[r].data, system->resources[r].size);
            hm_atomic_write(&executive->resources[r].word, value);
        }
    }
    return status;
}

void hm_await_steps(hm_job *job) {
    uint32_t seen = 0;
    if (job->executive->system->startup != NULL) {
        (void)hm_broadcast_wait(&job->executive->steps_ended, &job->actor, &seen, HM_NEVER);
    }
}
