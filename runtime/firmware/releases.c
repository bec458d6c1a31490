/* When jobs arrive: by the clock, by calls, or as a predecessor's job ends. */
#include "state.h"

/* Whether this image's alarms may ring, and for when each is set. */
static _Atomic(bool) is_armed;
static hm_time alarms[HM_CORES];

static inline bool is_called(const hm_plan_task *task) {
    return HM_USES_CALLS && (task->release == HM_BY_CALL || task->release == HM_BY_PREDECESSOR ||
                             task->release == HM_IN_CALL);
}

/* Moves on to the next arrival or, for a task that is called, to the soonest that that can be. */
static inline void advance(hm_job *job) {
#if HM_USES_PATTERNS
    const hm_plan_task *task = job->task;
    if (task->burst > 1) {
        const bool is_last = job->place_in_burst + 1 == task->burst;
        const hm_time cycle = later(task->period, task->burst * task->gap);
        job->arrival += is_last ? cycle - job->place_in_burst * task->gap : task->gap;
        job->place_in_burst = is_last ? 0 : job->place_in_burst + 1;
        return;
    }
#endif
    job->arrival += mode_of(job).period;
}

static inline void count_skipped(hm_job *job, hm_time arrival, uint32_t count) {
    if (count > 0) {
        job->skipped += count;
        RECORD(job, .kind = SKIPPED, .times = {arrival}, .count = count);
    }
}

/* Moves a task that the clock releases past its arrivals before `instant`, and counts them. */
static inline uint32_t pass_arrivals(hm_job *job, hm_time instant) {
    uint32_t count = 0;
    for (; job->arrival < earlier(instant, shared.duration); count++) {
        advance(job);
    }
    return count;
}

/* A periodic task's next instant is set here, so that its jobs never have to set the alarm. */
void hm_alarm_ring(uint32_t cpu) {
    const uint32_t core = HM_CORES == 1 ? 0 : cpu;
    const uint32_t before = lock_alarms(true);
    /* Pairs with the release in arm(). */
    if (cpu >= HM_CORES || !atomic_load_explicit(&is_armed, memory_order_acquire)) {
        hm_board_set_alarm(cpu, HM_NEVER);
        unlock_alarms(true, before);
        return;
    }
    const hm_plan_core *row = &app_cores[core];
    const hm_time now = elapsed();
    hm_time next = HM_NEVER;
    for (uint32_t at = row->first; at < row->end; at++) {
        hm_job *job = &shared.jobs[app_order[at]];
        if (job->wake_at <= now) {
            const hm_plan_task *task = job->task;
            const hm_time following = job->wake_at + task->period;
            const bool repeats =
                (!HM_USES_CALLS && !HM_USES_PATTERNS) || task->release == HM_BY_PERIOD;
            job->wake_at = repeats && following < shared.duration ? following : HM_NEVER;
            atomic_store_explicit(&shared.levels[task->level].is_wanted, true,
                                  memory_order_relaxed);
            if (!HM_USES_DOORBELL) {
                wake_here(task->level);
            }
        }
        next = earlier(next, job->wake_at);
    }
    for (uint32_t level = row->first_level; HM_USES_DOORBELL && level < row->end_level; level++) {
        if (atomic_load_explicit(&shared.levels[level].is_wanted, memory_order_acquire)) {
            wake_here(level);
        }
    }
    next = earlier(phase() == RUNNING ? next : HM_NEVER, patrol_by_alarm(core, now));
    if (HM_USES_CALLS || HM_USES_PATTERNS) {
        alarms[core] = next;
    }
    hm_board_set_alarm(cpu, next == HM_NEVER ? HM_NEVER : shared.zero + next);
    unlock_alarms(true, before);
}

static inline void wake_at(hm_job *job, hm_time instant) {
    const uint32_t core = job->task->core;
    const bool in_interrupt = hm_board_in_interrupt();
    const uint32_t before = lock_alarms(in_interrupt);
    job->wake_at = instant;
    if (instant < alarms[core]) {
        alarms[core] = instant;
        hm_board_set_alarm(core, shared.zero + instant);
    }
    unlock_alarms(in_interrupt, before);
}

#if HM_USES_CALLS
/* Adds a call's instant or a predecessor's arrival, and wakes the task. False if it is lost. */
static bool post(uint32_t number, hm_time instant, uint32_t from) {
    const hm_plan_task *task = &app_tasks[number];
    hm_job *job = &shared.jobs[number];
    const uint32_t before = lock_shared();
    const bool fits = job->calls < task->backlog;
    if (fits) {
        const uint32_t place = job->oldest_call + job->calls++;
        shared.calls[task->first_call + (place < task->backlog ? place : place - task->backlog)] =
            instant;
    }
    job->lost_calls += !fits && job->lost_calls < UINT32_MAX;
    unlock_shared(before);
    if (fits) {
        wake(task->level, from);
    }
    return fits;
}

/* Takes the oldest that was posted, if that is before `limit`, with the count of those lost. */
static bool take_posted(hm_job *job, hm_time limit, hm_time *instant, uint32_t *lost) {
    const hm_plan_task *task = job->task;
    const uint32_t before = lock_shared();
    *instant = shared.calls[task->first_call + job->oldest_call];
    const bool has_one = job->calls > 0 && *instant < limit;
    if (has_one) {
        job->oldest_call = job->oldest_call + 1 == task->backlog ? 0 : job->oldest_call + 1;
        job->calls--;
        *lost += job->lost_calls;
        job->lost_calls = 0;
        atomic_store_explicit(&job->has_call, true, memory_order_relaxed);
    }
    unlock_shared(before);
    return has_one;
}

/* Gives the next job its arrival and its release, if something has asked for one. */
static bool take_call(hm_job *job) {
    hm_time call = 0;
    uint32_t lost = 0;
    if (!take_posted(job, HM_NEVER, &call, &lost)) {
        return false;
    }
    if (job->task->release == HM_BY_PREDECESSOR) {
        count_skipped(job, job->arrival, lost);
        count_wait(job);
        job->arrival = job->release = call;
        return true;
    }
    call = later(call, job->task->offset);
    job->release = later(job->arrival, call);
    if (lost > 0 || call < job->arrival) {
        RECORD(job, .kind = EARLY, .times = {call, job->release}, .count = lost);
    }
    /* The event itself may have come up to the jitter before its call. */
    job->arrival = later(job->arrival, call - job->task->jitter);
    if (job->arrival >= shared.duration) {
        atomic_store_explicit(&job->is_done, true, memory_order_release);
        return false;
    }
    return true;
}

static inline uint32_t drop_calls(hm_job *job, hm_time limit) {
    uint32_t count = 0;
    hm_time call = 0;
    while (take_posted(job, limit, &call, &count)) {
        count++;
    }
    return count;
}

static inline void release_followers(const hm_job *job) {
    for (uint32_t next = job->task->follower; next != 0; next = app_tasks[next - 1].next_follower) {
        (void)post(next - 1, job->arrival, job->task->core);
    }
}
#else
#define drop_calls(job, limit) 0U
#define release_followers(job) ((void)0)
#endif

/* When the task's next job is released, or HM_NEVER if that is not known. */
static inline hm_time release_of(hm_job *job) {
    if (atomic_load_explicit(&job->is_done, memory_order_relaxed)) {
        return HM_NEVER;
    }
#if HM_USES_CALLS
    if (is_called(job->task)) {
        const bool has_call = atomic_load_explicit(&job->has_call, memory_order_relaxed);
        return has_call || take_call(job) ? job->release : HM_NEVER;
    }
#endif
    return job->arrival;
}
