/* Checks of the tables, and what can be read from them. */
#ifndef HEMIOLA_EXECUTIVE_TABLES_H
#define HEMIOLA_EXECUTIVE_TABLES_H

#include "state.h"

/** Whether the tables are consistent. */
bool hm_tables_valid(const hm_system *system);

/** The task's first access to this resource that goes this way, or NULL. */
const hm_access_spec *hm_access_to(const hm_task_spec *task, uint32_t resource, bool write);

/** How many tasks write this resource, or else how many read it. */
uint32_t hm_users(const hm_system *system, uint32_t resource, bool write);

/** How many tasks read this resource with a pin. */
uint32_t hm_slow_readers(const hm_system *system, uint32_t resource);

/** How many pins the readers of this flow have in all. */
uint64_t hm_flow_pins(const hm_system *system, uint32_t resource);

/** The first task that writes this resource, or NULL. */
const hm_task_spec *hm_writer_of(const hm_system *system, uint32_t resource);

/** The task's first access with the resource, the direction and the delay of its number `access`.
 */
uint32_t hm_first_alike(const hm_task_spec *task, uint32_t access);

/** The level of the watchdog and the sentinels. */
hm_level hm_level_above_tasks(const hm_system *system);

#endif
