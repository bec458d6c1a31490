/* Starting a run, following it and ending it. */
#include "calls.h"
#include "control.h"
#include "handler.h"
#include "hooks.h"
#include "layout.h"
#include "prepare.h"
#include "release.h"
#include "stamp.h"
#include "steps.h"
#include "succession.h"
#include "task.h"
#include "team.h"
#include "transfer.h"
#include "watchdog.h"

/* Time zero is this far ahead, so that every task has seen it and gone to sleep by then. */
#define LEAD (5 * HM_MILLISECOND)
#define LEAD_FOR_EACH_TASK (HM_MILLISECOND / 20)

static hm_status start_core(hm_core *core, uint32_t cpu) {
    const hm_status status =
        hm_thread_start(&core->idler, cpu, HM_HELPER_STACK, hm_idler_main, core);
    core->has_idler = status == HM_OK;
    return status == HM_OK ? HM_FROM_TRACE(hm_trace_start_core(core, cpu), HM_OK) : status;
}

static hm_status start_threads(hm_executive *executive) {
    const hm_system *system = executive->system;
    for (uint32_t t = 0; t < system->task_count; t++) {
        hm_job *job = &executive->tasks[t];
        const hm_status status = hm_thread_start(&job->thread, system->cpus[job->spec->core],
                                                 job->spec->stack_bytes, hm_task_main, job);
        if (status != HM_OK) {
            return status;
        }
        executive->tasks_started++;
        const hm_status team_status = hm_team_start(job);
        if (team_status != HM_OK) {
            return team_status;
        }
    }
    for (uint32_t c = 0; c < system->core_count; c++) {
        hm_core *core = &executive->cores[c];
        if ((system->witness || system->stay_awake) && system->realtime && core->tasks != NULL) {
            const hm_status status = start_core(core, system->cpus[c]);
            if (status != HM_OK) {
                return status;
            }
        }
    }
    return hm_thread_start(&executive->watchdog, system->watchdog_cpu, HM_HELPER_STACK,
                           hm_watchdog_main, executive);
}

static void await_threads(hm_executive *executive) {
    while (atomic_load_explicit(&executive->threads_ready, memory_order_acquire) <=
           executive->system->task_count + hm_team_workers(executive->system) +
               executive->helpers_started) {
        hm_sleep_until(hm_now() + HM_MILLISECOND / 10);
    }
}

static void dismiss_threads(hm_executive *executive) {
    hm_executive_stop(executive);
    atomic_store_explicit(&executive->dismissed, true, memory_order_relaxed);
    for (uint32_t t = 0; t < executive->tasks_started; t++) {
        hm_signal_raise(&executive->tasks[t].alarm);
        hm_thread_join(&executive->tasks[t].thread);
        hm_team_dismiss(&executive->tasks[t]);
    }
    for (uint32_t c = 0; c < executive->system->core_count; c++) {
        HM_ON_TRACE(hm_trace_join_core(&executive->cores[c]));
        if (executive->cores[c].has_idler) {
            /* On a busy machine it would otherwise wait long for its turn to end. */
            hm_thread_demote(&executive->cores[c].idler);
            hm_thread_join(&executive->cores[c].idler);
        }
    }
    hm_leave_queues(executive);
}

static void set_zero(hm_executive *executive) {
    const uint32_t count = executive->system->task_count;
    /* On a tick, or the releases of a task that is periodic on whole ticks would wait for one. */
    const hm_time tick = hm_later(hm_tick(), 1);
    const hm_time zero = (hm_now() + LEAD + count * LEAD_FOR_EACH_TASK + tick - 1) / tick * tick;
    for (uint32_t t = 0; t < count; t++) {
        hm_job *job = &executive->tasks[t];
        atomic_store_explicit(&job->actor.ready_at, hm_ready_time(job, zero), memory_order_relaxed);
    }
    /* Pairs with the acquire in hm_zero(). */
    atomic_store_explicit(&executive->zero, zero, memory_order_release);
}

hm_status hm_executive_prepare(hm_executive **executive, const hm_system *system, void *storage,
                               size_t storage_bytes) {
    const size_t needed = hm_executive_size(system);
    if (needed == 0 || needed > storage_bytes) {
        return HM_INVALID;
    }
    hm_executive *own = hm_lay_out(system, storage);
    own->resolution = hm_stamp_resolution();
    HM_ON_TRACE(hm_trace_calibrate(own));
    hm_status status = hm_successions_are_ordered(own) ? hm_join_queues(own) : HM_INVALID;
    status = status == HM_OK ? start_threads(own) : status;
    if (status != HM_OK) {
        dismiss_threads(own);
        return status;
    }
    await_threads(own);
    const bool refused = atomic_load_explicit(&own->refused, memory_order_relaxed);
    status = refused ? HM_REFUSED : hm_run_steps(own);
    if (status != HM_OK) {
        hm_executive_stop(own);
        hm_executive_join(own);
        return status;
    }
    own->memory_locked = system->lock_memory && hm_lock_memory() == HM_OK;
    *executive = own;
    return HM_OK;
}

void hm_executive_begin(hm_executive *executive) {
    hm_broadcast_send(&executive->steps_ended);
    HM_ON_RIG(hm_rig_begin(executive));
    set_zero(executive);
}

hm_status hm_executive_start(hm_executive **executive, const hm_system *system, void *storage,
                             size_t storage_bytes) {
    const hm_status status = hm_executive_prepare(executive, system, storage, storage_bytes);
    if (status == HM_OK) {
        hm_executive_begin(*executive);
    }
    return status;
}

hm_progress hm_executive_progress(hm_executive *executive) {
    return (hm_progress){.elapsed = hm_elapsed(executive),
                         .resolution = executive->resolution,
                         .ending = atomic_load_explicit(&executive->ending, memory_order_relaxed),
                         .memory_locked = executive->memory_locked};
}

hm_status hm_executive_release(hm_executive *executive, uint32_t task) {
    const hm_system *system = executive->system;
    if (task >= system->task_count || !system->tasks[task].event) {
        return HM_INVALID;
    }
    hm_job *job = &executive->tasks[task];
    const hm_time now = hm_later(1, hm_now());
    if (hm_is_stopping(executive) || now - hm_zero(executive) >= system->duration ||
        atomic_load_explicit(&job->done, memory_order_relaxed)) {
        return HM_REFUSED;
    }
    return hm_is_handler(job->spec) ? hm_handler_call(job, now) : hm_post_call(job, now);
}

hm_ending hm_executive_join(hm_executive *executive) {
    hm_thread_join(&executive->watchdog);
    dismiss_threads(executive);
    executive->joined = true;
    return (hm_ending)atomic_load_explicit(&executive->ending, memory_order_relaxed);
}
