#include "../../../tests/harness.h"

#include <hemiola/msrp.h>

enum { TOP = 5 };

static hm_msrp lock;
static player players[4];
static _Atomic(uint32_t) spinning[4];

static void take(size_t number, hm_actor *actor) {
    (void)number;
    hm_msrp_lock(&lock, actor, TOP);
}

static void give(size_t number, hm_actor *actor) {
    (void)number;
    hm_msrp_unlock(&lock, actor);
}

CASE(it_excludes_across_the_wrap_of_its_tickets) {
    lock.next = UINT32_MAX - 2;
    lock.serving = UINT32_MAX - 2;
    check_exclusion(NULL, take, give);
}

static void report_spin(hm_actor *actor) {
    spinning[(player *)actor - players] = 1;
}

static void use(player *self) {
    self->actor.on_spin = report_spin;
    take(0, &self->actor);
    note(self->name);
    give(0, &self->actor);
}

static void queue_three(player *self) {
    take(0, &self->actor);
    for (size_t i = 1; i < 4; i++) {
        hm_signal_raise(&players[i].cue);
        spin_until(&spinning[i]);
    }
    give(0, &self->actor);
}

CASE(waiters_are_served_as_they_came) {
    players[0] = (player){.part = queue_three, .level = HM_LEVEL_NORMAL};
    for (size_t i = 1; i < 4; i++) {
        players[i] = (player){.part = use, .core = 1, .level = HM_LEVEL_NORMAL, .name = "-abc"[i]};
    }
    play(players, 4);
    CHECK(order_is("abc"));
}

static void hold_and_wake(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    note('[');
    give(0, &self->actor);
    note(']');
}

IN_BOTH_MODES(no_spinner_can_starve_the_holder_and_its_level_is_restored) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake, .level = 0};
    players[1] = (player){.part = use, .level = TOP - 1, .name = 'h'};
    play(players, 2);
    CHECK(order_is("[h]"));
    CHECK(!spinning[1]);
}

static void wake_behind_spinner(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    spin_until(&spinning[1]);
    hm_signal_raise(&players[2].cue);
    hm_sleep_until(hm_now() + 2 * MILLISECOND);
    give(0, &self->actor);
}

IN_BOTH_MODES(a_spinner_is_not_preempted) {
    need_realtime();
    need_two_cpus();
    players[0] = (player){.part = wake_behind_spinner, .level = 0};
    players[1] = (player){.part = use, .core = 1, .level = 0, .name = 's'};
    players[2] = (player){.part = just_note, .core = 1, .level = TOP - 1, .name = 'h'};
    play(players, 3);
    CHECK(order_is("sh"));
}
