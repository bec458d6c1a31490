/* Keeps the loudest level, as a display would. */
#include <app/tasks/meter.h>

void meter_task(meter_job *job) {
    static float loudest;
    float level;
    if (meter_read_level(job, &level) && level > loudest) {
        loudest = level;
    }
}
