#include <app/tasks/ignition.h>
#include <work.h>

static volatile uint32_t spark;

void ignition_task(ignition_job *job) {
    demand wanted;
    uint32_t entry = 0;
    memcpy(&wanted, ignition_begin_read_demand(job), sizeof wanted);
    (void)ignition_end_read_demand(job);
    const map_value *map = ignition_begin_read_map(job);
    memcpy(&entry, &map->bytes[wanted.terms[2] % MAP_ENTRIES * 4], sizeof entry);
    (void)ignition_end_read_map(job);
    spark = entry;
}
