/* A record of each item and stage of a task's pool, and of the time that its workers' cores lose.
 */
#ifndef HEMIOLA_TRACE_ITEMS_H
#define HEMIOLA_TRACE_ITEMS_H

#include "../executive/team.h"

/** The second takes as many bytes as the first gives. The task must have a pool. */
uint64_t hm_items_size(const hm_task_spec *task);
void hm_items_lay_out(hm_job *job, char **storage);

/** Notes that the rest of the current item stamps. */
void hm_item_trust(hm_worker *worker);

#endif
