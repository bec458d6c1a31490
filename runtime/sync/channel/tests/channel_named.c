#include "../../../tests/harness.h"

#include <hemiola/channel.h>
#include <hemiola/queue.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS = 200, KILLS = 200 };

/* Atomic, because a fast reader may race with the writer. */
typedef _Atomic(uint32_t) word;

static const hm_channel_spec spec = {.size = WORDS * sizeof(word), .buffers = 4, .slow_readers = 2};
static char name[64];

static void choose_name(void) {
    (void)snprintf(name, sizeof name, "hemiola-test-channel-%d", (int)getpid());
}

CASE(only_the_same_layout_attaches) {
    hm_channel first;
    hm_channel second;
    hm_queue queue;
    choose_name();
    CHECK(hm_channel_open(&first, name, NULL) == HM_MISSING);
    CHECK(hm_channel_open(&first, name, &(hm_channel_spec){8, 1, 0}) == HM_INVALID);
    CHECK(hm_channel_open(&first, "a/b", &spec) == HM_INVALID);
    CHECK(hm_channel_open(&first, name, &spec) == HM_OK);
    CHECK(hm_channel_open(&second, name, &(hm_channel_spec){spec.size, 4, 1}) == HM_MISMATCH);
    CHECK(hm_queue_open(&queue, name, NULL) == HM_MISMATCH);
    CHECK(hm_channel_open(&second, name, NULL) == HM_OK && second.spec.size == spec.size);
    hm_channel_close(&second);
    ((uint32_t *)first.region.memory)[1]++;
    CHECK(hm_channel_open(&second, name, NULL) == HM_MISMATCH);
    CHECK(hm_channel_remove(name) == HM_OK);
    CHECK(hm_channel_remove(name) == HM_MISSING);
    hm_channel_close(&first);
}

/* The number that was read, or 0 after an overrun. */
static uint32_t read_whole(hm_reader *reader) {
    const word *words = hm_read_begin(reader);
    const uint32_t number = atomic_load_explicit(&words[0], memory_order_relaxed);
    bool whole = true;
    for (size_t i = 0; i < WORDS; i++) {
        whole &= atomic_load_explicit(&words[i], memory_order_relaxed) == number;
    }
    const hm_status status = hm_read_end(reader);
    CHECK(status == HM_OK ? whole : reader->pin == NULL);
    return status == HM_OK ? number : 0;
}

/* Goes on from the latest number until it is killed. */
static _Noreturn void count_up(void) {
    hm_channel channel;
    hm_writer writer;
    hm_reader reader;
    alarm(60);
    CHECK(hm_channel_open(&channel, name, NULL) == HM_OK);
    CHECK(hm_writer_join(&writer, &channel) == HM_OK);
    CHECK(hm_reader_join_slow(&reader, &channel) == HM_OK);
    for (;;) {
        const uint32_t number = read_whole(&reader) + 1;
        word *words = hm_write_begin(&writer);
        for (size_t i = 0; i < WORDS; i++) {
            atomic_store_explicit(&words[i], number, memory_order_relaxed);
        }
        hm_write_end(&writer);
    }
}

CASE(a_killed_process_leaves_whole_values_and_its_places) {
    hm_channel channel;
    hm_reader slow;
    hm_reader fast;
    hm_writer writer;
    choose_name();
    CHECK(hm_channel_open(&channel, name, &spec) == HM_OK);
    CHECK(hm_reader_join_slow(&slow, &channel) == HM_OK);
    hm_reader_join_fast(&fast, &channel);
    for (uint32_t round = 0; round < KILLS; round++) {
        const uint32_t first = read_whole(&slow);
        const pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            count_up();
        }
        int status = 0;
        for (uint32_t last = first; last <= first + round;) {
            const uint32_t number = read_whole(&slow);
            CHECK(number >= last && waitpid(child, &status, WNOHANG) == 0);
            read_whole(&fast);
            last = number;
        }
        CHECK(hm_writer_join(&writer, &channel) == HM_EXISTS);
        CHECK(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
        CHECK(WIFSIGNALED(status) && read_whole(&fast) == read_whole(&slow));
    }
    CHECK(hm_channel_remove(name) == HM_OK);
    hm_channel_close(&channel);
}
