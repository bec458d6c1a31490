/* Threads that the program already has, and what sets the two modes of the locks apart. */
#include "../../../tests/harness.h"

#include <hemiola/barrier.h>
#include <hemiola/ceiling.h>
#include <hemiola/mpcp.h>
#include <hemiola/msrp.h>
#include <hemiola/mutex.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CEILING = 4, TOP = 6 };

static hm_ceiling local;
static hm_msrp spinning;
static hm_domain domain;
static player players[5];

static hm_level system_level(void) {
    struct sched_param parameter;
    CHECK(sched_getparam(0, &parameter) == 0);
    return parameter.sched_priority - 1;
}

CASE(a_thread_of_the_program_is_adopted) {
    need_realtime();
    need_two_cpus();
    static hm_actor actor;
    static hm_actor elsewhere;
    hm_actor_init(&actor, 1);
    CHECK(hm_actor_cooperate(&actor, &domain) == HM_INVALID);
    CHECK(hm_actor_adopt(&actor, cpu(1), HM_LEVEL_NORMAL) == HM_OK);
    CHECK(hm_actor_cooperate(&actor, &domain) == HM_INVALID);
    CHECK(hm_actor_adopt(&actor, cpu(1), 1) == HM_OK);
    CHECK(sched_getcpu() == (int)cpu(1) && system_level() == 1);
    CHECK(hm_ceiling_lock(&local, &actor, CEILING) == HM_OK && system_level() == CEILING);
    CHECK(hm_ceiling_unlock(&local, &actor) == HM_OK && system_level() == 1);
    CHECK(hm_actor_cooperate(&actor, &domain) == HM_OK);
    CHECK(hm_actor_cooperate(&actor, &domain) == HM_INVALID);
    CHECK(hm_actor_adopt(&elsewhere, cpu(0), 1) == HM_OK);
    CHECK(hm_actor_cooperate(&elsewhere, &domain) == HM_INVALID);
}

CASE(a_ceiling_that_the_system_refuses_is_reported) {
    need_realtime();
    hm_actor actor;
    CHECK(hm_actor_adopt(&actor, cpu(0), hm_levels()) == HM_REFUSED);
    CHECK(hm_actor_adopt(&actor, cpu(0), 1) == HM_OK);
    CHECK(hm_ceiling_lock(&local, &actor, hm_levels()) == HM_REFUSED);
    CHECK(hm_msrp_lock(&spinning, &actor, hm_levels()) == HM_REFUSED);
    CHECK(system_level() == 1 && hm_msrp_lock(&spinning, &actor, TOP) == HM_OK);
}

static void forbid_system_calls(void) {
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog program = {COUNT(only_exit), only_exit};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
    CHECK(prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER, &program) == 0);
}

CASE(uncontended_locks_make_no_system_call) {
    need_realtime();
    static hm_actor actor;
    hm_ceiling inner = {0};
    hm_mpcp suspending = {0};
    hm_mpcp_user user;
    hm_mutex mutex = {0};
    hm_barrier barrier;
    hm_barrier_init(&barrier, 1, 0, false);
    CHECK(hm_actor_adopt(&actor, cpu(0), 0) == HM_OK);
    CHECK(hm_actor_cooperate(&actor, &domain) == HM_OK);
    hm_mpcp_join(&user, &suspending, &actor, 0, CEILING);
    forbid_system_calls();
    for (int round = 0; round < 3; round++) {
        CHECK(hm_ceiling_lock(&local, &actor, CEILING) == HM_OK);
        CHECK(hm_ceiling_lock(&inner, &actor, CEILING + 1) == HM_OK);
        CHECK(hm_ceiling_unlock(&inner, &actor) == HM_OK);
        CHECK(hm_ceiling_unlock(&local, &actor) == HM_OK);
        CHECK(hm_msrp_lock(&spinning, &actor, TOP) == HM_OK);
        CHECK(hm_msrp_unlock(&spinning, &actor) == HM_OK);
        CHECK(hm_mpcp_lock(&user) == HM_OK && hm_mpcp_unlock(&user) == HM_OK);
        CHECK(hm_mutex_lock(&mutex, &actor, HM_NEVER) == HM_OK);
        CHECK(hm_mutex_unlock(&mutex, &actor) == HM_OK);
        CHECK(hm_barrier_wait(&barrier, &actor) == HM_OK);
        hm_actor_resume(&actor);
    }
    _Exit(EXIT_SUCCESS);
}

static size_t cast;

