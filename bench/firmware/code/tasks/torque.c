#include <app/tasks/torque.h>
#include <work.h>

static uint32_t look_up(torque_job *job, uint32_t at) {
    uint32_t entry = 0;
    memcpy(&entry, &torque_begin_read_map(job)->bytes[at % MAP_ENTRIES * 4], sizeof entry);
    (void)torque_end_read_map(job);
    return entry;
}

void torque_task(torque_job *job) {
    uint32_t position = 0;
    memcpy(&position, torque_begin_read_position(job), sizeof position);
    (void)torque_end_read_position(job);
    const demand wanted = demand_for(look_up(job, position), look_up(job, position + 1));
    memcpy(torque_begin_write_demand(job), &wanted, sizeof wanted);
    torque_end_write_demand(job);
}
