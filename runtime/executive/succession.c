#include "succession.h"

#include "release.h"

void hm_release_followers(hm_job *job) {
    for (hm_job *follower = job->followers; follower != NULL; follower = follower->next_follower) {
        hm_succession *own = &follower->succession;
        const uint32_t room = follower->spec->backlog;
        const uint32_t written = atomic_load_explicit(&own->written, memory_order_relaxed);
        /* Pairs with the release in take_arrival(). */
        if (written - atomic_load_explicit(&own->read, memory_order_acquire) == room) {
            atomic_fetch_add_explicit(&own->lost, 1, memory_order_relaxed);
            continue;
        }
        own->arrivals[written & (room - 1)] = job->record.arrival;
        /* This and the waking mirror the steps in hm_await_predecessor(). */
        atomic_store_explicit(&own->written, written + 1, memory_order_seq_cst);
        hm_wake_if_awaiting(follower, hm_now());
    }
}

void hm_dismiss_followers(hm_job *job) {
    for (hm_job *follower = job->followers; follower != NULL; follower = follower->next_follower) {
        atomic_store_explicit(&follower->succession.ended, true, memory_order_seq_cst);
        hm_signal_raise(&follower->alarm);
    }
}

/* The oldest arrival if that is before `instant`, and otherwise HM_NEVER. */
static hm_time take_arrival(hm_job *job, hm_time instant) {
    hm_succession *own = &job->succession;
    const uint32_t read = atomic_load_explicit(&own->read, memory_order_relaxed);
    if (read == atomic_load_explicit(&own->written, memory_order_seq_cst)) {
        return HM_NEVER;
    }
    const hm_time arrival = own->arrivals[read & (job->spec->backlog - 1)];
    if (arrival >= instant) {
        return HM_NEVER;
    }
    atomic_store_explicit(&own->read, read + 1, memory_order_release);
    return arrival;
}

bool hm_await_predecessor(hm_job *job) {
    hm_succession *own = &job->succession;
    hm_time arrival = HM_NEVER;
    for (bool more = true; arrival == HM_NEVER && more;) {
        atomic_store_explicit(&job->actor.ready_at, HM_AWAITS_A_CALL, memory_order_seq_cst);
        more = !atomic_load_explicit(&own->ended, memory_order_seq_cst) &&
               !hm_is_stopping(job->executive);
        arrival = take_arrival(job, HM_NEVER);
        if (arrival == HM_NEVER && more) {
            hm_signal_wait(&job->alarm, HM_NEVER);
            arrival = take_arrival(job, HM_NEVER);
        }
    }
    hm_record_skipped(job, atomic_exchange_explicit(&own->lost, 0, memory_order_relaxed));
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
