/* Queues between threads that wait for each other. */
#include "../../../tests/letters.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

/* With so long a poll, a test that misses a wake-up never ends. */
#define HOUR (3600 * SECOND)

enum { LETTERS = 30000, SIDE = 2 };

static hm_queue queue;
static uint32_t options;
static _Atomic(uint8_t) arrived[SIDE][LETTERS];
static _Atomic(uint32_t) senders;
static _Atomic(uint32_t) finished;

static hm_thread *spawn(uint32_t core, void (*part)(void *)) {
    static hm_thread threads[16];
    static size_t count;
    CHECK(hm_thread_start(&threads[count], cpu(core), STACK, part, NULL) == HM_OK);
    return &threads[count++];
}

static void doze(void) {
    hm_sleep_until(hm_now() + 20 * MILLISECOND);
}

CASE(a_timed_call_gives_up_at_its_deadline_and_sleeps_until_then) {
    for (uint32_t producers = 1; producers <= 2; producers++) {
        queue = queue_of((hm_queue_spec){.capacity = 1, .producers = producers, .poll = HOUR});
        hm_producer producer = producer_of(&queue, HM_DROP_NEWEST);
        hm_consumer consumer = consumer_of(&queue, 0);
        const hm_time start = hm_now();
        const hm_time cpu_at_start = hm_cpu_time();
        CHECK(hm_queue_take(&consumer, 1, -1) == 0 && hm_queue_take(&consumer, 1, start) == 0);
        CHECK(hm_queue_take(&consumer, 1, start + 100 * MILLISECOND) == 0);
        CHECK(hm_now() >= start + 100 * MILLISECOND);
        CHECK(post(&producer, 1, start) == HM_OK);
        CHECK(post(&producer, 2, start + 200 * MILLISECOND) == HM_FULL);
        CHECK(hm_now() >= start + 200 * MILLISECOND && hm_queue_dropped(&queue) == 1);
        CHECK(hm_cpu_time() - cpu_at_start < 100 * MILLISECOND);
    }
}

static void post_late(void *unused) {
    (void)unused;
    hm_producer producer = producer_of(&queue, options);
    doze();
    for (uint32_t i = 0; i < 3; i++) {
        CHECK(post(&producer, i, HM_NEVER) == HM_OK);
    }
}

static void check_both_sides_wake(hm_time poll) {
    for (uint32_t producers = 1; producers <= 2; producers++) {
        queue = queue_of((hm_queue_spec){.capacity = 1, .producers = producers, .poll = poll});
        hm_consumer consumer = consumer_of(&queue, options);
        hm_thread *producer = spawn(1, post_late);
        for (uint32_t i = 0; i < 3; i++) {
            CHECK(next_is(&consumer, i, HM_NEVER));
            doze();
        }
        hm_thread_join(producer);
    }
}

CASE(each_side_wakes_the_other) {
    check_both_sides_wake(HOUR);
}

CASE(sleepers_find_what_quiet_participants_did) {
    options = HM_QUIET;
    check_both_sides_wake(0);
}

static void send_all(void *unused) {
    (void)unused;
    hm_producer producer = producer_of(&queue, options);
    const uint32_t sender = senders++;
    for (uint32_t i = 0; i < LETTERS; i += 3) {
        for (uint32_t k = 0; k < 3; k++) {
            *(letter *)hm_queue_reserve(&producer, k) = letter_of(sender, i + k);
        }
        CHECK(hm_queue_commit(&producer, 3, options == 0 ? HM_NEVER : HM_TRY) == 3 ||
              options == HM_DROP_NEWEST);
    }
    finished++;
}

static void receive_all(void *unused) {
    (void)unused;
    hm_consumer consumer = consumer_of(&queue, 0);
    uint32_t next[SIDE] = {0};
    for (bool last = false; !last;) {
        last = finished == queue.spec.producers;
        const uint32_t count = hm_queue_take(&consumer, 2, hm_now() + MILLISECOND);
        for (uint32_t i = 0; i < count; i++) {
            const letter *got = hm_queue_message(&consumer, i);
            CHECK(is_whole(got) && got->number >= next[got->sender]);
            next[got->sender] = got->number + 1;
            CHECK(arrived[got->sender][got->number]++ == 0);
        }
        last &= count == 0;
    }
}

static void check_stream(uint32_t side, uint32_t policy) {
    options = policy;
    queue = queue_of((hm_queue_spec){.capacity = 100,
                                     .producers = side,
                                     .consumers = side,
                                     .batch = 3,
                                     .overwrite = policy == HM_DROP_OLDEST});
    hm_thread *threads[2 * SIDE];
    for (uint32_t i = 0; i < 2 * side; i++) {
        threads[i] = spawn(i % 2, i < side ? receive_all : send_all);
    }
    for (uint32_t i = 0; i < 2 * side; i++) {
        hm_thread_join(threads[i]);
    }
    uint64_t missing = 0;
    for (uint32_t i = 0; i < side * LETTERS; i++) {
        missing += arrived[i / LETTERS][i % LETTERS] == 0;
    }
    CHECK(missing == hm_queue_dropped(&queue) && (policy != 0 || missing == 0));
}

CASE(a_plain_stream_arrives_whole_and_in_order) {
    check_stream(1, 0);
}

CASE(many_streams_arrive_whole_and_each_in_order) {
    check_stream(SIDE, 0);
}

CASE(each_newest_that_is_dropped_is_counted) {
    check_stream(SIDE, HM_DROP_NEWEST);
}

CASE(each_oldest_that_is_dropped_is_counted) {
    check_stream(SIDE, HM_DROP_OLDEST);
}

static void wait_for_ever(void *unused) {
    (void)unused;
    hm_consumer consumer = consumer_of(&queue, 0);
    hm_queue_take(&consumer, 1, HM_NEVER);
}

/* In the strict mode, any system call but the four that it allows is fatal. */
static void push_in_a_cage(uint32_t policy) {
    hm_producer producer = producer_of(&queue, policy | HM_QUIET);
    spawn(1, wait_for_ever);
    doze();
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    for (uint32_t i = 0; i < 100; i++) {
        post(&producer, i, HM_TRY);
    }
    const char dropped = (char)hm_queue_dropped(&queue);
    CHECK(write(STDOUT_FILENO, &dropped, 1) == 1);
    syscall(SYS_exit, 0);
}

CASE(a_quiet_producer_makes_no_system_call) {
    for (uint32_t policy = HM_DROP_NEWEST; policy <= HM_DROP_OLDEST; policy++) {
        queue = queue_of(
            (hm_queue_spec){.capacity = 10, .overwrite = policy == HM_DROP_OLDEST, .poll = HOUR});
        int ends[2];
        CHECK(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO);
        const pid_t child = start_child(push_in_a_cage, policy);
        char dropped = 0;
        CHECK(read(ends[0], &dropped, 1) == 1 && dropped == 90);
        kill_child(child);
    }
}
