// The loop's third task, which prints what it computes.
#include <app/tasks/act.h>
#include <cstdio>
#include <string>

void act_task(act_job *job) {
    uint64_t state = 0;
    uint64_t input = 0;
    const bool is_good = act_read_state(job, &state) && act_read_input(job, &input);
    const uint64_t output = 7 * state + input;
    act_write_output(job, &output);
    std::puts(is_good ? std::to_string(output).c_str() : "refused");
}
