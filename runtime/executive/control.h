/* What any of a run's threads may do to the run. hm_executive_stop() is here too. */
#ifndef HEMIOLA_EXECUTIVE_CONTROL_H
#define HEMIOLA_EXECUTIVE_CONTROL_H

#include "state.h"

/** Moves a new thread to `level` if the run is real-time, and counts it as ready. */
void hm_report_ready(hm_executive *executive, hm_level level);

/** From time zero until now, or until the run ended. */
hm_time hm_elapsed(hm_executive *executive);

#endif
