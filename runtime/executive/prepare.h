/* Starting a run in two steps, for a caller that has work to do between them. */
#ifndef HEMIOLA_EXECUTIVE_PREPARE_H
#define HEMIOLA_EXECUTIVE_PREPARE_H

#include "state.h"

/** The two halves of hm_executive_start(). The second sets time zero, and must follow the first. */
hm_status hm_executive_prepare(hm_executive **executive, const hm_system *system, void *storage,
                               size_t storage_bytes);
void hm_executive_begin(hm_executive *executive);

#endif
