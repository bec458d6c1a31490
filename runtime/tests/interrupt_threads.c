/* Where the levels lie on a Linux whose interrupt handlers are threads of priority 50. */
#include "harness.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

/* It takes the place of the C library's. */
int uname(struct utsname *name) {
    *name = (struct utsname){0};
    (void)snprintf(name->version, sizeof name->version, "#1 SMP PREEMPT_RT Debian");
    return 0;
}

static int priority_of_level_0(void) {
    int parameters[16] = {0};
    CHECK(hm_set_level(0) == HM_OK && syscall(SYS_sched_getparam, 0, parameters) == 0);
    CHECK(hm_set_level(HM_LEVEL_NORMAL) == HM_OK);
    return parameters[0];
}

CASE(levels_that_fit_go_above_them_and_others_stay_usable) {
    need_realtime();
    const hm_level room = hm_levels_granted() - 50;
    if (room > 0) {
        CHECK(hm_outrank_interrupts(room) == HM_OK && priority_of_level_0() == 51);
    }
    CHECK(hm_outrank_interrupts(room > 0 ? room + 1 : 1) == HM_REFUSED);
    CHECK(priority_of_level_0() == 1);
}

CASE(a_chosen_range_is_kept) {
    need_realtime();
    CHECK(hm_use_priorities(3, 9) == HM_OK && hm_outrank_interrupts(2) == HM_REFUSED);
    CHECK(priority_of_level_0() == 3);
    CHECK(hm_use_priorities(60, 70) == HM_OK && hm_outrank_interrupts(2) == HM_OK);
    CHECK(hm_levels() == 11);
}
