/* What a port's regions and word waits must do. */
#include "letters.h"

#include <string.h>
#include <sys/stat.h>

enum { BYTES = 10000, MARK = 7 };

static hm_region published(void) {
    hm_region region;
    CHECK(hm_region_create(&region, BYTES) == HM_OK);
    CHECK(hm_region_publish(&region, test_name()) == HM_OK);
    return region;
}

static hm_region attached(void) {
    hm_region region;
    CHECK(hm_region_attach(&region, test_name()) == HM_OK);
    return region;
}

CASE(a_name_leads_to_the_same_memory_until_it_is_removed) {
    hm_region other;
    CHECK(hm_region_attach(&other, test_name()) == HM_MISSING);
    hm_region first = published();
    hm_region second = attached();
    CHECK(second.bytes == BYTES && second.memory != first.memory);
    CHECK(hm_region_create(&other, 1) == HM_OK);
    CHECK(hm_region_publish(&other, test_name()) == HM_EXISTS);
    CHECK(hm_region_remove(test_name()) == HM_OK);
    CHECK(hm_region_remove(test_name()) == HM_MISSING);
    CHECK(((volatile char *)second.memory)[BYTES - 1] == 0);
    ((volatile char *)first.memory)[BYTES - 1] = 'x';
    hm_region_detach(&first);
    CHECK(((volatile char *)second.memory)[BYTES - 1] == 'x');
}

CASE(a_region_of_another_user_is_refused_until_that_user_is_trusted) {
    enum { STRANGER = 12345, SKIPPED = 77 };
    hm_region other;
    const int file = (int)published().handle;
    if (fchown(file, STRANGER, (gid_t)-1) != 0) {
        (void)hm_region_remove(test_name());
        (void)fputs("skipped: a test needs the right to give a file away\n", stderr);
        _Exit(SKIPPED);
    }
    CHECK(fchmod(file, 0666) == 0);
    const hm_status by_default = hm_region_attach(&other, test_name());
    hm_region_trust(STRANGER + 1);
    const hm_status trusting_another = hm_region_attach(&other, test_name());
    hm_region_trust(STRANGER);
    const hm_status trusting = hm_region_attach(&other, test_name());
    CHECK(hm_region_remove(test_name()) == HM_OK);
    CHECK(by_default == HM_REFUSED && trusting_another == HM_REFUSED && trusting == HM_OK);
}

CASE(bad_names_are_refused) {
    char long_name[202] = {0};
    memset(long_name, 'n', sizeof long_name - 1);
    const char *const names[] = {"", "a/b", "/a", ".", "..", long_name};
    hm_region region;
    for (size_t i = 0; i < COUNT(names); i++) {
        CHECK(hm_region_attach(&region, names[i]) == HM_INVALID);
    }
    CHECK(hm_region_attach(&region, long_name + 1) == HM_MISSING);
}

static void mark_and_stop(uint32_t mark) {
    hm_region region = attached();
    CHECK(hm_region_mark(&region, mark) == HM_OK && raise(SIGSTOP) == 0);
}

CASE(a_mark_outlasts_a_pause_but_not_a_death) {
    hm_region region = published();
    const pid_t child = start_child(mark_and_stop, MARK);
    await_stop(child);
    CHECK(hm_region_remove(test_name()) == HM_OK);
    CHECK(hm_region_is_marked(&region, MARK) && !hm_region_is_marked(&region, MARK + 1));
    CHECK(hm_region_mark(&region, MARK) == HM_EXISTS);
    /* Nobody has reaped it yet. */
    siginfo_t death;
    CHECK(kill(child, SIGKILL) == 0 && waitid(P_PID, (id_t)child, &death, WEXITED | WNOWAIT) == 0);
    const hm_time give_up = hm_now() + 10 * SECOND;
    while (hm_region_is_marked(&region, MARK)) {
        CHECK(hm_now() < give_up);
    }
}

CASE(attachments_in_one_process_have_marks_of_their_own) {
    hm_region first = published();
    hm_region second = attached();
    hm_region third = attached();
    CHECK(hm_region_remove(test_name()) == HM_OK);
    CHECK(hm_region_mark(&second, MARK) == HM_OK);
    hm_region_detach(&third);
    CHECK(hm_region_is_marked(&first, MARK));
    hm_region_detach(&second);
    CHECK(!hm_region_is_marked(&first, MARK));
}

static void sleep_on_word(uint32_t value) {
    _Atomic(uint32_t) *word = attached().memory;
    *word = value;
    while (*word == value) {
        hm_word_wait(word, value, true, HM_NEVER);
    }
}

CASE(a_word_wakes_another_process) {
    _Atomic(uint32_t) *word = published().memory;
    hm_word_wait(word, 1, true, HM_NEVER);
    hm_word_wait(word, 0, true, hm_now() + MILLISECOND);
    const pid_t child = start_child(sleep_on_word, 1);
    spin_until(word);
    CHECK(hm_region_remove(test_name()) == HM_OK);
    hm_sleep_until(hm_now() + 20 * MILLISECOND);
    *word = 2;
    hm_word_wake(word, true);
    await_success(child);
}
