#include "../../../tests/harness.h"

#include <hemiola/ceiling.h>

static hm_ceiling lock;
static player players[5];

static void take(size_t number, hm_actor *actor) {
    (void)number;
    hm_ceiling_lock(&lock, actor, 2);
}

static void give(size_t number, hm_actor *actor) {
    (void)number;
    hm_ceiling_unlock(&lock, actor);
}

CASE(it_excludes_even_without_real_time_rights) {
    check_exclusion(NULL, take, give);
}

static void hold_and_wake(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    hm_signal_raise(&players[2].cue);
    note('[');
    give(0, &self->actor);
    note(']');
}

IN_BOTH_MODES(only_a_task_above_the_ceiling_preempts_the_holder) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake, .level = 0};
    players[1] = (player){.part = just_note, .level = 2, .name = 'u'};
    players[2] = (player){.part = just_note, .level = 3, .name = 'h'};
    play(players, 3);
    CHECK(order_is("h[u]"));
}

IN_BOTH_MODES(a_holder_above_the_ceiling_is_not_lowered) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake, .level = 5};
    players[1] = (player){.part = just_note, .level = 3, .name = 'a'};
    players[2] = (player){.part = just_note, .level = 4, .name = 'b'};
    play(players, 3);
    CHECK(order_is("[]ba"));
}

static void hold_and_wake_all(player *self) {
    take(0, &self->actor);
    for (size_t i = 1; i < COUNT(players); i++) {
        hm_signal_raise(&players[i].cue);
    }
    note('[');
    give(0, &self->actor);
    note(']');
}

IN_BOTH_MODES(those_who_were_held_back_run_by_level_and_then_as_they_came) {
    need_realtime();
    players[0] = (player){.part = hold_and_wake_all, .level = 0};
    for (size_t i = 1; i < COUNT(players); i++) {
        players[i] = (player){.part = just_note, .level = "-1122"[i] - '0', .name = "-abcd"[i]};
    }
    play(players, COUNT(players));
    CHECK(order_is("[cdab]"));
}

static void use(player *self) {
    take(0, &self->actor);
    note(self->name);
    give(0, &self->actor);
}

static void hold_and_sleep(player *self) {
    take(0, &self->actor);
    hm_signal_raise(&players[1].cue);
    hm_sleep_until(hm_now() + MILLISECOND);
    note('[');
    give(0, &self->actor);
    note(']');
}

IN_BOTH_MODES(a_holder_that_suspends_still_excludes_and_nobody_hangs) {
    need_realtime();
    players[0] = (player){.part = hold_and_sleep, .level = 0};
    players[1] = (player){.part = use, .level = 1, .name = 'u'};
    play(players, 2);
    CHECK(order_is("[u]"));
}
