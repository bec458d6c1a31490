#include "../../../tests/harness.h"

#include <hemiola/mpcp.h>
#include <hemiola/msrp.h>

enum { CEILING = 5 };

static hm_mpcp lock;
static hm_mpcp_user users[5];
static player players[5];

static void join(size_t number, hm_actor *actor) {
    hm_mpcp_join(&users[number], &lock, actor, (int64_t)number / 2, CEILING);
}

static void take(size_t number, hm_actor *actor) {
    (void)actor;
    hm_mpcp_lock(&users[number]);
}

static void give(size_t number, hm_actor *actor) {
    (void)actor;
    hm_mpcp_unlock(&users[number]);
}

CASE(it_excludes_and_loses_no_waiter) {
    check_exclusion(join, take, give);
}

static void use(player *self) {
    hm_mpcp_user *user = &users[self - players];
    hm_mpcp_lock(user);
    note(self->name);
    hm_mpcp_unlock(user);
}

static void queue_four(player *self) {
    take(0, &self->actor);
    for (size_t i = 1; i < 5; i++) {
        hm_signal_raise(&players[i].cue);
        spin_until(&users[i].ticket);
    }
    give(0, &self->actor);
}

CASE(the_most_urgent_waiter_goes_first_and_equals_as_they_came) {
    const int64_t priorities[] = {0, 1, 7, 7, 9};
    /* The tickets wrap between the two equal waiters. */
    lock.tickets = UINT32_MAX - 3;
    for (size_t i = 0; i < 5; i++) {
        players[i] = (player){.part = i == 0 ? queue_four : use,
                              .core = i > 0,
                              .level = HM_LEVEL_NORMAL,
                              .name = "-abcd"[i]};
        hm_mpcp_join(&users[i], &lock, &players[i].actor, priorities[i], CEILING);
    }
    play(players, 5);
    CHECK(order_is("dbca"));
}

static _Atomic(uint32_t) busy;
static _Atomic(uint32_t) served;

static void hold_until_other_core_is_busy(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    spin_until(&users[1].ticket);
    hm_signal_raise(&players[2].cue);
    spin_until(&busy);
    give(0, &self->actor);
}

static void wait_for_lock(player *self) {
    take(1, &self->actor);
    note('[');
    served = 1;
    give(1, &self->actor);
    note(']');
}

static void stay_busy(player *self) {
    note(self->name);
    busy = 1;
    spin_until(&served);
    note(self->name);
}

IN_BOTH_MODES(a_waiter_suspends_then_preempts_then_returns_to_its_level) {
    need_realtime();
    need_two_cpus();
    players[0] = (player){.part = hold_until_other_core_is_busy, .level = 0};
    players[1] = (player){.part = wait_for_lock, .core = 1, .level = 0};
    players[2] = (player){.part = stay_busy, .core = 1, .level = CEILING - 1, .name = 'h'};
    join(0, &players[0].actor);
    join(1, &players[1].actor);
    play(players, 3);
    CHECK(order_is("h[h]"));
}

static hm_msrp spinning;

static void hold_until_the_waiter_has_its_grant(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    spin_until(&users[1].ticket);
    hm_signal_raise(&players[2].cue);
    spin_until(&busy);
    give(0, &self->actor);
    served = 1;
}

static void note_in_section(player *self) {
    take(1, &self->actor);
    note('[');
    give(1, &self->actor);
    note(']');
}

static void hold_spin_lock(player *self) {
    hm_msrp_lock(&spinning, &self->actor, CEILING + 1);
    busy = 1;
    spin_until(&served);
    /* The grant's interrupt may still be on its way. */
    for (const hm_time until = hm_now() + 5 * MILLISECOND; hm_now() < until;) {
    }
    note(self->name);
    hm_msrp_unlock(&spinning, &self->actor);
}

IN_BOTH_MODES(a_grant_does_not_preempt_an_msrp_section) {
    need_realtime();
    need_two_cpus();
    players[0] = (player){.part = hold_until_the_waiter_has_its_grant, .level = 0};
    players[1] = (player){.part = note_in_section, .core = 1, .level = 1};
    players[2] = (player){.part = hold_spin_lock, .core = 1, .level = 0, .name = 's'};
    join(0, &players[0].actor);
    join(1, &players[1].actor);
    play(players, 3);
    CHECK(order_is("s[]"));
}

static void hold_and_wake(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    note('[');
    give(0, &self->actor);
    note(']');
}

IN_BOTH_MODES(a_holder_that_did_not_wait_is_above_every_task_too) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake, .level = 0};
    players[1] = (player){.part = just_note, .level = CEILING - 1, .name = 'h'};
    join(0, &players[0].actor);
    play(players, 2);
    CHECK(order_is("[h]"));
}
