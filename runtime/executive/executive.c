/* Starting a run, following it and ending it. */
#include "../trace/meter.h"
#include "../trace/witness.h"
#include "release.h"
#include "team.h"

/* Time zero is this far ahead, so that every task has seen it and gone to sleep by then. */
#define LEAD (5 * HM_MILLISECOND)
#define LEAD_FOR_EACH_TASK (HM_MILLISECOND / 20)

void hm_report_ready(hm_executive *executive, hm_level level) {
    if (executive->system->realtime && hm_set_level(level) != HM_OK) {
        atomic_store_explicit(&executive->refused, true, memory_order_relaxed);
    }
    /* Pairs with the acquire in await_threads(). */
    atomic_fetch_add_explicit(&executive->threads_ready, 1, memory_order_release);
}

static hm_status start_witnesses(hm_core *core, uint32_t cpu) {
    hm_status status = hm_thread_start(&core->idler, cpu, HM_HELPER_STACK, hm_idler_main, core);
    core->has_idler = status == HM_OK;
    if (status == HM_OK && core->ring.capacity > 0) {
        status = hm_thread_start(&core->sentinel, cpu, HM_HELPER_STACK, hm_sentinel_main, core);
        core->has_sentinel = status == HM_OK;
        core->executive->sentinels_started += core->has_sentinel;
    }
    return status;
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
            const hm_status status = start_witnesses(core, system->cpus[c]);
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
               executive->sentinels_started) {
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
        if (executive->cores[c].has_sentinel) {
            hm_thread_join(&executive->cores[c].sentinel);
        }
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
    own->resolution = hm_witness_resolution();
    hm_meter_calibrate(own);
    hm_status status = hm_join_queues(own);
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
    hm_find_synthetic(executive);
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

static hm_time elapsed(hm_executive *executive) {
    return (hm_is_stopping(executive) ? hm_end(executive) : hm_now()) - hm_zero(executive);
}

hm_progress hm_executive_progress(hm_executive *executive) {
    return (hm_progress){.elapsed = elapsed(executive),
                         .resolution = executive->resolution,
                         .ending = atomic_load_explicit(&executive->ending, memory_order_relaxed),
                         .memory_locked = executive->memory_locked};
}

size_t hm_executive_drain(hm_executive *executive, hm_event *events, size_t capacity) {
    size_t count = 0;
    for (uint32_t c = 0; c < executive->system->core_count; c++) {
        count += hm_ring_take(&executive->cores[c].ring, events + count, capacity - count);
    }
    /* In turns, so that a slow reader starves no task. */
    const uint32_t tasks = executive->system->task_count;
    for (uint32_t visited = 0; visited < tasks && count < capacity; visited++) {
        const uint32_t t = executive->next_drained;
        executive->next_drained = (t + 1) % tasks;
        hm_job *job = &executive->tasks[t];
        count += hm_team_drain(job, events + count, capacity - count);
        if (executive->joined && !job->end_reported && count < capacity) {
            job->end_reported = true;
            /* A sentinel's events go by the name of its core's first task. */
            const uint32_t others = job == job->core->tasks ? job->core->ring.dropped : 0;
            events[count++] = (hm_event){.kind = HM_EVENT_END,
                                         .task = t,
                                         .dropped = hm_team_dropped(job) + others,
                                         .torn_reads = job->record.torn_reads,
                                         .overrun_reads = job->record.overrun_reads,
                                         .count = hm_unfinished_jobs(job, elapsed(executive)),
                                         .arrival = job->record.arrival,
                                         .finish = elapsed(executive)};
        }
    }
    return count;
}

void hm_executive_stop(hm_executive *executive) {
    hm_time not_yet = HM_NEVER;
    atomic_compare_exchange_strong_explicit(&executive->end, &not_yet, hm_now(),
                                            memory_order_relaxed, memory_order_relaxed);
    hm_broadcast_send(&executive->steps_ended);
    hm_signal_raise(&executive->watchdog_alarm);
}

hm_ending hm_executive_join(hm_executive *executive) {
    hm_thread_join(&executive->watchdog);
    dismiss_threads(executive);
    executive->joined = true;
    return (hm_ending)atomic_load_explicit(&executive->ending, memory_order_relaxed);
}
