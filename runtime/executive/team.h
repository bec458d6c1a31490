/*
 * A task's pool, as the executive runs it. Each worker has an hm_job of its own, so that the
 * witness measures its core like any other. Every function does nothing for a task without a pool.
 */
#ifndef HEMIOLA_EXECUTIVE_TEAM_H
#define HEMIOLA_EXECUTIVE_TEAM_H

#include "../pool/pool_state.h"
#include "state.h"

/* A thread's two clocks at one instant. */
typedef struct hm_clocks {
    _Alignas(HM_APART) hm_time wall;
    hm_time cpu;
    /* The team's `cycle` when they were read. */
    uint32_t cycle;
    /* Whether the thread is in an item that has made its core blind. */
    bool blind;
} hm_clocks;

typedef struct hm_team {
    hm_pool *pool;
    /* For each worker after the task itself. */
    hm_job *helpers;
    /* For each thread. */
    hm_clocks *clocks;
    /* How often the workers have been roused. */
    uint32_t cycle;
    uint32_t started;
    bool awake;
    /* Whether its items may run for long without stamping. */
    bool opaque;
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

/** Lets the workers sleep, if the job has not run its last stage. */
void hm_team_end_job(hm_job *job);

/** Takes the task's events, and never a job before its workers' events up to its end. */
size_t hm_team_drain(hm_job *job, hm_event *events, size_t capacity);

/** The task's lost events that no later one has reported, with its workers'. */
uint32_t hm_team_dropped(const hm_job *job);

/** Notes that the rest of the current item stamps. */
void hm_team_trust(hm_worker *worker);

/** The `perform` and `on_spin` of its pool. */
void hm_team_perform(hm_worker *worker, uint32_t item);
void hm_team_spin(hm_worker *worker);

#endif
