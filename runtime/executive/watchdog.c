#include "watchdog.h"

#include "control.h"
#include "stamp.h"
#include "tables.h"
#include "team.h"

#define LONGEST_PATROL (100 * HM_MILLISECOND)
#define GRACE_STEP (10 * HM_MILLISECOND)

enum { GRACE_STEPS = 30, FEWEST_PATROLS = 2 };

static hm_time patrol_of(const hm_system *system) {
    const hm_time part = system->watchdog / FEWEST_PATROLS + 1;
    return part < LONGEST_PATROL ? part : LONGEST_PATROL;
}

static void make_safe(const hm_system *system) {
    if (system->on_runaway != NULL) {
        system->on_runaway();
    }
}

static bool all_done(hm_executive *executive) {
    return atomic_load_explicit(&executive->tasks_done, memory_order_relaxed) ==
           executive->system->task_count;
}

/* Counts patrols and not the clock, so that a process that was paused is not taken for a hog. */
static bool is_hogged(hm_core *core) {
    const hm_time due = hm_core_due(core);
    const hm_time since = due > atomic_load_explicit(&core->stamp, memory_order_relaxed)
                              ? due
                              : atomic_load_explicit(&core->busy_since, memory_order_relaxed);
    const bool same_stretch = due <= hm_now() && since == core->watched_since;
    core->watched_for = same_stretch ? core->watched_for + patrol_of(core->executive->system) : 0;
    core->watched_since = since;
    return core->watched_for >= core->executive->system->watchdog;
}

/* Whether a job has arrived that is not waiting for its own release. */
static bool has_late_work(hm_executive *executive) {
    const hm_time now = hm_now();
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        hm_job *job = &executive->tasks[t];
        const hm_time ready = atomic_load_explicit(&job->actor.ready_at, memory_order_relaxed);
        if (!atomic_load_explicit(&job->done, memory_order_relaxed) &&
            (ready <= now || ready == HM_NEVER)) {
            return true;
        }
    }
    return false;
}

static hm_ending patrol(hm_executive *executive) {
    const hm_system *system = executive->system;
    hm_time overtime = 0;
    while (!hm_is_stopping(executive)) {
        if (all_done(executive)) {
            return HM_COMPLETED;
        }
        if (hm_signal_wait(&executive->watchdog_alarm, hm_now() + patrol_of(system)) ||
            hm_zero(executive) == HM_NEVER) {
            continue;
        }
        for (uint32_t c = 0; c < system->core_count; c++) {
            if (system->realtime && !executive->cores[c].has_worker &&
                is_hogged(&executive->cores[c])) {
                return HM_RUNAWAY;
            }
        }
        if (hm_now() - hm_zero(executive) > system->duration && has_late_work(executive)) {
            overtime += patrol_of(system);
        }
        if (overtime > system->watchdog) {
            return HM_RUNAWAY;
        }
    }
    return HM_STOPPED;
}

static void for_each_unfinished(hm_executive *executive, void (*act)(hm_thread *)) {
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        if (!atomic_load_explicit(&executive->tasks[t].done, memory_order_relaxed)) {
            act(&executive->tasks[t].thread);
            hm_team_for_each(&executive->tasks[t], act);
        }
    }
}

/* Lets the jobs finish if they will. Returns false if it had to end some by force. */
static bool wind_down(hm_executive *executive, hm_ending ending) {
    const hm_time patience =
        ending == HM_RUNAWAY ? GRACE_STEPS * GRACE_STEP : executive->system->watchdog;
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        hm_signal_raise(&executive->tasks[t].alarm);
    }
    for (hm_time waited = 0; waited < patience && !all_done(executive); waited += GRACE_STEP) {
        if (ending == HM_RUNAWAY) {
            /* Each time, because a job that unlocks goes back to its own level. */
            for_each_unfinished(executive, hm_thread_demote);
        }
        hm_signal_wait(&executive->watchdog_alarm, hm_now() + GRACE_STEP);
    }
    const bool finished = all_done(executive);
    if (!finished && ending != HM_RUNAWAY) {
        make_safe(executive->system);
    }
    for_each_unfinished(executive, hm_thread_abort);
    return finished;
}

void hm_watchdog_main(void *argument) {
    hm_executive *executive = argument;
    hm_report_ready(executive, hm_level_above_tasks(executive->system));
    hm_ending ending = patrol(executive);
    hm_executive_stop(executive);
    if (ending == HM_RUNAWAY) {
        make_safe(executive->system);
    }
    if (ending != HM_COMPLETED && !wind_down(executive, ending)) {
        ending = HM_RUNAWAY;
    }
    atomic_store_explicit(&executive->ending, ending, memory_order_relaxed);
}
