/* Kills and pauses busy processes at random, and then accounts for every message. */
#include "../../../tests/letters.h"

#include <sys/mman.h>

enum { SIDE = 2, BATCH = 3, CAPACITY = 50, MOST_LETTERS = 1 << 26, LETTERS_FOR_A_ROUND = 4000 };
enum { COMMITTED = 1, ARRIVED = 2, ARRIVED_AGAIN = 4 };

/* Shared by all the processes, apart from the queue. */
static struct receipts {
    _Atomic(uint32_t) joined[2 * SIDE];
    _Atomic(uint32_t) numbered[SIDE];
    _Atomic(uint32_t) allowed;
    _Atomic(uint32_t) received;
    _Atomic(uint8_t) fate[SIDE][MOST_LETTERS];
} * receipts;

static hm_queue_spec spec;

static void produce(uint32_t sender) {
    const hm_queue queue = open_queue(NULL);
    hm_producer producer = producer_of(&queue, spec.overwrite ? HM_DROP_OLDEST : 0);
    receipts->joined[sender] = 1;
    for (uint32_t count = 1;; count = count % BATCH + 1) {
        /* So that the record cannot fill up while the test itself is kept from running. */
        while (receipts->numbered[sender] >= receipts->allowed) {
            hm_yield();
        }
        const uint32_t first = atomic_fetch_add(&receipts->numbered[sender], count);
        for (uint32_t i = 0; i < count; i++) {
            *(letter *)hm_queue_reserve(&producer, i) = letter_of(sender, first + i);
        }
        CHECK(hm_queue_commit(&producer, count, spec.overwrite ? HM_TRY : HM_NEVER) == count);
        for (uint32_t i = 0; i < count; i++) {
            receipts->fate[sender][first + i] |= COMMITTED;
        }
    }
}

static uint32_t receive(hm_consumer *consumer, uint32_t next[SIDE], hm_time deadline) {
    const uint32_t count = hm_queue_take(consumer, BATCH, deadline);
    for (uint32_t i = 0; i < count; i++) {
        const letter *got = hm_queue_message(consumer, i);
        CHECK(is_whole(got) && got->sender < SIDE && got->number < receipts->numbered[got->sender]);
        _Atomic(uint8_t) *fate = &receipts->fate[got->sender][got->number];
        if (hm_queue_redelivered(consumer)) {
            *fate |= ARRIVED_AGAIN;
        } else {
            CHECK((atomic_fetch_or(fate, ARRIVED) & ARRIVED) == 0);
            CHECK(got->number >= next[got->sender]);
            next[got->sender] = got->number + 1;
        }
    }
    receipts->received += count;
    return count;
}

static void work(uint32_t worker) {
    const uint32_t own_cpu = cpu((worker + worker / SIDE) % 2);
    CHECK(hm_confine(&own_cpu, 1) == HM_OK);
    if (worker < spec.producers) {
        produce(worker);
    }
    const hm_queue queue = open_queue(NULL);
    hm_consumer consumer = consumer_of(&queue, 0);
    uint32_t next[SIDE] = {0};
    receipts->joined[worker] = 1;
    for (;;) {
        receive(&consumer, next, HM_NEVER);
    }
}

static void allow_more(void) {
    const uint32_t first = receipts->numbered[0];
    const uint32_t second = receipts->numbered[1];
    receipts->allowed = (first > second ? first : second) + LETTERS_FOR_A_ROUND;
    CHECK(receipts->allowed < MOST_LETTERS - BATCH);
}

static void await_count(_Atomic(uint32_t) *counter, uint32_t count) {
    const hm_time give_up = hm_now() + 30 * SECOND;
    do {
        CHECK(hm_now() < give_up);
        allow_more();
        hm_sleep_until(hm_now() + random_below(50000));
    } while (*counter < count);
}

static pid_t start_worker(uint32_t worker) {
    receipts->joined[worker] = 0;
    const pid_t child = start_child(work, worker);
    await_count(&receipts->joined[worker], 1);
    return child;
}

static void account(const hm_queue *queue, uint32_t kills) {
    hm_consumer consumer = consumer_of(queue, 0);
    hm_producer producers[SIDE];
    uint32_t next[SIDE] = {0};
    while (receive(&consumer, next, HM_TRY) > 0) {
    }
    for (uint32_t i = 0; i < spec.producers; i++) {
        producers[i] = producer_of(queue, 0);
    }
    uint64_t lost = 0;
    uint64_t in_doubt = 0;
    uint64_t again = 0;
    for (uint32_t sender = 0; sender < SIDE; sender++) {
        for (uint32_t i = 0, end = receipts->numbered[sender]; i < end; i++) {
            const uint8_t fate =
                atomic_load_explicit(&receipts->fate[sender][i], memory_order_relaxed);
            lost += fate == COMMITTED;
            in_doubt += fate == 0;
            again += (fate & ARRIVED_AGAIN) != 0;
        }
    }
    const uint64_t dropped = hm_queue_dropped(queue);
    printf("%u kills: %u letters, %llu of them again, and %llu dropped\n", kills,
           receipts->received, (unsigned long long)again, (unsigned long long)dropped);
    /* A letter may be evicted after its producer was killed before writing it in the receipts. */
    CHECK(lost <= dropped && dropped <= lost + in_doubt && (spec.overwrite || dropped == 0));
    CHECK(again <= (uint64_t)kills * BATCH);
    for (uint32_t i = 0; i <= CAPACITY; i++) {
        CHECK(post(&producers[0], i, HM_TRY) == (i < CAPACITY ? HM_OK : HM_FULL));
    }
    for (uint32_t i = 0; i < CAPACITY; i++) {
        CHECK(next_is(&consumer, i, HM_TRY));
    }
}

/* Each round pauses one process, sees the others go on without it, and kills one. */
static void torment(uint32_t side, bool overwrite, uint32_t rounds) {
    spec = (hm_queue_spec){sizeof(letter), CAPACITY, side, side, BATCH, overwrite, 0};
    receipts =
        mmap(NULL, sizeof *receipts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(receipts != MAP_FAILED); /* NOLINT(performance-no-int-to-ptr) */
    const hm_queue queue = open_queue(&spec);
    pid_t workers[2 * SIDE];
    for (uint32_t i = 0; i < 2 * side; i++) {
        workers[i] = start_worker(i);
    }
    for (uint32_t round = 0; round < rounds; round++) {
        const pid_t paused = workers[random_below(2 * side)];
        CHECK(kill(paused, SIGSTOP) == 0);
        await_stop(paused);
        await_count(&receipts->received, side == 1 ? 0 : receipts->received + 2 * CAPACITY);
        CHECK(kill(paused, SIGCONT) == 0);
        await_count(&receipts->received, receipts->received + 1);
        const uint32_t victim = random_below(2 * side);
        kill_child(workers[victim]);
        workers[victim] = start_worker(victim);
    }
    for (uint32_t i = 0; i < 2 * side; i++) {
        kill_child(workers[i]);
    }
    CHECK(hm_queue_remove(test_name()) == HM_OK);
    account(&queue, rounds + 2 * side);
}

CASE(many_lose_nothing) {
    torment(SIDE, false, 1000);
}

CASE(a_plain_queue_loses_nothing) {
    torment(1, false, 300);
}

CASE(evictions_are_all_counted) {
    torment(SIDE, true, 200);
}
