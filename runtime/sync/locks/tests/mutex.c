#include "../../../tests/harness.h"

#include <hemiola/mutex.h>

static hm_mutex mutexes[2];
static player players[4];

static void take(size_t number, hm_actor *actor) {
    (void)number;
    CHECK(hm_mutex_lock(&mutexes[0], actor, HM_NEVER) == HM_OK);
}

static void give(size_t number, hm_actor *actor) {
    (void)number;
    CHECK(hm_mutex_unlock(&mutexes[0], actor) == HM_OK);
}

CASE(it_excludes_and_loses_no_waiter) {
    check_exclusion(NULL, take, give);
}

static void use(player *self) {
    take(0, &self->actor);
    note(self->name);
    give(0, &self->actor);
}

static void hold_and_wake(player *self) {
    take(0, &self->actor);
    for (size_t i = 1; i < COUNT(players); i++) {
        hm_signal_raise(&players[i].cue);
    }
    note('[');
    give(0, &self->actor);
    note(']');
}

IN_BOTH_MODES(the_holder_inherits_and_the_most_urgent_waiter_goes_first) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake, .level = 0};
    players[1] = (player){.part = use, .level = 1, .name = 'l'};
    players[2] = (player){.part = use, .level = 3, .name = 'h'};
    players[3] = (player){.part = just_note, .level = 2, .name = 'm'};
    play(players, 4);
    CHECK(order_is("[hml]"));
}

static void use_both(player *self) {
    CHECK(hm_mutex_lock(&mutexes[1], &self->actor, HM_NEVER) == HM_OK);
    use(self);
    CHECK(hm_mutex_unlock(&mutexes[1], &self->actor) == HM_OK);
}

static void use_second(player *self) {
    CHECK(hm_mutex_lock(&mutexes[1], &self->actor, HM_NEVER) == HM_OK);
    note(self->name);
    CHECK(hm_mutex_unlock(&mutexes[1], &self->actor) == HM_OK);
}

CASE(inheritance_passes_along_a_chain) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake, .level = 0};
    players[1] = (player){.part = use_both, .level = 1, .name = 'l'};
    players[2] = (player){.part = use_second, .level = 3, .name = 'h'};
    players[3] = (player){.part = just_note, .level = 2, .name = 'm'};
    play(players, 4);
    CHECK(order_is("[lhm]"));
}

static void hold_until_cued(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    hm_signal_wait(&self->cue, HM_NEVER);
    give(0, &self->actor);
}

static void give_up(player *self) {
    const hm_time deadline = hm_now() + 2 * MILLISECOND;
    CHECK(hm_mutex_lock(&mutexes[0], &self->actor, HM_TRY) == HM_TIMEOUT);
    CHECK(hm_mutex_lock(&mutexes[0], &self->actor, -1) == HM_TIMEOUT);
    CHECK(hm_mutex_lock(&mutexes[0], &self->actor, deadline) == HM_TIMEOUT);
    CHECK(hm_now() >= deadline && hm_mutex_unlock(&mutexes[0], &self->actor) == HM_NOT_HELD);
    hm_signal_raise(&players[0].cue);
    CHECK(hm_mutex_lock(&mutexes[0], &self->actor, hm_now() + 60 * SECOND) == HM_OK);
    give(0, &self->actor);
}

CASE(a_wait_ends_at_its_deadline) {
    players[0] = (player){.part = hold_until_cued, .level = HM_LEVEL_NORMAL};
    players[1] = (player){.part = give_up, .level = HM_LEVEL_NORMAL};
    play(players, 2);
}

static _Atomic(uint32_t) has_given_up;

static void run_while_holding(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    const hm_time enough = hm_cpu_time() + 2 * SECOND;
    while (!has_given_up && hm_cpu_time() < enough) {
    }
    note('u');
    give(0, &self->actor);
}

static void wait_briefly(player *self) {
    CHECK(hm_mutex_lock(&mutexes[0], &self->actor, hm_now() + MILLISECOND) == HM_TIMEOUT);
    note('t');
    has_given_up = true;
    CHECK(hm_mutex_lock(&mutexes[0], &self->actor, hm_now() + 900 * MILLISECOND) == HM_OK);
    give(0, &self->actor);
}

/* Both spin, so neither is real-time. The kernel spins for a normal thread as well. */
CASE(a_wait_ends_at_its_deadline_while_the_holder_runs_on_another_cpu) {
    need_two_cpus();
    players[0] = (player){.part = run_while_holding, .level = HM_LEVEL_NORMAL};
    players[1] = (player){.part = wait_briefly, .level = HM_LEVEL_NORMAL, .core = 1};
    play(players, 2);
    CHECK(order_is("tu"));
}

static void use_soon(player *self) {
    CHECK(hm_mutex_lock(&mutexes[0], &self->actor, hm_now() + 900 * MILLISECOND) == HM_OK);
    note(self->name);
    give(0, &self->actor);
}

CASE(a_holder_that_is_not_running_inherits_from_a_waiter_with_a_deadline) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake, .level = 0};
    players[1] = (player){.part = use_soon, .level = 1, .name = 'l'};
    players[2] = (player){.part = use_soon, .level = 3, .name = 'h'};
    players[3] = (player){.part = just_note, .level = 2, .name = 'm'};
    play(players, 4);
    CHECK(order_is("[hml]"));
}

static void cross(player *self) {
    const size_t own = (size_t)(self - players);
    CHECK(hm_mutex_lock(&mutexes[own], &self->actor, HM_NEVER) == HM_OK);
    hm_signal_raise(&players[1 - own].cue);
    if (own == 0) {
        hm_signal_wait(&self->cue, HM_NEVER);
    }
    const hm_status status = hm_mutex_lock(&mutexes[1 - own], &self->actor, HM_NEVER);
    note(status == HM_DEADLOCK ? 'd' : 'k');
    CHECK(hm_mutex_unlock(&mutexes[own], &self->actor) == HM_OK);
    CHECK(hm_mutex_unlock(&mutexes[1 - own], &self->actor) ==
          (status == HM_OK ? HM_OK : HM_NOT_HELD));
}

CASE(a_cycle_is_reported_to_the_thread_that_closes_it) {
    players[0] = (player){.part = cross, .level = HM_LEVEL_NORMAL};
    players[1] = (player){.part = cross, .level = HM_LEVEL_NORMAL};
    play(players, 2);
    CHECK(order_is("dk"));
}
