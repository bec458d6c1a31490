/* How the executive drives its flows. */
#ifndef HEMIOLA_EXECUTIVE_FLOWS_H
#define HEMIOLA_EXECUTIVE_FLOWS_H

#include "state.h"

/** Caller: start-up code, once the flow has its writer and its arrays. */
void hm_flow_connect(hm_flow_end *end, hm_job *job, const hm_access_spec *access);

/** Waits until the values that the job reads are written. False if the run ended first. */
bool hm_flows_await(hm_job *job);

/** Moves the job's pins on, and gives up the values that it should have written and did not. */
void hm_flows_finish(hm_job *job);

void *hm_flow_access_begin(hm_flow_end *end);
hm_status hm_flow_access_end(hm_flow_end *end);

#endif
