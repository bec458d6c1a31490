#include "../../tests/harness.h"

#include <hemiola/atomic.h>

static hm_atomic word;
static int message;

static void publish(player *self) {
    hm_signal_raise(&self[1].cue);
    message = 42;
    hm_atomic_write(&word, UINTPTR_MAX);
}

static void receive(player *self) {
    (void)self;
    uintptr_t value = 0;
    while (value == 0) {
        value = hm_atomic_read(&word);
    }
    CHECK(value == UINTPTR_MAX && message == 42);
}

CASE(a_read_gets_the_whole_word_and_all_that_was_written_before) {
    player players[] = {{.part = publish, .level = HM_LEVEL_NORMAL},
                        {.part = receive, .core = 1, .level = HM_LEVEL_NORMAL}};
    play(players, COUNT(players));
}
