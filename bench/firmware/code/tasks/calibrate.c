#include <app/tasks/calibrate.h>
#include <work.h>

void calibrate_task(calibrate_job *job) {
    static uint32_t round;
    round++;
    memcpy(&calibrate_begin_write_map(job)->bytes[round % MAP_ENTRIES * 4], &round, sizeof round);
    calibrate_end_write_map(job);
}
