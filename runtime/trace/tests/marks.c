/* The marks' arithmetic, on a port whose clock and whose switches the test makes itself. */
#include "../../tests/harness.h"
#include "../probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hm_time now;
static hm_runner core;
static const void *thread;
static char trace[1 << 14];

hm_time hm_probe_now(void) {
    return now;
}

/* It wraps early in each test. */
hm_figure hm_probe_running(hm_time instant) {
    return (hm_figure)instant - 25;
}

hm_runner *hm_runner_hold(hm_figure *before) {
    *before = 0;
    return &core;
}

void hm_runner_release(hm_figure before) {
    (void)before;
}

uint16_t hm_probe_cpu(void) {
    return 1;
}

const void *hm_probe_thread(void) {
    return thread;
}

bool hm_probe_priority(int32_t *priority) {
    *priority = 7;
    return true;
}

uint32_t hm_probe_increment(_Atomic(uint32_t) *number) {
    return (*number)++;
}

static void add(const char *text, size_t length) {
    const size_t used = strlen(trace);
    CHECK(used + length < sizeof trace);
    memcpy(trace + used, text, length);
}

static void begin(uint32_t tasks, uint32_t events) {
    hm_probes_start(malloc(hm_probes_size(tasks, events)), tasks, events);
    hm_probes_write_header(add, true, 0);
}

static void switch_to(const void *next, hm_time instant) {
    now = instant;
    thread = next;
    hm_runner_switch(&core, next);
}

static bool has(const char *values) {
    if (strstr(trace, "\"end\"") == NULL) {
        hm_probes_write_end();
        (void)fputs(trace, stdout);
    }
    return strstr(trace, values) != NULL;
}

CASE(a_job_is_not_charged_for_threads_and_nested_handlers) {
    static const char low = 0;
    static const char high = 0;
    static const char unmarked = 0;
    begin(4, 8);
    switch_to(&low, 10);
    hm_mark_start_since("low", 4);
    switch_to(&high, 20);
    hm_mark_start("high");
    now = 30;
    hm_mark_handler("outer", -1);
    now = 33;
    hm_mark_handler("inner", 2);
    now = 37;
    hm_mark_end();
    now = 38;
    hm_mark_end();
    /* Equal priorities take turns, so that neither job lies within the other. */
    switch_to(&low, 40);
    switch_to(&unmarked, 43);
    hm_mark_end();
    switch_to(&low, 100);
    now = 105;
    hm_mark_end();
    switch_to(&high, 110);
    now = 111;
    hm_mark_end();
    CHECK(has("\"job\",0,1,1,4,10,105,18,0]"));
    CHECK(has("\"job\",1,1,1,null,20,111,13,0]"));
    CHECK(has("\"job\",2,1,1,null,30,38,4,0]"));
    CHECK(has("\"job\",3,1,1,null,33,37,4,0]"));
    CHECK(has("\"probe\",2,\"outer\",true,true,-1,0,1,4,0,0,null,8,0,111,null]"));
}

CASE(a_wait_is_the_time_in_which_the_job_did_not_run) {
    static const char own = 0;
    begin(1, 8);
    switch_to(&own, 0);
    hm_mark_start("a \"b\"\n");
    now = 5;
    hm_mark_wait();
    switch_to(NULL, 7);
    switch_to(&own, 50);
    now = 51;
    hm_mark_resume();
    HM_MARK_WRITE("map", uint32_t);
    now = 57;
    hm_mark_leave();
    HM_MARK_WRITE("map", uint32_t);
    HM_MARK_SEND("log", char[3]);
    hm_mark_end();
    CHECK(has("\"span\",0,null,5,51,3]") && has("\"span\",0,0,51,57,6]"));
    CHECK(has("\"job\",0,1,1,null,0,57,14,43]"));
    CHECK(has("\"probe\",0,\"a \\\"b\\\" \",false,true,7,2,1,14,43,1,null,57,0,57,null]"));
    CHECK(has("\"write\",\"map\",\"uint32_t\",4,2,6]") &&
          has("\"send\",\"log\",\"char[3]\",3,1,null]"));
}

CASE(a_section_goes_on_around_other_marks) {
    begin(1, 8);
    hm_mark_start("tune");
    HM_MARK_WRITE("table", char);
    now = 10;
    HM_MARK_READ("gains", char);
    now = 13;
    hm_mark_leave();
    HM_MARK_SEND("log", char);
    now = 40;
    hm_mark_leave();
    hm_mark_end();
    CHECK(has("\"span\",0,1,10,13,3]") && has("\"span\",0,0,0,40,40]") && !has("\"full\""));
}

CASE(sections_that_nest_too_deeply_are_reported) {
    begin(1, 64);
    hm_mark_start("deep");
    for (int depth = 0; depth <= HM_OPEN_USES; depth++) {
        HM_MARK_READ("tree", char);
    }
    for (int depth = 0; depth <= HM_OPEN_USES; depth++) {
        hm_mark_leave();
    }
    CHECK(has("\"full\",false]"));
}

CASE(a_job_that_never_ends_is_reported) {
    begin(1, 8);
    hm_mark_start("stuck");
    now = 5;
    hm_probes_write_round();
    now = 900;
    CHECK(has("null,0,0,900,5]"));
}

CASE(the_maxima_cover_jobs_that_found_no_room) {
    begin(1, 2);
    for (hm_time job = 0; job < 10; job++) {
        now = 100 * job - (job == 5 ? 30 : 0);
        hm_mark_handler("fast", 0);
        now += job == 7 ? 60 : 10;
        if (job == 8) {
            HM_MARK_READ("rare", char);
        }
        hm_mark_end();
    }
    CHECK(has("\"job\",0,2,") && !has("\"job\",0,3,") && !has("\"full\""));
    CHECK(has("\"fast\",true,true,0,1,10,60,0,0,70,60,160,910,null]") && has("\"rare\""));
}

CASE(a_lack_of_room_is_reported) {
    begin(1, 2);
    hm_mark_start("first");
    hm_mark_end();
    hm_mark_start("second");
    hm_mark_end();
    CHECK(has("\"full\",true]") && !has("second") && !has("\"job\",0,2,"));
}
