/* Checks the tables of a start-up, and builds its state in the caller's storage. */
#include "startup_state.h"

#include <string.h>

enum { MOST_CORES = 1 << 16 };

static bool all_below(const uint32_t *values, uint32_t count, uint32_t limit) {
    for (uint32_t i = 0; i < count; i++) {
        if (values == NULL || values[i] >= limit) {
            return false;
        }
    }
    return true;
}

static bool may_run_on(const hm_step_spec *step, uint32_t core) {
    for (uint32_t i = 0; i < step->core_count; i++) {
        if (step->cores[i] == core) {
            return true;
        }
    }
    return step->core_count == 0;
}

bool hm_step_belongs(const hm_startup *spec, uint32_t step, uint32_t core) {
    const hm_step_spec *own = &spec->steps[step];
    if (spec->mode == HM_STARTUP_DYNAMIC) {
        return may_run_on(own, core);
    }
    const uint32_t first = own->core_count == 0 ? 0 : own->cores[0];
    return core == (spec->mode == HM_STARTUP_PLANNED ? own->core : first);
}

static bool step_valid(const hm_startup *spec, const hm_step_spec *step) {
    return step->body != NULL && all_below(step->after, step->after_count, spec->step_count) &&
           all_below(step->cores, step->core_count, spec->core_count) &&
           (spec->mode != HM_STARTUP_PLANNED ||
            (step->core < spec->core_count && may_run_on(step, step->core)));
}

static bool tables_valid(const hm_startup *spec) {
    if (spec->cpus == NULL || spec->core_count == 0 || spec->core_count > MOST_CORES ||
        spec->steps == NULL || spec->records == NULL || spec->step_count == 0 ||
        spec->mode > HM_STARTUP_SEQUENTIAL || spec->signal > HM_STARTUP_SPIN) {
        return false;
    }
    for (uint32_t s = 0; s < spec->step_count; s++) {
        if (!step_valid(spec, &spec->steps[s])) {
            return false;
        }
    }
    return all_below(spec->sequence, spec->step_count, spec->step_count);
}

/* With room for the link from each step to the next, which a sequential start-up adds. */
static uint64_t most_links(const hm_startup *spec) {
    uint64_t links = spec->step_count;
    for (uint32_t s = 0; s < spec->step_count; s++) {
        links += spec->steps[s].after_count;
    }
    return links;
}

/* A worker is owed at most one signal at a time. */
static hm_queue_spec inbox_spec(const hm_startup *spec) {
    return (hm_queue_spec){.size = sizeof(uint32_t), .capacity = 1, .producers = spec->core_count};
}

static uint64_t padded(uint64_t count, size_t size) {
    return (count * size + HM_STARTUP_LINE - 1) / HM_STARTUP_LINE * HM_STARTUP_LINE;
}

static void *carve(char **storage, uint64_t count, size_t size) {
    const size_t bytes = (size_t)padded(count, size);
    *storage += bytes;
    return memset(*storage - bytes, 0, bytes);
}

size_t hm_startup_size(const hm_startup *startup) {
    if (!tables_valid(startup) || most_links(startup) >= UINT32_MAX) {
        return 0;
    }
    uint64_t bytes = HM_STARTUP_LINE + padded(1, sizeof(hm_startup_state)) +
                     padded(startup->core_count, sizeof(hm_step_worker)) +
                     padded(startup->step_count, sizeof(hm_step_state)) +
                     padded(most_links(startup), sizeof(uint32_t)) +
                     padded(startup->step_count / HM_STEPS_IN_WORD + 1, sizeof(uint32_t));
    if (startup->signal == HM_STARTUP_QUEUE) {
        const hm_queue_spec inbox = inbox_spec(startup);
        if (hm_queue_size(&inbox) == 0) {
            return 0;
        }
        bytes += startup->core_count * (padded(1, hm_queue_size(&inbox)) +
                                        padded(startup->core_count, sizeof(hm_producer)));
    }
    return bytes == (size_t)bytes ? (size_t)bytes : 0;
}

/* Fails if a step comes twice, or before one that it depends on. So it fails on any cycle. */
static bool rank_steps(hm_startup_state *state) {
    const hm_startup *spec = state->spec;
    for (uint32_t s = 0; s < spec->step_count; s++) {
        state->steps[s].rank = HM_NO_STEP;
    }
    for (uint32_t rank = 0; rank < spec->step_count; rank++) {
        const hm_step_spec *step = &spec->steps[spec->sequence[rank]];
        for (uint32_t i = 0; i < step->after_count; i++) {
            if (state->steps[step->after[i]].rank == HM_NO_STEP) {
                return false;
            }
        }
        if (state->steps[spec->sequence[rank]].rank != HM_NO_STEP) {
            return false;
        }
        state->steps[spec->sequence[rank]].rank = rank;
    }
    return true;
}

