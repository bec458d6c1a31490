#include <app/control.h>
#include <app/tasks/caller.h>

void caller_task(caller_job *job) {
    (void)app_release_called();
    caller_job_synthetic(job);
}
