/* Running a job, and choosing the next. */
#include "state.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* What undoes each running job's own hold. */
static uint32_t job_holds[HM_TASKS];

hm_time hm_job_arrival(const hm_job *job) {
    return job->arrival;
}

void hm_job_yield(hm_job *job) {
    assert(job->open == 0);
#if HM_USES_JOB_HOLDS
    if (job->task->stretch > 0) {
        if (traces()) {
            end_stretch(job, read_meter(job).work);
        }
        if (job->task->hold != 0) {
            let_go(job, job->task->hold, job_holds[number_of(job)]);
            job_holds[number_of(job)] = hold_back(job, job->task->hold);
        }
    }
#endif
    (void)job;
}

#if HM_USES_PATTERNS
void hm_job_set_mode(hm_job *job, uint32_t mode) {
    assert(mode < job->task->mode_count);
    if (mode < job->task->mode_count) {
        job->mode = mode;
    }
}
#endif

/* The next job had arrived when the last one ended at `finish`. */
static inline void handle_overrun(hm_job *job, hm_time finish) {
    const hm_plan_task *task = job->task;
    const hm_time first = job->arrival;
    const uint32_t count = !is_called(task)              ? pass_arrivals(job, finish)
                           : task->release == HM_IN_CALL ? 0
                                                         : drop_calls(job, finish);
    count_skipped(job, first, count);
    if (task->overrun == HM_STOP && (count > 0 || task->release == HM_IN_CALL)) {
        job->is_halted = true;
        RECORD(job, .kind = HALTED, .times = {finish});
    }
}

static void end_open_accesses(hm_job *job) {
    while (job->open != 0) {
        (void)hm_access_end(job);
    }
}

ALWAYS_INLINE void retire(hm_job *job, const hm_plan_task *task, reading end) {
    const hm_time response = end.at - job->arrival;
    const bool is_late = response > (HM_USES_PATTERNS ? mode_of(job).deadline : task->deadline);
    job->jobs++;
    if (is_late) {
        job->missed++;
    }
    if (traces()) {
        record_job(job, end, is_late);
    }
    wake_readers(job);
    release_followers(job);
    if (APP_CHECK_WCET && end.work > mode_of(job).wcet && !meters[number_of(job)].is_synthetic) {
        app_on_excess(task->name, end.work);
    }
    if (is_late) {
        app_on_miss(task->name, response);
    }
    if (HM_USES_PATTERNS) {
        advance(job);
    } else {
        job->arrival += task->period;
    }
    if (HM_USES_OVERRUNS && task->overrun != HM_CATCH_UP && end.at > job->arrival) {
        handle_overrun(job, end.at);
    }
    /* These pair with the acquires in is_idle(). */
    if ((HM_USES_OVERRUNS && job->is_halted) ||
        (!is_called(task) && job->arrival >= shared.duration)) {
        atomic_store_explicit(&job->is_done, true, memory_order_release);
    }
#if HM_USES_CALLS
    atomic_store_explicit(&job->has_call, false, memory_order_release);
#endif
}

/* Runs the job that has arrived, and gives its finish. The timer's copy has constants for `task`.
 */
ALWAYS_INLINE hm_time serve(hm_job *job, const hm_plan_task *task) {
    if (HM_USES_JOB_HOLDS && task->hold != 0) {
        job_holds[number_of(job)] = hold_back(job, task->hold);
    }
    if (HM_METERS) {
        start_meter(job);
    }
    if (HM_USES_COPIES) {
        carry_copies(job, false);
    }
    task->body(job);
    /* A body that returns early must not leave the others locked out. */
    if (HM_ACCESSES > 0 && job->open != 0) {
        end_open_accesses(job);
    }
    if (HM_USES_COPIES) {
        carry_copies(job, true);
    }
    finish_flows(job);
    const reading end = HM_METERS ? stop_meter(job) : (reading){.at = elapsed()};
    retire(job, task, end);
    if (HM_USES_JOB_HOLDS && task->hold != 0) {
        let_go(job, task->hold, job_holds[number_of(job)]);
    }
    return end.at;
}

