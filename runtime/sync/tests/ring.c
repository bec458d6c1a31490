#include "../ring.h"
#include "../../tests/harness.h"

enum { CAPACITY = 4, EVENTS = 200000 };

static hm_event slots[CAPACITY];
static hm_ring ring = {
    .events = slots, .capacity = CAPACITY, .written = UINT32_MAX - 1, .read = UINT32_MAX - 1};
static _Atomic(bool) finished;

CASE(it_holds_exactly_its_capacity_and_counts_the_rest) {
    hm_event taken[CAPACITY + 1];
    for (int i = 0; i < CAPACITY + 3; i++) {
        CHECK(hm_ring_push(&ring, &(hm_event){.arrival = i}) == (i < CAPACITY));
    }
    CHECK(hm_ring_take(&ring, taken, COUNT(taken)) == CAPACITY);
    CHECK(taken[CAPACITY - 1].arrival == CAPACITY - 1 && taken[CAPACITY - 1].dropped == 0);
    CHECK(hm_ring_push(&ring, &(hm_event){0}));
    CHECK(hm_ring_take(&ring, taken, COUNT(taken)) == 1 && taken[0].dropped == 3);
}

static void produce(player *self) {
    hm_signal_raise(&self[1].cue);
    for (int i = 0; i < EVENTS; i++) {
        hm_ring_push(&ring, &(hm_event){.arrival = i, .execution = -i});
    }
    finished = true;
}

static void consume(player *self) {
    (void)self;
    hm_time expected = 0;
    for (bool last_round = false; !last_round;) {
        last_round = finished;
        hm_event event;
        while (hm_ring_take(&ring, &event, 1) == 1) {
            expected += event.dropped;
            CHECK(event.arrival == expected && event.execution == -expected);
            expected++;
        }
    }
    CHECK(expected + ring.dropped == EVENTS);
}

CASE(every_event_arrives_in_order_or_is_counted) {
    player players[] = {{.part = produce, .level = HM_LEVEL_NORMAL},
                        {.part = consume, .core = 1, .level = HM_LEVEL_NORMAL}};
    play(players, COUNT(players));
}
