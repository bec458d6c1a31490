#include "succession.h"

#include "release.h"
#include "storage.h"

static uint32_t predecessor_count(const hm_task_spec *task) {
    return task->after == NULL ? 0 : 1 + task->also_after_count;
}

static hm_job *predecessor_of(const hm_job *job, uint32_t number) {
    const hm_task_spec *task = job->spec;
    return number == 0 ? &job->executive->tasks[task->after - job->executive->system->tasks]
                       : &job->executive->tasks[task->also_after[number - 1]];
}

uint64_t hm_succession_size(const hm_task_spec *task) {
    return hm_whole_lines(predecessor_count(task), sizeof(hm_succession)) +
           predecessor_count(task) * hm_whole_lines(task->backlog, sizeof(hm_time));
}

void hm_succession_lay_out(hm_job *job, char **storage) {
    job->successions = hm_take_lines(storage, predecessor_count(job->spec), sizeof(hm_succession));
    for (uint32_t p = 0; p < predecessor_count(job->spec); p++) {
        hm_succession *own = &job->successions[p];
        own->arrivals = hm_take_lines(storage, job->spec->backlog, sizeof(hm_time));
        own->follower = job;
        own->next = predecessor_of(job, p)->followers;
        predecessor_of(job, p)->followers = own;
    }
}

bool hm_successions_are_ordered(hm_executive *executive) {
    uint32_t ordered = 0;
    for (uint32_t before = UINT32_MAX; ordered != before;) {
        before = ordered;
        for (uint32_t t = 0; t < executive->system->task_count; t++) {
            hm_job *job = &executive->tasks[t];
            bool is_next = !job->is_ordered;
            for (uint32_t p = 0; is_next && p < predecessor_count(job->spec); p++) {
                is_next = predecessor_of(job, p)->is_ordered;
            }
            job->is_ordered |= is_next;
            ordered += is_next;
        }
    }
    return ordered == executive->system->task_count;
}

static bool has_no_arrival(hm_succession *own) {
    return atomic_load_explicit(&own->read, memory_order_seq_cst) ==
           atomic_load_explicit(&own->written, memory_order_seq_cst);
}

/* Of two predecessors that end at once, at least one sees that both have. */
static bool all_have_ended(hm_job *follower) {
    for (uint32_t p = 0; p < predecessor_count(follower->spec); p++) {
        if (has_no_arrival(&follower->successions[p])) {
            return false;
        }
    }
    return true;
}

void hm_release_followers(hm_job *job) {
    for (hm_succession *own = job->followers; own != NULL; own = own->next) {
        const uint32_t room = own->follower->spec->backlog;
        const uint32_t written = atomic_load_explicit(&own->written, memory_order_relaxed);
        /* Pairs with the release in pass_oldest(). */
        if (written - atomic_load_explicit(&own->read, memory_order_acquire) == room) {
            atomic_fetch_add_explicit(&own->lost, 1, memory_order_relaxed);
            continue;
        }
        own->arrivals[written & (room - 1)] = job->record.arrival;
        /* This and the waking mirror the steps in hm_await_predecessor(). */
        atomic_store_explicit(&own->written, written + 1, memory_order_seq_cst);
        if (all_have_ended(own->follower)) {
            hm_wake_if_awaiting(own->follower, hm_now());
        }
    }
}

void hm_dismiss_followers(hm_job *job) {
    for (hm_succession *own = job->followers; own != NULL; own = own->next) {
        atomic_store_explicit(&own->ended, true, memory_order_seq_cst);
        hm_signal_raise(&own->follower->alarm);
    }
}

static hm_time oldest_in(const hm_job *job, uint32_t predecessor) {
    hm_succession *own = &job->successions[predecessor];
    const uint32_t read = atomic_load_explicit(&own->read, memory_order_relaxed);
    return own->arrivals[read & (job->spec->backlog - 1)];
}

static void pass_oldest(hm_succession *own) {
    const uint32_t read = atomic_load_explicit(&own->read, memory_order_relaxed);
    atomic_store_explicit(&own->read, read + 1, memory_order_release);
}

/*
 * The oldest arrival that all rings have, if that is before `instant`, and otherwise HM_NEVER.
 * One that some predecessor has skipped is dropped. Losses are counted against the first of them.
 */
static hm_time take_arrival(hm_job *job, hm_time instant) {
    const uint32_t count = predecessor_count(job->spec);
    while (all_have_ended(job)) {
        uint32_t behind = 0;
        hm_time latest = 0;
        for (uint32_t p = 0; p < count; p++) {
            latest = hm_later(latest, oldest_in(job, p));
            behind = oldest_in(job, p) < oldest_in(job, behind) ? p : behind;
        }
        if (oldest_in(job, behind) < latest) {
            atomic_fetch_add_explicit(&job->successions->lost, behind == 0, memory_order_relaxed);
            pass_oldest(&job->successions[behind]);
            continue;
        }
        for (uint32_t p = 0; p < count && latest < instant; p++) {
            pass_oldest(&job->successions[p]);
        }
        return latest < instant ? latest : HM_NEVER;
    }
    return HM_NEVER;
}

static bool may_get_more(hm_job *job) {
    for (uint32_t p = 0; p < predecessor_count(job->spec); p++) {
        hm_succession *own = &job->successions[p];
        if (atomic_load_explicit(&own->ended, memory_order_seq_cst) && has_no_arrival(own)) {
            return false;
        }
    }
    return !hm_is_stopping(job->executive);
}

bool hm_await_predecessor(hm_job *job) {
    hm_time arrival = HM_NEVER;
    for (bool more = true; arrival == HM_NEVER && more;) {
        atomic_store_explicit(&job->actor.ready_at, HM_AWAITS_A_CALL, memory_order_seq_cst);
        arrival = take_arrival(job, HM_NEVER);
        more = may_get_more(job);
        if (arrival == HM_NEVER && more) {
            hm_signal_wait(&job->alarm, HM_NEVER);
            arrival = take_arrival(job, HM_NEVER);
        }
    }
    hm_record_skipped(job,
                      atomic_exchange_explicit(&job->successions->lost, 0, memory_order_relaxed));
    if (arrival == HM_NEVER) {
        return false;
    }
    hm_time awaits = HM_AWAITS_A_CALL;
    atomic_compare_exchange_strong_explicit(&job->actor.ready_at, &awaits, hm_now(),
                                            memory_order_relaxed, memory_order_relaxed);
    job->record.arrival = arrival;
    job->calls.taken = true;
    return !hm_is_stopping(job->executive);
}

uint32_t hm_drop_successions(hm_job *job, hm_time instant) {
    uint32_t count = 0;
    while (take_arrival(job, instant) != HM_NEVER) {
        count++;
    }
    return count;
}
