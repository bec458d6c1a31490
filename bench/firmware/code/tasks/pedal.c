#include <app/tasks/pedal.h>

void pedal_task(pedal_job *job) {
    static uint32_t position;
    position++;
    memcpy(pedal_begin_write_position(job), &position, sizeof position);
    pedal_end_write_position(job);
}
