#include <app/tasks/loop.h>

static volatile uint32_t cycles;

void loop_task(loop_job *job) {
    (void)job;
    cycles++;
}
