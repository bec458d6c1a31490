#include "../../../tests/harness.h"

#include <hemiola/barrier.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PARTIES = 3, ROUNDS = 1000 };

typedef struct meeting {
    hm_barrier barrier;
    /* Plain, so that the thread sanitizer checks the order. */
    uint32_t reached[2][PARTIES];
} meeting;

static meeting *place;
static player players[PARTIES];

static void take_part(hm_actor *actor, size_t party) {
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        place->reached[round % 2][party] = round;
        CHECK(hm_barrier_wait(&place->barrier, actor) == HM_OK);
        for (size_t other = 0; other < PARTIES; other++) {
            CHECK(place->reached[round % 2][other] == round);
        }
    }
}

static void prepare(hm_time spin, bool shared) {
    place = mmap(NULL, sizeof *place, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(place != MAP_FAILED);
    hm_barrier_init(&place->barrier, PARTIES, spin, shared);
    place->barrier.rounds.state = UINT32_MAX - 9;
}

static void meet(player *self) {
    const size_t party = (size_t)(self - players);
    if (party + 1 < PARTIES) {
        hm_signal_raise(&self[1].cue);
    }
    take_part(&self->actor, party);
}

CASE(no_thread_gets_a_round_ahead) {
    prepare(MILLISECOND / 50, false);
    for (uint32_t i = 0; i < PARTIES; i++) {
        players[i] = (player){.part = meet, .core = i % 2, .level = HM_LEVEL_NORMAL};
    }
    play(players, PARTIES);
}

CASE(no_process_gets_a_round_ahead) {
    prepare(0, true);
    for (size_t party = 0; party < PARTIES; party++) {
        if (fork() == 0) {
            hm_actor actor;
            hm_actor_init(&actor, HM_LEVEL_NORMAL);
            alarm(100);
            take_part(&actor, party);
            _Exit(EXIT_SUCCESS);
        }
    }
    for (size_t party = 0; party < PARTIES; party++) {
        int status = -1;
        CHECK(wait(&status) > 0 && status == 0);
    }
}
