/* What a queue does, one call at a time. Every queue's first lap crosses the wrap of its turns. */
#include "../../../tests/letters.h"

#include <string.h>

/* With one producer the queue is plain, and with two it is not. */
#define FOR_BOTH_KINDS(producers) for (uint32_t producers = 1; (producers) <= 2; (producers)++)

CASE(the_capacity_is_exact) {
    FOR_BOTH_KINDS(producers) {
        for (uint32_t capacity = 1; capacity <= 70; capacity++) {
            const hm_queue queue =
                queue_of((hm_queue_spec){.capacity = capacity, .producers = producers});
            hm_producer producer = producer_of(&queue, 0);
            hm_consumer consumer = consumer_of(&queue, 0);
            for (uint32_t i = 0; i < capacity; i++) {
                CHECK(post(&producer, i, HM_TRY) == HM_OK);
            }
            for (uint32_t i = 0; i < 3 * capacity; i++) {
                CHECK(post(&producer, 999, HM_TRY) == HM_FULL);
                CHECK(next_is(&consumer, i, HM_TRY));
                CHECK(post(&producer, capacity + i, HM_TRY) == HM_OK);
            }
            CHECK(hm_queue_dropped(&queue) == 0);
        }
    }
}

CASE(a_reservation_or_a_hold_stalls_nobody) {
    const hm_queue queue = queue_of((hm_queue_spec){.capacity = 3, .producers = 2, .consumers = 2});
    hm_producer slow = producer_of(&queue, 0);
    hm_producer fast = producer_of(&queue, 0);
    hm_consumer holder = consumer_of(&queue, 0);
    hm_consumer consumer = consumer_of(&queue, 0);
    *(letter *)hm_queue_reserve(&slow, 0) = letter_of(0, 1000);
    CHECK(post(&fast, 2000, HM_TRY) == HM_OK && hm_queue_take(&holder, 1, HM_TRY) == 1);
    for (uint32_t i = 0; i < 100; i++) {
        CHECK(post(&fast, i, HM_TRY) == HM_OK && next_is(&consumer, i, HM_TRY));
    }
    const letter *held = hm_queue_message(&holder, 0);
    CHECK(is_whole(held) && held->number == 2000);
    CHECK(hm_queue_commit(&slow, 1, HM_TRY) == 1 && next_is(&holder, 1000, HM_TRY));
}

CASE(what_does_not_fit_stays_reserved) {
    FOR_BOTH_KINDS(producers) {
        const hm_queue queue =
            queue_of((hm_queue_spec){.capacity = 2, .producers = producers, .batch = 5});
        hm_producer producer = producer_of(&queue, 0);
        hm_consumer consumer = consumer_of(&queue, 0);
        for (uint32_t i = 0; i < 5; i++) {
            *(letter *)hm_queue_reserve(&producer, i) = letter_of(0, i);
        }
        CHECK(hm_queue_commit(&producer, 5, HM_TRY) == 2);
        CHECK(hm_queue_take(&consumer, 5, HM_TRY) == 2);
        CHECK(hm_queue_commit(&producer, 3, HM_TRY) == 2);
        CHECK(((const letter *)hm_queue_message(&consumer, 1))->number == 1);
        CHECK(next_is(&consumer, 2, HM_TRY) && hm_queue_commit(&producer, 1, HM_TRY) == 1);
        CHECK(next_is(&consumer, 3, HM_TRY) && next_is(&consumer, 4, HM_TRY));
        CHECK(is_empty(&consumer) && !hm_queue_redelivered(&consumer));
    }
}

CASE(messages_are_aligned_and_apart) {
    FOR_BOTH_KINDS(producers) {
        for (uint32_t size = 1; size <= 260; size++) {
            const hm_queue queue = queue_of(
                (hm_queue_spec){.size = size, .capacity = 3, .producers = producers, .batch = 2});
            hm_producer producer = producer_of(&queue, 0);
            hm_consumer consumer = consumer_of(&queue, 0);
            const uint32_t alignment = size % 64 == 0 ? 64 : size & (0 - size);
            for (int i = 0; i < 10; i++) {
                void *message = memset(hm_queue_reserve(&producer, 0), 0xFF - i, size);
                CHECK((uintptr_t)message % alignment == 0);
                CHECK(hm_queue_commit(&producer, 1, HM_TRY) == 1);
                uint8_t got[260];
                CHECK(i < 2 || (hm_queue_pop(&consumer, got, HM_TRY) == HM_OK &&
                                got[0] == 0x101 - i && got[size - 1] == got[0]));
            }
        }
    }
}

CASE(push_and_pop_copy_every_byte_and_no_more) {
    uint8_t sent[300];
    for (size_t i = 0; i < sizeof sent; i++) {
        sent[i] = (uint8_t)(1 + i % 251);
    }
    FOR_BOTH_KINDS(producers) {
        for (uint32_t size = 1; size <= 260; size++) {
            const hm_queue queue =
                queue_of((hm_queue_spec){.size = size, .capacity = 30, .producers = producers});
            hm_producer producer = producer_of(&queue, 0);
            hm_consumer consumer = consumer_of(&queue, 0);
            for (size_t i = 0; i < 40; i++) {
                uint8_t got[sizeof sent] = {0};
                CHECK(hm_queue_push(&producer, sent + i, HM_TRY) == HM_OK);
                CHECK(hm_queue_pop(&consumer, got + 1, HM_TRY) == HM_OK);
                CHECK(got[0] == 0 && memcmp(got + 1, sent + i, size) == 0 && got[size + 1] == 0);
            }
        }
    }
}

