/*
 * A task's pool, as the executive runs it. Each worker has an hm_job of its own, so that its
 * core is stamped like any other. Every function does nothing for a task without a pool.
 */
#ifndef HEMIOLA_EXECUTIVE_TEAM_H
#define HEMIOLA_EXECUTIVE_TEAM_H

#include "../pool/pool_state.h"
#include "state.h"

typedef struct hm_team {
    hm_pool *pool;
    /* For each worker after the task itself. */
    hm_job *helpers;
    /* How often the workers have been roused. */
    uint32_t cycle;
    uint32_t started;
    bool awake;
#if HM_HAS_TRACE
    hm_team_trace trace;
#endif
} hm_team;

bool hm_team_valid(const hm_system *system, const hm_task_spec *task);
uint64_t hm_team_size(const hm_task_spec *task);

/** Takes hm_team_size() bytes from `*storage`. */
void hm_team_lay_out(hm_job *job, char **storage);

/** Each worker that starts reports as ready. Failure: HM_REFUSED or HM_EXHAUSTED. */
hm_status hm_team_start(hm_job *job);

/** How many workers the system's tasks have in all. */
uint32_t hm_team_workers(const hm_system *system);

void hm_team_for_each(hm_job *job, void (*act)(hm_thread *));

/** Ends the workers and joins them. Caller: once the task's thread has ended, or never began. */
void hm_team_dismiss(hm_job *job);

#endif
