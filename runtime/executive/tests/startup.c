#include "../../tests/harness.h"

#include <hemiola/startup.h>
#include <string.h>

enum { MOST_STEPS = 70, MOST_AFTER = 3, CORES = 3 };

/* Plain memory, so that the thread sanitizer sees a step that is not ordered after another. */
typedef struct component {
    uint32_t runs;
    bool fails;
} component;

static component components[MOST_STEPS];
static uint32_t after[MOST_STEPS][MOST_AFTER];
static hm_step_spec steps[MOST_STEPS];
static uint32_t sequence[MOST_STEPS];
static hm_step_record records[MOST_STEPS];
static uint32_t cpus[CORES];
static const uint32_t upper_cores[] = {1, 2};

static bool set_up(void *context) {
    component *own = context;
    const hm_step_spec *step = &steps[own - components];
    for (uint32_t i = 0; i < step->after_count; i++) {
        CHECK(components[step->after[i]].runs == 1);
    }
    own->runs++;
    return !own->fails;
}

/* Steps that depend on nothing, planned for the cores in turn. */
static hm_startup loose_steps(uint32_t count, uint32_t cores) {
    for (uint32_t c = 0; c < CORES; c++) {
        cpus[c] = cpu(c % 2);
    }
    for (uint32_t s = 0; s < count; s++) {
        components[s] = (component){0};
        steps[s] = (hm_step_spec){
            .body = set_up, .context = &components[s], .after = after[s], .core = s % cores};
        sequence[s] = s;
    }
    return (hm_startup){.cpus = cpus,
                        .steps = steps,
                        .sequence = sequence,
                        .records = records,
                        .stack_bytes = STACK,
                        .core_count = cores,
                        .step_count = count};
}

static void depend(uint32_t step, uint32_t before) {
    after[step][steps[step].after_count++] = before;
}

static hm_status run(const hm_startup *startup) {
    static char storage[1 << 16];
    const size_t size = hm_startup_size(startup);
    CHECK(size < sizeof storage);
    /* Unaligned and at the very end, so that the address sanitizer sees any excess. */
    return hm_startup_run(startup, storage + sizeof storage - size - 1, size);
}

static uint32_t draw(uint32_t below) {
    static uint32_t state = 1;
    state = state * 1664525U + 1013904223U;
    return (state >> 8U) % below;
}

/* The sequence runs against the table, so that a rank is never taken for an index. */
static hm_startup random_graph(uint32_t cores) {
    const hm_startup startup = loose_steps(1 + draw(MOST_STEPS), cores);
    for (uint32_t rank = 0; rank < startup.step_count; rank++) {
        const uint32_t s = sequence[rank] = startup.step_count - 1 - rank;
        for (uint32_t n = rank == 0 ? 0 : draw(MOST_AFTER + 1); n > 0; n--) {
            depend(s, sequence[draw(rank)]);
        }
        steps[s].core = draw(cores);
        if (steps[s].core > 0 && draw(3) == 0) {
            steps[s].cores = upper_cores;
            steps[s].core_count = steps[s].core;
        }
        components[s].fails = draw(60) == 0;
    }
    return startup;
}

/* Checks one step's record, given when the last step ended on each core and on any. */
static void check_step(const hm_startup *startup, uint32_t s, hm_time *ends, hm_time *last_end) {
    const hm_step_record *record = &records[s];
    bool runs = true;
    for (uint32_t i = 0; i < steps[s].after_count; i++) {
        runs = runs && records[after[s][i]].outcome == HM_STEP_DONE;
    }
    CHECK(components[s].runs == runs);
    if (!runs) {
        CHECK(record->outcome == HM_STEP_SKIPPED);
        return;
    }
    CHECK(record->outcome == (components[s].fails ? HM_STEP_FAILED : HM_STEP_DONE));
    CHECK(steps[s].core_count == 0 || (record->core >= 1 && record->core <= steps[s].core_count));
    if (startup->mode == HM_STARTUP_PLANNED) {
        CHECK(record->core == steps[s].core && record->start >= ends[record->core]);
    } else if (startup->mode == HM_STARTUP_SEQUENTIAL) {
        CHECK(record->core == (steps[s].core_count > 0) && record->start >= *last_end);
    }
    ends[record->core] = *last_end = record->finish;
}

static void check_random_graphs(hm_startup_signal signal) {
    for (uint32_t round = 0; round < 27; round++) {
        hm_startup startup = random_graph(1 + round / 3 % CORES);
        startup.mode = round % 3;
        startup.signal = signal;
        const hm_status status = run(&startup);
        hm_time ends[CORES] = {0};
        hm_time last_end = 0;
        bool failed = false;
        for (uint32_t rank = 0; rank < startup.step_count; rank++) {
            check_step(&startup, sequence[rank], ends, &last_end);
            failed = failed || records[sequence[rank]].outcome == HM_STEP_FAILED;
        }
        CHECK(status == (failed ? HM_UNFINISHED : HM_OK));
    }
}

