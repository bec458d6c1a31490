/* The workers of a start-up: each takes steps as they become ready, and tells the others. */
#include "startup_state.h"

#include <string.h>

static bool is_ready(hm_startup_state *state, uint32_t rank) {
    const uint32_t word =
        atomic_load_explicit(&state->ready[rank / HM_STEPS_IN_WORD], memory_order_relaxed);
    return (word >> rank % HM_STEPS_IN_WORD & 1U) != 0;
}

static bool take_rank(hm_startup_state *state, uint32_t rank) {
    const uint32_t bit = UINT32_C(1) << rank % HM_STEPS_IN_WORD;
    /* Pairs with the release in hm_step_offer(). */
    return (atomic_fetch_and_explicit(&state->ready[rank / HM_STEPS_IN_WORD], ~bit,
                                      memory_order_acquire) &
            bit) != 0;
}

static uint32_t take_first_ready(hm_step_worker *self) {
    hm_startup_state *state = self->state;
    const hm_startup *spec = state->spec;
    for (uint32_t word = 0; word <= spec->step_count / HM_STEPS_IN_WORD; word++) {
        uint32_t bits = atomic_load_explicit(&state->ready[word], memory_order_relaxed);
        for (uint32_t rank = word * HM_STEPS_IN_WORD; bits != 0; rank++, bits >>= 1U) {
            if ((bits & 1U) != 0 && hm_step_belongs(spec, spec->sequence[rank], self->core) &&
                take_rank(state, rank)) {
                return spec->sequence[rank];
            }
        }
    }
    return HM_NO_STEP;
}

static uint32_t take_own_next(hm_step_worker *self) {
    const hm_startup *spec = self->state->spec;
    while (self->cursor < spec->step_count &&
           !hm_step_belongs(spec, spec->sequence[self->cursor], self->core)) {
        self->cursor++;
    }
    return self->cursor < spec->step_count && take_rank(self->state, self->cursor)
               ? spec->sequence[self->cursor++]
               : HM_NO_STEP;
}

/* Both sides exchange `idle`, so a worker either sees what was made ready, or gets the signal. */
static void wake(hm_step_worker *self, uint32_t core, uint32_t step) {
    hm_step_worker *other = &self->state->workers[core];
    if (other == self || atomic_exchange_explicit(&other->idle, 0, memory_order_acq_rel) == 0) {
        return;
    }
    if (self->state->spec->signal == HM_STARTUP_SEMAPHORE) {
        hm_signal_raise(&other->semaphore);
    } else if (self->state->spec->signal == HM_STARTUP_QUEUE) {
        (void)hm_queue_push(&self->outboxes[core], &step, HM_NEVER);
    }
}

static void await_signal(hm_step_worker *self) {
    if (self->state->spec->signal == HM_STARTUP_SEMAPHORE) {
        hm_signal_wait(&self->semaphore, HM_NEVER);
    } else if (self->state->spec->signal == HM_STARTUP_QUEUE) {
        uint32_t step = 0;
        (void)hm_queue_pop(&self->receiver, &step, HM_NEVER);
    } else {
        /* Pairs with the release in wake(). */
        while (atomic_load_explicit(&self->idle, memory_order_acquire) != 0) {
            (self->state->crowded ? hm_yield : hm_relax)();
        }
    }
}

/* A step for this worker, if one is ready. Whoever takes the last one sends the others home. */
static uint32_t take_step(hm_step_worker *self) {
    hm_startup_state *state = self->state;
    const uint32_t step =
        state->spec->mode == HM_STARTUP_DYNAMIC ? take_first_ready(self) : take_own_next(self);
    if (step != HM_NO_STEP &&
        atomic_fetch_sub_explicit(&state->untaken, 1, memory_order_relaxed) == 1) {
        for (uint32_t c = 0; c < state->spec->core_count; c++) {
            wake(self, c, HM_NO_STEP);
        }
    }
    return step;
}

