#include "split.h"

#include "hooks.h"
#include "stamp.h"

/* A first part's `turn`: no job is under way, one is, or the next one waits for it too. */
enum { FREE, RUNNING, AWAITED };

bool hm_split_is_valid(const hm_system *system, const hm_task_spec *task) {
    const hm_task_spec *last = task->last_part;
    return last == NULL ||
           (last >= system->tasks && last < system->tasks + system->task_count && last != task &&
            last->after != NULL && last->overrun == HM_CATCH_UP && !task->interrupt);
}

bool hm_split_enter(hm_job *job) {
    hm_executive *executive = job->executive;
    if (job->spec->last_part == NULL) {
        return true;
    }
    /* The acquires here pair with the releases in hm_split_leave(). */
    if (atomic_load_explicit(&job->turn, memory_order_acquire) != FREE) {
        hm_stamp_core(job, executive->system->context_switch);
        atomic_store_explicit(&job->actor.ready_at, HM_NEVER, memory_order_relaxed);
        uint32_t taken = RUNNING;
        if (atomic_compare_exchange_strong_explicit(&job->turn, &taken, AWAITED,
                                                    memory_order_acq_rel, memory_order_acquire)) {
            job->actor.waits++;
            while (!hm_is_stopping(executive) &&
                   atomic_load_explicit(&job->turn, memory_order_acquire) == AWAITED) {
                hm_signal_wait(&job->alarm, HM_NEVER);
            }
            hm_actor_resume(&job->actor);
            return !hm_is_stopping(executive);
        }
        atomic_store_explicit(&job->actor.ready_at, 0, memory_order_relaxed);
    }
    /* The last part sees this, since its job follows this one. */
    atomic_store_explicit(&job->turn, RUNNING, memory_order_relaxed);
    return true;
}

void hm_split_leave(hm_job *job) {
    hm_job *first = job->first_part;
    uint32_t taken = RUNNING;
    if (first == NULL ||
        atomic_compare_exchange_strong_explicit(&first->turn, &taken, FREE, memory_order_acq_rel,
                                                memory_order_acquire)) {
        return;
    }
    atomic_store_explicit(&first->actor.ready_at, hm_now(), memory_order_relaxed);
    atomic_store_explicit(&first->turn, RUNNING, memory_order_release);
    hm_signal_raise(&first->alarm);
}

void hm_job_begin_function(hm_job *job) {
    HM_ON_TRACE(hm_trace_function_start(job));
}

void hm_job_end_function(hm_job *job, uint32_t function) {
    HM_ON_TRACE(hm_trace_function_end(job, function));
}