CASE(random_graphs_keep_their_order_and_cores_by_semaphore) {
    check_random_graphs(HM_STARTUP_SEMAPHORE);
}

CASE(random_graphs_keep_their_order_and_cores_by_queue) {
    check_random_graphs(HM_STARTUP_QUEUE);
}

CASE(random_graphs_keep_their_order_and_cores_by_spinning) {
    check_random_graphs(HM_STARTUP_SPIN);
}

static bool dawdle(void *context) {
    hm_sleep_until(hm_now() + 2 * MILLISECOND);
    return set_up(context);
}

static _Atomic(uint32_t) arrived[2];

static bool meet(void *context) {
    const ptrdiff_t side = (component *)context - &components[1];
    arrived[side] = 1;
    spin_until(&arrived[1 - side]);
    return true;
}

CASE(an_idle_core_is_woken_for_a_step_that_can_run_beside_another) {
    for (uint32_t way = 0; way < 6; way++) {
        hm_startup startup = loose_steps(3, 2);
        startup.mode = way % 2;
        startup.signal = way / 2;
        arrived[0] = arrived[1] = 0;
        steps[0].body = dawdle;
        steps[1].body = steps[2].body = meet;
        depend(1, 0);
        depend(2, 0);
        CHECK(run(&startup) == HM_OK && records[1].core != records[2].core);
    }
}

CASE(a_failed_step_is_named_and_stops_only_those_that_depend_on_it) {
    const hm_startup startup = loose_steps(4, 2);
    steps[0].name = "mount";
    components[0].fails = true;
    depend(1, 0);
    depend(2, 1);
    CHECK(run(&startup) == HM_UNFINISHED);
    CHECK(strcmp(hm_startup_failure(&startup)->name, "mount") == 0);
    CHECK(components[1].runs == 0 && components[2].runs == 0 && components[3].runs == 1);
}

CASE(bad_tables_run_no_step) {
    hm_startup startup = loose_steps(3, 2);
    char little[64];
    CHECK(hm_startup_run(&startup, little, sizeof little) == HM_INVALID);
    sequence[2] = 1;
    CHECK(run(&startup) == HM_INVALID);
    sequence[2] = 2;
    depend(1, 2);
    depend(2, 1);
    CHECK(run(&startup) == HM_INVALID && components[0].runs == 0);

    startup = loose_steps(3, 2);
    steps[0].cores = upper_cores;
    steps[0].core_count = 1;
    CHECK(hm_startup_size(&startup) == 0);
    startup.mode = HM_STARTUP_DYNAMIC;
    CHECK(hm_startup_size(&startup) > 0);
    depend(0, 3);
    CHECK(hm_startup_size(&startup) == 0);

    startup = loose_steps(3, 2);
    cpus[1] = UINT16_MAX;
    CHECK(run(&startup) == HM_REFUSED && components[0].runs == 0);
}

static uint32_t calibration;

static bool calibrate(void *context) {
    calibration = 42;
    return dawdle(context);
}

static void use_calibration(hm_job *job, void *context) {
    (void)context;
    CHECK(components[0].runs == 1 && components[1].runs == 1);
    CHECK(*(uint32_t *)hm_access_begin(job, 0) == 42 && hm_access_end(job) == HM_OK);
    note('j');
}

CASE(the_executive_releases_the_tasks_only_if_every_step_succeeded) {
    const hm_access_spec read = {.count = 1};
    const hm_resource_spec word = {&calibration, sizeof calibration, 1, HM_WORD};
    hm_task_spec tasks[] = {task_of(use_calibration, 0, SECOND),
                            task_of(use_calibration, 0, SECOND)};
    for (uint32_t t = 0; t < COUNT(tasks); t++) {
        tasks[t].core = t;
        tasks[t].accesses = &read;
        tasks[t].access_count = 1;
    }
    hm_startup startup = loose_steps(2, 2);
    hm_system system = system_of(tasks, COUNT(tasks), MILLISECOND);
    system.resources = &word;
    system.resource_count = 1;
    system.startup = &startup;

    static char storage[1 << 22];
    hm_executive *executive = NULL;
    components[1].fails = true;
    CHECK(hm_executive_start(&executive, &system, storage, sizeof storage) == HM_UNFINISHED);
    CHECK(hm_startup_failure(&startup) == &steps[1] && order_is(""));

    startup = loose_steps(2, 2);
    steps[1].body = calibrate;
    CHECK(finish(start(&system)).ending == HM_COMPLETED && order_is("jj"));
}

CASE(a_system_may_have_only_steps) {
    const hm_startup startup = loose_steps(2, 2);
    hm_system system = system_of(NULL, 0, SECOND);
    system.startup = &startup;
    CHECK(finish(start(&system)).ending == HM_COMPLETED);
    CHECK(components[0].runs == 1 && components[1].runs == 1);
}
