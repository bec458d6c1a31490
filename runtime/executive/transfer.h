/* The tasks' ends of their queues. */
#ifndef HEMIOLA_EXECUTIVE_TRANSFER_H
#define HEMIOLA_EXECUTIVE_TRANSFER_H

#include "state.h"

/** Gives each task its places in its queues. Failure: HM_EXHAUSTED, and some may have to leave. */
hm_status hm_join_queues(hm_executive *executive);
void hm_leave_queues(hm_executive *executive);

/** The two halves of an access to a queue. */
void *hm_transfer_begin(hm_queue_end *end, bool send);
hm_status hm_transfer_end(hm_queue_end *end, bool send);

#endif
