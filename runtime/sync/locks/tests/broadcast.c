#include "../../../tests/harness.h"

#include <hemiola/broadcast.h>
#include <hemiola/ceiling.h>

static hm_broadcast broadcast;
static player players[4];

CASE(a_late_waiter_learns_how_many_it_missed_across_the_wrap) {
    hm_actor actor;
    hm_actor_init(&actor, HM_LEVEL_NORMAL);
    broadcast.state = UINT32_MAX - 1;
    uint32_t seen = hm_broadcast_count(&broadcast);
    const hm_time deadline = hm_now() + MILLISECOND;
    CHECK(hm_broadcast_wait(&broadcast, &actor, &seen, HM_TRY) == HM_TIMEOUT);
    CHECK(hm_broadcast_wait(&broadcast, &actor, &seen, deadline) == HM_TIMEOUT);
    CHECK(hm_now() >= deadline && seen == INT32_MAX);
    for (int i = 0; i < 3; i++) {
        hm_broadcast_send(&broadcast);
    }
    CHECK(hm_broadcast_wait(&broadcast, &actor, &seen, HM_NEVER) == HM_OK && seen == 2);
}

static void await_event(player *self) {
    uint32_t seen = 0;
    CHECK(hm_broadcast_wait(&broadcast, &self->actor, &seen, HM_NEVER) == HM_OK && seen == 1);
    note(self->name);
}

static void send_in_section(player *self) {
    static hm_ceiling lock;
    for (size_t i = 1; i < COUNT(players); i++) {
        hm_signal_raise(&players[i].cue);
    }
    hm_ceiling_lock(&lock, &self->actor, 2);
    hm_broadcast_send(&broadcast);
    note('[');
    hm_ceiling_unlock(&lock, &self->actor);
    note(']');
}

IN_BOTH_MODES(all_wake_by_level_and_keep_to_the_ceiling) {
    need_realtime();
    players[0] = (player){.part = send_in_section, .level = 0};
    for (size_t i = 1; i < COUNT(players); i++) {
        players[i] = (player){.part = await_event, .level = (hm_level)i, .name = "-abc"[i]};
    }
    play(players, COUNT(players));
    CHECK(order_is("c[ba]"));
}
