#include "../../../tests/harness.h"

#include <hemiola/barrier.h>
#include <hemiola/ceiling.h>
#include <hemiola/mpcp.h>
#include <hemiola/msrp.h>
#include <hemiola/mutex.h>

enum { OUTER = 2, INNER = 4, GLOBAL = 6 };

typedef enum kind { LOCAL, SPINNING, SUSPENDING, MUTEX, KINDS } kind;

static hm_ceiling locals[2];
static hm_msrp spinning[2];
static hm_mpcp suspending[2];
static hm_mpcp_user users[2];
static hm_mutex mutexes[2];
static player players[4];

static hm_status take(hm_actor *actor, kind which, size_t copy) {
    switch (which) {
    case LOCAL:
        return hm_ceiling_lock(&locals[copy], actor, copy == 0 ? OUTER : INNER);
    case SPINNING:
        return hm_msrp_lock(&spinning[copy], actor, GLOBAL);
    case SUSPENDING:
        return hm_mpcp_lock(&users[copy]);
    default:
        return hm_mutex_lock(&mutexes[copy], actor, HM_NEVER);
    }
}

static hm_status give(hm_actor *actor, kind which, size_t copy) {
    switch (which) {
    case LOCAL:
        return hm_ceiling_unlock(&locals[copy], actor);
    case SPINNING:
        return hm_msrp_unlock(&spinning[copy], actor);
    case SUSPENDING:
        return hm_mpcp_unlock(&users[copy]);
    default:
        return hm_mutex_unlock(&mutexes[copy], actor);
    }
}

static void check_waits_are_refused(hm_actor *actor) {
    hm_barrier barrier;
    uint32_t seen = 0;
    hm_barrier_init(&barrier, 2, 0, false);
    CHECK(hm_barrier_wait(&barrier, actor) == HM_NESTED && barrier.arrived == 0);
    CHECK(hm_broadcast_wait(&barrier.rounds, actor, &seen, HM_NEVER) == HM_NESTED);
    CHECK(hm_actor_sleep_until(actor, HM_NEVER) == HM_NESTED);
}

static void try_every_pair(player *self) {
    static const bool allowed[KINDS][KINDS] = {
        [LOCAL] = {[LOCAL] = true}, [MUTEX] = {[LOCAL] = true, [MUTEX] = true}};
    hm_actor *actor = &self->actor;
    hm_mpcp_join(&users[0], &suspending[0], actor, 0, GLOBAL);
    hm_mpcp_join(&users[1], &suspending[1], actor, 0, GLOBAL);
    for (kind outer = LOCAL; outer < KINDS; outer++) {
        CHECK(take(actor, outer, 0) == HM_OK);
        const hm_level level = actor->level;
        for (kind inner = LOCAL; inner < KINDS; inner++) {
            CHECK(take(actor, inner, 1) == (allowed[outer][inner] ? HM_OK : HM_NESTED));
            CHECK(give(actor, inner, 1) == (allowed[outer][inner] ? HM_OK : HM_NOT_HELD));
            CHECK(actor->level == level);
        }
        CHECK(take(actor, outer, 0) == (allowed[outer][outer] ? HM_DEADLOCK : HM_NESTED));
        if (outer != MUTEX) {
            check_waits_are_refused(actor);
        }
        CHECK(give(actor, outer, 0) == HM_OK && actor->level == self->level);
        CHECK(give(actor, outer, 0) == HM_NOT_HELD);
    }
}

CASE(each_pair_nests_or_is_refused_without_rights) {
    players[0] = (player){.part = try_every_pair, .level = HM_LEVEL_NORMAL};
    play(players, 1);
}

IN_BOTH_MODES(each_pair_nests_or_is_refused) {
    need_realtime();
    players[0] = (player){.part = try_every_pair, .level = 0};
    play(players, 1);
}

static void unwind(player *self) {
    take(&self->actor, LOCAL, 0);
    take(&self->actor, LOCAL, 1);
    for (size_t i = 1; i < COUNT(players); i++) {
        hm_signal_raise(&players[i].cue);
    }
    CHECK(give(&self->actor, LOCAL, 0) == HM_NOT_HELD);
    note('2');
    give(&self->actor, LOCAL, 1);
    note('1');
    give(&self->actor, LOCAL, 0);
    note('0');
}

IN_BOTH_MODES(each_unlock_lets_in_those_above_the_ceiling_that_is_left) {
    need_realtime();
    players[0] = (player){.part = unwind, .level = 0};
    players[1] = (player){.part = just_note, .level = OUTER, .name = 'o'};
    players[2] = (player){.part = just_note, .level = INNER, .name = 'i'};
    players[3] = (player){.part = just_note, .level = INNER + 1, .name = 'h'};
    play(players, 4);
    CHECK(order_is("h2i1o0"));
}
