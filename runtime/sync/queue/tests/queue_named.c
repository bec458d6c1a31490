/* Queues in shared memory, and what becomes of a process that dies at a known point. */
#include "../../../tests/letters.h"
#include "../queue_state.h"

static hm_queue_spec spec = {.size = sizeof(letter), .capacity = 4, .batch = 3};

static void open_and_post(uint32_t number) {
    const hm_queue queue = open_queue(&spec);
    hm_producer producer = producer_of(&queue, 0);
    CHECK(post(&producer, number, HM_NEVER) == HM_OK);
}

CASE(processes_that_open_at_once_get_one_queue) {
    spec.producers = 8;
    pid_t children[8];
    for (uint32_t i = 0; i < 8; i++) {
        children[i] = start_child(open_and_post, i);
    }
    const hm_queue queue = open_queue(&spec);
    hm_consumer consumer = consumer_of(&queue, 0);
    uint32_t seen = 0;
    for (uint32_t i = 0; i < 8; i++) {
        letter got;
        CHECK(hm_queue_pop(&consumer, &got, HM_NEVER) == HM_OK && is_whole(&got));
        seen |= 1U << got.number;
    }
    for (uint32_t i = 0; i < 8; i++) {
        await_success(children[i]);
    }
    CHECK(seen == 0xFF && hm_queue_remove(test_name()) == HM_OK);
}

CASE(another_layout_or_spec_is_a_mismatch) {
    hm_queue other;
    CHECK(hm_queue_open(&other, test_name(), NULL) == HM_MISSING);
    CHECK(hm_queue_open(&other, test_name(), &(hm_queue_spec){0}) == HM_INVALID);
    CHECK(hm_queue_open(&other, "a/b", &spec) == HM_INVALID);
    const hm_queue queue = open_queue(&spec);
    uint32_t *const fields[] = {&queue.header->magic, &queue.header->version,
                                &queue.header->word_bytes, &queue.header->spec.capacity};
    for (size_t i = 0; i < COUNT(fields); i++) {
        ++*fields[i];
        CHECK(hm_queue_open(&other, test_name(), NULL) == HM_MISMATCH);
        --*fields[i];
    }
    spec.size--;
    CHECK(hm_queue_open(&other, test_name(), &spec) == HM_MISMATCH);
    CHECK(open_queue(NULL).spec.size == sizeof(letter));
    CHECK(hm_queue_remove(test_name()) == HM_OK);

    hm_region tiny;
    CHECK(hm_region_create(&tiny, 2) == HM_OK && hm_region_publish(&tiny, test_name()) == HM_OK);
    CHECK(hm_queue_open(&other, test_name(), &spec) == HM_MISMATCH);
    CHECK(hm_queue_remove(test_name()) == HM_OK);
}

/* Processes built from different releases share these bytes. A change needs a new version. */
CASE(the_layout_is_that_of_its_version) {
    CHECK(HM_QUEUE_VERSION == 1);
    if (sizeof(uintptr_t) == 8) {
        CHECK(sizeof(hm_queue_header) == 72 && offsetof(hm_slot, seen) == 56);
        CHECK(hm_queue_size(&spec) == 127 + 128 + 2 * 128 + 10 * 128);
        spec.consumers = 2;
        CHECK(hm_queue_size(&spec) == 127 + 128 + 3 * 128 + 128 + 13 * 128);
    }
}

static void stop_in_mid_message(uint32_t number) {
    const hm_queue queue = open_queue(NULL);
    hm_producer producer = producer_of(&queue, 0);
    CHECK(post(&producer, number, HM_TRY) == HM_OK);
    ((letter *)hm_queue_reserve(&producer, 0))->number = 99;
    CHECK(raise(SIGSTOP) == 0);
}

CASE(a_dead_producer_leaves_what_it_committed_and_its_place) {
    for (spec.consumers = 1; spec.consumers <= 2; spec.consumers++) {
        const hm_queue queue = open_queue(&spec);
        const pid_t child = start_child(stop_in_mid_message, 1);
        await_stop(child);
        CHECK(hm_queue_remove(test_name()) == HM_OK);
        hm_producer producer;
        CHECK(hm_producer_join(&producer, &queue, 0) == HM_EXHAUSTED);
        kill_child(child);
        producer = producer_of(&queue, 0);
        hm_consumer consumer = consumer_of(&queue, 0);
        CHECK(post(&producer, 2, HM_TRY) == HM_OK);
        CHECK(next_is(&consumer, 1, HM_TRY) && next_is(&consumer, 2, HM_TRY));
        CHECK(is_empty(&consumer));
    }
}

static void stop_holding(uint32_t count) {
    const hm_queue queue = open_queue(NULL);
    hm_consumer consumer = consumer_of(&queue, 0);
    CHECK(next_is(&consumer, 0, HM_TRY) && hm_queue_take(&consumer, count, HM_TRY) == count);
    CHECK(raise(SIGSTOP) == 0);
}

/* Gives a child that has released letter 0, and holds 1 to 3. */
static pid_t start_holder(hm_producer *producer) {
    for (uint32_t i = 0; i < 4; i++) {
        CHECK(post(producer, i, HM_TRY) == HM_OK);
    }
    const pid_t child = start_child(stop_holding, 3);
    await_stop(child);
    CHECK(hm_queue_remove(test_name()) == HM_OK);
    return child;
}

CASE(the_next_consumer_gets_what_a_dead_one_held) {
    for (spec.producers = 1; spec.producers <= 2; spec.producers++) {
        const hm_queue queue = open_queue(&spec);
        hm_producer producer = producer_of(&queue, 0);
        const pid_t child = start_holder(&producer);
        CHECK(hm_queue_recover(&queue) == 0);
        kill_child(child);
        for (uint32_t i = 4; i < 8; i++) {
            CHECK(post(&producer, i, HM_TRY) == HM_OK);
        }
        CHECK(hm_queue_recover(&queue) == 1);
        for (uint32_t i = 1; i < 8; i++) {
            hm_consumer consumer = consumer_of(&queue, 0);
            CHECK(next_is(&consumer, i, HM_TRY) && hm_queue_redelivered(&consumer) == (i < 4));
            hm_consumer_leave(&consumer);
        }
    }
}

CASE(a_sleeping_consumer_gets_what_a_dead_one_held) {
    spec.consumers = 2;
    const hm_queue queue = open_queue(&spec);
    hm_producer producer = producer_of(&queue, 0);
    hm_consumer consumer = consumer_of(&queue, 0);
    kill_child(start_holder(&producer));
    for (uint32_t i = 1; i < 4; i++) {
        CHECK(next_is(&consumer, i, HM_NEVER) && hm_queue_redelivered(&consumer));
    }
    CHECK(is_empty(&consumer));
    consumer_of(&queue, 0);
}

CASE(closing_without_leaving_counts_as_dying) {
    hm_queue first = open_queue(&spec);
    const hm_queue second = open_queue(NULL);
    CHECK(hm_queue_remove(test_name()) == HM_OK);
    hm_producer producer = producer_of(&second, 0);
    hm_consumer consumer = consumer_of(&first, 0);
    CHECK(post(&producer, 1, HM_TRY) == HM_OK && next_is(&consumer, 1, HM_TRY));
    hm_queue_close(&first);
    consumer = consumer_of(&second, 0);
    CHECK(next_is(&consumer, 1, HM_TRY) && hm_queue_redelivered(&consumer));
}