static void for_each_link(hm_startup_state *state,
                          void (*visit)(hm_startup_state *, uint32_t, uint32_t)) {
    const hm_startup *spec = state->spec;
    for (uint32_t rank = 0; rank < spec->step_count; rank++) {
        const uint32_t step = spec->sequence[rank];
        for (uint32_t i = 0; i < spec->steps[step].after_count; i++) {
            visit(state, spec->steps[step].after[i], step);
        }
        if (spec->mode == HM_STARTUP_SEQUENTIAL && rank > 0) {
            visit(state, spec->sequence[rank - 1], step);
        }
    }
}

static void count_link(hm_startup_state *state, uint32_t before, uint32_t step) {
    state->steps[before].follower_count++;
    atomic_fetch_add_explicit(&state->steps[step].waits_for, 1, memory_order_relaxed);
}

static void store_link(hm_startup_state *state, uint32_t before, uint32_t step) {
    hm_step_state *own = &state->steps[before];
    state->followers[own->first_follower + own->follower_count++] = step;
}

static void link_steps(hm_startup_state *state) {
    for_each_link(state, count_link);
    uint32_t used = 0;
    for (uint32_t s = 0; s < state->spec->step_count; s++) {
        hm_step_state *step = &state->steps[s];
        step->first_follower = used;
        used += step->follower_count;
        step->follower_count = 0;
        if (atomic_load_explicit(&step->waits_for, memory_order_relaxed) == 0) {
            hm_step_offer(state, s);
        }
    }
    for_each_link(state, store_link);
}

/* No call here can fail: the queues are new, and have a place for everybody. */
static void connect_inboxes(hm_startup_state *state, char **storage) {
    const uint32_t cores = state->spec->core_count;
    const hm_queue_spec inbox = inbox_spec(state->spec);
    const size_t bytes = hm_queue_size(&inbox);
    for (uint32_t c = 0; c < cores; c++) {
        hm_step_worker *worker = &state->workers[c];
        (void)hm_queue_init(&worker->inbox, &inbox, carve(storage, 1, bytes), bytes);
        (void)hm_consumer_join(&worker->receiver, &worker->inbox, 0);
        worker->outboxes = carve(storage, cores, sizeof(hm_producer));
    }
    for (uint32_t from = 0; from < cores; from++) {
        for (uint32_t to = 0; to < cores; to++) {
            (void)hm_producer_join(&state->workers[from].outboxes[to], &state->workers[to].inbox,
                                   0);
        }
    }
}

static void describe_worker(hm_startup_state *state, uint32_t core) {
    const hm_startup *spec = state->spec;
    hm_step_worker *worker = &state->workers[core];
    worker->state = state;
    worker->core = core;
    for (uint32_t s = 0; s < spec->step_count && !worker->needed; s++) {
        worker->needed = hm_step_belongs(spec, s, core);
    }
    for (uint32_t other = 0; other < core; other++) {
        state->crowded = state->crowded || spec->cpus[other] == spec->cpus[core];
    }
}

hm_startup_state *hm_startup_lay_out(const hm_startup *spec, void *storage) {
    char *next = (char *)storage + (HM_STARTUP_LINE - (uintptr_t)storage % HM_STARTUP_LINE);
    hm_startup_state *state = carve(&next, 1, sizeof(hm_startup_state));
    state->spec = spec;
    state->workers = carve(&next, spec->core_count, sizeof(hm_step_worker));
    state->steps = carve(&next, spec->step_count, sizeof(hm_step_state));
    state->followers = carve(&next, most_links(spec), sizeof(uint32_t));
    state->ready = carve(&next, spec->step_count / HM_STEPS_IN_WORD + 1, sizeof(uint32_t));
    atomic_init(&state->untaken, spec->step_count);
    if (!rank_steps(state)) {
        return NULL;
    }
    link_steps(state);
    for (uint32_t c = 0; c < spec->core_count; c++) {
        describe_worker(state, c);
    }
    if (spec->signal == HM_STARTUP_QUEUE) {
        connect_inboxes(state, &next);
    }
    return state;
}