/* Waits for a step. HM_NO_STEP means that all have been taken. */
static uint32_t await_step(hm_step_worker *self) {
    for (;;) {
        atomic_exchange_explicit(&self->idle, 1, memory_order_acq_rel);
        const uint32_t step = take_step(self);
        const bool waits = step == HM_NO_STEP &&
                           atomic_load_explicit(&self->state->untaken, memory_order_relaxed) != 0;
        if (waits || atomic_exchange_explicit(&self->idle, 0, memory_order_acq_rel) == 0) {
            await_signal(self);
        }
        if (!waits) {
            return step;
        }
    }
}

static void perform(hm_step_worker *self, uint32_t index) {
    const hm_startup *spec = self->state->spec;
    const hm_step_spec *step = &spec->steps[index];
    for (uint32_t i = 0; i < step->after_count; i++) {
        if (spec->records[step->after[i]].outcome != HM_STEP_DONE) {
            return;
        }
    }
    hm_step_record *record = &spec->records[index];
    record->core = self->core;
    record->start = hm_now() - self->state->origin;
    record->outcome = step->body(step->context) ? HM_STEP_DONE : HM_STEP_FAILED;
    record->finish = hm_now() - self->state->origin;
}

/* Frees the step's followers. It takes its own next step first, so a chain wakes nobody. */
static uint32_t free_next_steps(hm_step_worker *self, uint32_t index) {
    hm_startup_state *state = self->state;
    const uint32_t *followers = &state->followers[state->steps[index].first_follower];
    const uint32_t count = state->steps[index].follower_count;
    for (uint32_t i = 0; i < count; i++) {
        /* The last to end acquires what the others released, and its offer passes that on. */
        if (atomic_fetch_sub_explicit(&state->steps[followers[i]].waits_for, 1,
                                      memory_order_acq_rel) == 1) {
            hm_step_offer(state, followers[i]);
        }
    }
    const uint32_t next = take_step(self);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t rank = state->steps[followers[i]].rank;
        for (uint32_t c = 0; c < state->spec->core_count && is_ready(state, rank); c++) {
            if (hm_step_belongs(state->spec, followers[i], c)) {
                wake(self, c, followers[i]);
            }
        }
    }
    return next;
}

static void work_on_steps(void *argument) {
    hm_step_worker *self = argument;
    hm_actor actor;
    hm_actor_init(&actor, HM_LEVEL_NORMAL);
    uint32_t seen = 0;
    (void)hm_broadcast_wait(&self->state->go, &actor, &seen, HM_NEVER);
    uint32_t step = self->state->cancelled ? HM_NO_STEP : await_step(self);
    while (step != HM_NO_STEP) {
        perform(self, step);
        step = free_next_steps(self, step);
        step = step == HM_NO_STEP ? await_step(self) : step;
    }
}

hm_status hm_startup_run(const hm_startup *startup, void *storage, size_t storage_bytes) {
    const size_t needed = hm_startup_size(startup);
    if (needed == 0 || needed > storage_bytes) {
        return HM_INVALID;
    }
    memset(startup->records, 0, startup->step_count * sizeof(hm_step_record));
    hm_startup_state *state = hm_startup_lay_out(startup, storage);
    if (state == NULL) {
        return HM_INVALID;
    }
    hm_status status = HM_OK;
    for (uint32_t c = 0; c < startup->core_count && status == HM_OK; c++) {
        hm_step_worker *worker = &state->workers[c];
        if (worker->needed) {
            status = hm_thread_start(&worker->thread, startup->cpus[c], startup->stack_bytes,
                                     work_on_steps, worker);
            worker->started = status == HM_OK;
        }
    }
    state->cancelled = status != HM_OK;
    state->origin = hm_now();
    hm_broadcast_send(&state->go);
    for (uint32_t c = 0; c < startup->core_count; c++) {
        if (state->workers[c].started) {
            hm_thread_join(&state->workers[c].thread);
        }
    }
    return hm_startup_failure(startup) == NULL ? status : HM_UNFINISHED;
}

const hm_step_spec *hm_startup_failure(const hm_startup *startup) {
    const hm_step_record *first = NULL;
    for (uint32_t s = 0; s < startup->step_count; s++) {
        const hm_step_record *record = &startup->records[s];
        if (record->outcome == HM_STEP_FAILED &&
            (first == NULL || record->finish < first->finish)) {
            first = record;
        }
    }
    return first == NULL ? NULL : &startup->steps[first - startup->records];
}
