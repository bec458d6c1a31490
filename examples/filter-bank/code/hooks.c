/* Sets the equaliser up, and prints what it has played. */
#include <app/hooks.h>
#include <app/initial.h>
#include <stdio.h>

bool app_on_start(void) {
    design_filters();
    *app_initial_gain = 1;
    return true;
}

void app_on_end(void) {
    printf("%d blocks with the hash %08lx\n", played_blocks, (unsigned long)played_hash);
}

void app_on_safe_state(void) {
}

void app_on_miss(const char *task, hm_time response) {
    (void)task;
    (void)response;
}

void app_on_excess(const char *task, hm_time execution) {
    (void)task;
    (void)execution;
}