static void hold_and_wake(player *self) {
    hm_msrp_lock(&spinning, &self->actor, TOP);
    for (size_t i = 1; i < cast; i++) {
        hm_signal_raise(&players[i].cue);
    }
    note('[');
    hm_msrp_unlock(&spinning, &self->actor);
    note(']');
}

static void play_with_holder(size_t count) {
    need_realtime();
    cast = count;
    players[0] = (player){.part = hold_and_wake, .level = 0};
    play(players, count);
}

CASE(a_foreign_thread_cannot_preempt_an_enforced_ceiling) {
    players[1] = (player){.part = just_note, .level = 2, .name = 'f', .foreign = true};
    play_with_holder(2);
    CHECK(order_is("[f]"));
}

CASE(a_foreign_thread_preempts_a_claim_only_until_a_member_lends_its_level) {
    cooperate();
    players[1] = (player){.part = just_note, .level = 2, .name = 'f', .foreign = true};
    players[2] = (player){.part = just_note, .level = 3, .name = 'm'};
    players[3] = (player){.part = just_note, .level = 2, .name = 'g', .foreign = true};
    play_with_holder(4);
    CHECK(order_is("f[mg]"));
}

static void note_and_use(player *self) {
    note(self->name);
    hm_msrp_lock(&spinning, &self->actor, TOP);
    note(self->name);
    hm_msrp_unlock(&spinning, &self->actor);
}

CASE(a_member_that_wakes_unannounced_does_not_starve_the_holder) {
    cooperate();
    players[1] = (player){.part = note_and_use, .level = 2, .name = 'c', .careless = true};
    play_with_holder(2);
    CHECK(order_is("c[c]"));
}

/* The ceiling that each player holds, or 0. */
static _Atomic(hm_level) held[COUNT(players)];
static _Atomic(uint32_t) held_back;

static void check_turn(const player *self, hm_level level) {
    for (size_t i = 0; i < COUNT(players); i++) {
        CHECK(&players[i] == self || held[i] == 0 || held[i] < level);
    }
}

static uint32_t roll(uint32_t *dice, uint32_t sides) {
    *dice = *dice * 1664525U + 1013904223U;
    return (*dice >> 12U) % sides;
}

static void work(const player *self, hm_level level, uint32_t *dice) {
    for (uint32_t i = roll(dice, 16); i > 0; i--) {
        check_turn(self, level);
    }
}

static void nest(player *self, uint32_t *dice) {
    static hm_ceiling locks[TOP + 1];
    const hm_level outer = self->level + 1 + (hm_level)roll(dice, 2);
    const hm_level inner = outer + (hm_level)roll(dice, 2);
    CHECK(hm_ceiling_lock(&locks[outer], &self->actor, outer) == HM_OK);
    held[self - players] = outer;
    work(self, outer, dice);
    if (inner > outer) {
        CHECK(hm_ceiling_lock(&locks[inner], &self->actor, inner) == HM_OK);
        held[self - players] = inner;
        work(self, inner, dice);
        held[self - players] = outer;
        CHECK(hm_ceiling_unlock(&locks[inner], &self->actor) == HM_OK);
        work(self, outer, dice);
    }
    held_back += self->actor.visitors;
    held[self - players] = 0;
    CHECK(hm_ceiling_unlock(&locks[outer], &self->actor) == HM_OK);
}

/* Each sleeps for several times as long as it has run, so the CPU is never hogged. */
static void wake_at_random(player *self) {
    uint32_t dice = (uint32_t)(self - players);
    if (self + 1 < players + COUNT(players)) {
        hm_signal_raise(&self[1].cue);
    }
    for (int round = 0; round < 1500; round++) {
        const hm_time before = hm_cpu_time();
        for (int i = 0; i < 40; i++) {
            check_turn(self, self->level);
            nest(self, &dice);
        }
        const hm_time rest = 8 * (hm_cpu_time() - before) + roll(&dice, 100000);
        const hm_time most = 20 * MILLISECOND;
        CHECK(hm_actor_sleep_until(&self->actor, hm_now() + (rest < most ? rest : most)) == HM_OK);
    }
    CHECK(self->actor.waits == 0 && system_level() == self->level);
}

CASE(no_member_runs_below_a_claim_wherever_timers_strike) {
    need_realtime();
    cooperate();
    for (size_t i = 0; i < COUNT(players); i++) {
        players[i] = (player){.part = wake_at_random, .level = "01123"[i] - '0'};
    }
    play(players, COUNT(players));
    CHECK(held_back > 0);
}
