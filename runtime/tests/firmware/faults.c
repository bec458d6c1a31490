/* The code of faults.toml. Two tasks overrun once, and the third never ends its first job. */
#include <app/hooks.h>
#include <app/tasks/hog.h>
#include <app/tasks/skipper.h>
#include <app/tasks/stopper.h>
#include <hemiola/port.h>
#include <string.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)

static void say(const char *text) {
    (void)write(STDOUT_FILENO, text, strlen(text));
}

static void overrun_at(hm_time arrival, hm_time when) {
    const hm_time until = hm_now() + 25 * MILLISECOND;
    while (arrival == when && hm_now() < until) {
    }
}

void skipper_task(skipper_job *job) {
    overrun_at(skipper_job_arrival(job), 10 * MILLISECOND);
}

void stopper_task(stopper_job *job) {
    overrun_at(stopper_job_arrival(job), 20 * MILLISECOND);
}

void hog_task(hog_job *job) {
    (void)job;
    for (volatile bool is_stuck = true; is_stuck;) {
    }
}

bool app_on_start(void) {
    return true;
}

void app_on_end(void) {
    say("ended\n");
}

void app_on_safe_state(void) {
    say("safe\n");
}

void app_on_miss(const char *task, hm_time response) {
    (void)response;
    say(strcmp(task, "skipper") == 0 ? "late: skipper\n" : "late: stopper\n");
}

void app_on_excess(const char *task, hm_time execution) {
    (void)task;
    (void)execution;
}
