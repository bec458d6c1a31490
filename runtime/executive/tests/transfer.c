/* The executive's tasks at the ends of a queue. */
#include "../../tests/letters.h"

static uint32_t sent;
static uint32_t refused;

static void send_next(hm_job *job, void *context) {
    (void)context;
    *(letter *)hm_access_begin(job, 0) = letter_of(0, sent++);
    refused += hm_access_end(job) == HM_FULL;
}

static void receive_twice(hm_job *job, void *context) {
    (void)context;
    for (int i = 0; i < 2; i++) {
        const letter *got = hm_access_begin(job, 0);
        note("0123456789-"[got == NULL ? 10 : got->number]);
        CHECK(hm_access_end(job) == HM_OK);
    }
}

static hm_status run_five_jobs(hm_queue *queue, bool sends) {
    static char storage[1 << 20];
    const hm_resource_spec resource = {
        .data = queue, .size = sizeof(letter), .protection = HM_QUEUE};
    const hm_access_spec access = {.write = sends};
    hm_task_spec task = task_of(sends ? send_next : receive_twice, 0, MILLISECOND);
    task.accesses = &access;
    task.access_count = 1;
    hm_system system = system_of(&task, 1, 5 * MILLISECOND);
    system.resources = &resource;
    system.resource_count = 1;
    hm_executive *executive = NULL;
    const hm_status status = hm_executive_start(&executive, &system, storage, sizeof storage);
    CHECK(status != HM_OK || hm_executive_join(executive) == HM_COMPLETED);
    return status;
}

CASE(a_full_queue_drops_the_newest_or_the_oldest) {
    for (int overwrite = 0; overwrite < 2; overwrite++) {
        hm_queue queue = queue_of((hm_queue_spec){.capacity = 3, .overwrite = overwrite});
        CHECK(run_five_jobs(&queue, true) == HM_OK && run_five_jobs(&queue, false) == HM_OK);
        CHECK(refused == 2 && hm_queue_dropped(&queue) == 2);
    }
    CHECK(order_is("012-------789-------"));
}

CASE(a_task_needs_a_place_and_gives_it_back) {
    hm_queue queue = queue_of((hm_queue_spec){.capacity = 9});
    CHECK(run_five_jobs(&queue, true) == HM_OK);
    producer_of(&queue, 0);
    CHECK(run_five_jobs(&queue, true) == HM_EXHAUSTED && sent == 5);
    queue = queue_of((hm_queue_spec){.size = 8, .capacity = 9});
    CHECK(run_five_jobs(&queue, true) == HM_INVALID);
}