/* A queue, and a list that says what it must do. */
typedef struct twins {
    hm_queue queue;
    hm_producer producers[3];
    hm_consumer consumers[3];
    uint32_t list[20000];
    uint32_t head;
    uint32_t tail;
    uint32_t numbered;
    uint64_t dropped;
} twins;

static const uint32_t policies[] = {HM_DROP_NEWEST, 0, HM_DROP_OLDEST};

static void commit_to_both(twins *both, uint32_t who, uint32_t count) {
    uint32_t fitted = 0;
    for (uint32_t i = 0; i < count; i++) {
        *(letter *)hm_queue_reserve(&both->producers[who], i) = letter_of(who, ++both->numbered);
        const bool full = both->tail - both->head == both->queue.spec.capacity;
        both->dropped += full && policies[who] != 0;
        if (!full || policies[who] == HM_DROP_OLDEST) {
            both->head += full;
            both->list[both->tail++] = both->numbered;
            fitted++;
        }
    }
    CHECK(hm_queue_commit(&both->producers[who], count, HM_TRY) == fitted);
    CHECK(hm_queue_dropped(&both->queue) == both->dropped);
}

static void take_from_both(twins *both, uint32_t who, uint32_t most) {
    const uint32_t waiting = both->tail - both->head;
    const uint32_t count = hm_queue_take(&both->consumers[who], most, HM_TRY);
    CHECK(count == (waiting < most ? waiting : most));
    for (uint32_t i = 0; i < count; i++) {
        const letter *got = hm_queue_message(&both->consumers[who], i);
        CHECK(is_whole(got) && got->number == both->list[both->head++]);
        CHECK(!hm_queue_redelivered(&both->consumers[who]));
    }
}

static void rejoin(twins *both, uint32_t producer, uint32_t consumer) {
    hm_producer_leave(&both->producers[producer]);
    both->producers[producer] = producer_of(&both->queue, policies[producer]);
    hm_consumer_leave(&both->consumers[consumer]);
    both->consumers[consumer] = consumer_of(&both->queue, 0);
}

CASE(random_calls_agree_with_a_list) {
    static twins both;
    for (int round = 0; round < 200; round++) {
        const hm_queue_spec spec = {.capacity = 1 + random_below(40),
                                    .producers = 1 + random_below(3),
                                    .consumers = 1 + random_below(2),
                                    .batch = 1 + random_below(5)};
        hm_queue_spec evicting = spec;
        evicting.overwrite = spec.producers == 3;
        both = (twins){.queue = queue_of(evicting)};
        for (uint32_t i = 0; i < spec.producers; i++) {
            both.producers[i] = producer_of(&both.queue, policies[i]);
        }
        for (uint32_t i = 0; i < spec.consumers; i++) {
            both.consumers[i] = consumer_of(&both.queue, 0);
        }
        uint32_t producer = 0;
        uint32_t consumer = 0;
        for (uint32_t step = 0; step < 1000; step++) {
            /* Each keeps at it for a while, so that the others fall laps behind. */
            producer = random_below(20) == 0 ? random_below(spec.producers) : producer;
            consumer = random_below(20) == 0 ? random_below(spec.consumers) : consumer;
            if (random_below(50) == 0) {
                rejoin(&both, producer, consumer);
            } else if (random_below(4) <= step / 100 % 3) {
                commit_to_both(&both, producer, 1 + random_below(spec.batch));
            } else {
                take_from_both(&both, consumer, 1 + random_below(spec.batch));
            }
        }
    }
}

CASE(only_the_declared_number_can_join) {
    const hm_queue queue = queue_of((hm_queue_spec){.capacity = 1, .producers = 2});
    hm_producer first = producer_of(&queue, 0);
    producer_of(&queue, HM_DROP_NEWEST | HM_QUIET);
    consumer_of(&queue, HM_QUIET);
    hm_producer producer;
    hm_consumer consumer;
    CHECK(hm_producer_join(&producer, &queue, 0) == HM_EXHAUSTED);
    CHECK(hm_consumer_join(&consumer, &queue, 0) == HM_EXHAUSTED);
    hm_producer_leave(&first);
    CHECK(hm_producer_join(&producer, &queue, HM_DROP_OLDEST) == HM_INVALID);
    CHECK(hm_producer_join(&producer, &queue, 8) == HM_INVALID);
    CHECK(hm_consumer_join(&consumer, &queue, HM_DROP_NEWEST) == HM_INVALID);
    CHECK(hm_producer_join(&producer, &queue, 0) == HM_OK);
}

CASE(bad_specs_and_short_storage_are_refused) {
    const hm_queue_spec bad[] = {{.size = 0, .capacity = 1},
                                 {.size = 1, .capacity = 0},
                                 {.size = UINT32_MAX, .capacity = UINT32_MAX},
                                 {.size = 1, .capacity = 1, .producers = 256},
                                 {.size = 1, .capacity = 1, .consumers = UINT32_MAX},
                                 {.size = 1, .capacity = 1, .batch = 4097},
                                 {.size = 1, .capacity = 1, .poll = -1}};
    static char storage[4096];
    hm_queue queue;
    for (size_t i = 0; i < COUNT(bad); i++) {
        CHECK(hm_queue_size(&bad[i]) == 0);
        CHECK(hm_queue_init(&queue, &bad[i], storage, sizeof storage) == HM_INVALID);
    }
    const hm_queue_spec good = {.size = 8, .capacity = 10};
    CHECK(hm_queue_init(&queue, &good, storage, hm_queue_size(&good) - 1) == HM_INVALID);
    CHECK(hm_queue_init(&queue, &good, NULL, sizeof storage) == HM_INVALID);
}
