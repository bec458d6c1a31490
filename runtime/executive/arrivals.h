/* How the executive drives its flows. */
#ifndef HEMIOLA_EXECUTIVE_ARRIVALS_H
#define HEMIOLA_EXECUTIVE_ARRIVALS_H

#include "../sync/channel/flow.h"

#include <hemiola/executive.h>

typedef struct hm_shared_flow {
    hm_flow buffers;
    const hm_task_spec *writer;
    struct hm_flow_end *readers;
} hm_shared_flow;

/* A task's write of a flow, or its reads with one delay. */
typedef struct hm_flow_end {
    hm_flow_waiter waiter;
    hm_shared_flow *flow;
    hm_job *job;
    const hm_access_spec *access;
    struct hm_flow_end *next_of_job;
    struct hm_flow_end *next_reader;
    hm_flow_pin *pins;
    /* Of the current job. */
    uint64_t number;
    hm_flow_pin *pin;
    uint32_t buffer;
    bool written;
} hm_flow_end;

/** Caller: start-up code, once the flow has its writer and its arrays. */
void hm_flow_connect(hm_flow_end *end, hm_job *job, const hm_access_spec *access);

/** Waits until the values that the job reads are written. False if the run ended first. */
bool hm_flows_await(hm_job *job);

/** Moves the job's pins on, and gives up the values that it should have written and did not. */
void hm_flows_finish(hm_job *job);

void *hm_flow_access_begin(hm_flow_end *end);
hm_status hm_flow_access_end(hm_flow_end *end);

#endif
