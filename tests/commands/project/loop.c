/* Two of the loop's tasks. Each value depends on every value that was read before. */
#include <app/tasks/filter.h>
#include <app/tasks/sense.h>
#include <stdio.h>

void sense_task(sense_job *job) {
    uint64_t output = 0;
    if (!sense_read_output(job, &output)) {
        puts("refused");
    }
    const uint64_t input = 3 * output + (uint64_t)sense_job_arrival(job) + 1;
    sense_write_input(job, &input);
}

void filter_task(filter_job *job) {
    uint64_t input = 0;
    uint64_t state = 0;
    if (!filter_read_input(job, &input) || !filter_read_state(job, &state)) {
        puts("refused");
    }
    state = 5 * state + input;
    filter_write_state(job, &state);
}