/* Of the level's jobs that can start, the one that was released first. */
static inline hm_job *next_job(const hm_plan_level *level, hm_time now) {
    hm_job *first = NULL;
    hm_time first_release = HM_NEVER;
    for (uint32_t at = level->first; at < level->end; at++) {
        hm_job *job = &shared.jobs[app_order[at]];
        const hm_time release = release_of(job);
        if (release <= now) {
            if (release < first_release && has_flows(job)) {
                first = job;
                first_release = release;
            }
        } else if ((HM_USES_CALLS || HM_USES_PATTERNS) && release != HM_NEVER &&
                   job->task->release != HM_BY_PERIOD) {
            wake_at(job, release);
        }
    }
    return first;
}

ALWAYS_INLINE void count_turn(level_state *level) {
    const uint32_t turns = atomic_load_explicit(&level->turns, memory_order_relaxed);
    atomic_store_explicit(&level->turns, turns + 1, memory_order_release);
}

/* With the fence in is_over(), either the level sees that the run stops or that sees it is busy. */
ALWAYS_INLINE void begin_turn(level_state *level) {
    count_turn(level);
    atomic_store_explicit(&level->is_wanted, false, memory_order_release);
    atomic_thread_fence(memory_order_seq_cst);
}

static void dispatch(uint32_t level) {
    take_turn(level);
    begin_turn(&shared.levels[level]);
    hm_time now = elapsed();
    for (hm_job *job; phase() == RUNNING && (job = next_job(&app_levels[level], now)) != NULL;) {
        now = serve(job, job->task);
        if (HM_USES_CALLS) {
            /* A call since that finish need not wait for the alarm. */
            now = elapsed();
        }
    }
    count_turn(&shared.levels[level]);
}

#ifdef HM_TIMER_TASK
/*
 * The hardware keeps one interrupt pending, however many were due. So this runs all that are, and
 * then the pending one may find nothing to do. In step with the timer it reads the clock once.
 */
static void on_timer(void *unused) {
    static bool is_in_step;
    const hm_plan_task *task = &app_tasks[HM_TIMER_TASK];
    hm_job *job = &shared.jobs[HM_TIMER_TASK];
    (void)unused;
    begin_turn(&shared.levels[task->level]);
    bool is_due = is_in_step || job->arrival <= elapsed() + hm_tick();
    is_in_step = is_due;
    while (is_due && phase() == RUNNING &&
           !atomic_load_explicit(&job->is_done, memory_order_relaxed)) {
        const hm_time finish = serve(job, task);
        is_due = job->arrival <= finish;
        if (is_due) {
            /* Catching up on jobs whose deadlines have passed could keep the core for ever. */
            const hm_time first = job->arrival;
            count_skipped(job, first,
                          pass_arrivals(job, finish - later(task->deadline, task->period)));
            is_in_step = false;
            if (job->arrival >= shared.duration) {
                atomic_store_explicit(&job->is_done, true, memory_order_release);
            }
        }
    }
    count_turn(&shared.levels[task->level]);
}
#endif

#if HM_USES_CALLS
/*
 * An interrupt cannot be put off, so a job that comes too soon runs anyway. Each may have been
 * delayed by up to its deadline, so only a call that is sooner than that allows is early. The
 * job's `release` holds the soonest such call.
 */
static bool serve_call(hm_job *job, hm_time call) {
    level_state *level = &shared.levels[job->task->level];
    begin_turn(level);
    const bool runs = phase() == RUNNING && call >= job->task->offset;
    if (runs) {
        if (call < job->release) {
            RECORD(job, .kind = EARLY, .times = {call, job->release});
            job->release = call;
        }
        job->arrival = call;
        (void)serve(job, job->task);
        job->release = later(job->release, call - mode_of(job).deadline) + mode_of(job).period;
    }
    count_turn(level);
    return runs;
}

bool hm_plan_call(uint32_t task) {
    hm_job *job = &shared.jobs[task];
    if (!atomic_load_explicit(&is_armed, memory_order_acquire) || phase() != RUNNING ||
        atomic_load_explicit(&job->is_done, memory_order_relaxed)) {
        return false;
    }
    const hm_time call = elapsed();
    if (call >= shared.duration) {
        return false;
    }
    if (HM_USES_HANDLERS && app_tasks[task].release == HM_IN_CALL) {
        return HM_IS_HERE(app_tasks[task].core) && serve_call(job, call);
    }
    return post(task, call, ANY_CORE);
}
#endif
