/*
 * The clock and the alarm of a Cortex-M with one core, from the kernel's SysTick alone. Threads
 * then wake only at ticks. vApplicationTickHook() must call hm_alarm_ring(0), and the kernel's
 * tickless idle must be off. The clock stands at 0 until the scheduler starts.
 */
#include "registers.h"

#include <FreeRTOS.h>
#include <hemiola/board.h>

#ifdef configNUMBER_OF_CORES
_Static_assert(configNUMBER_OF_CORES == 1, "each core has a SysTick of its own");
#endif
_Static_assert(!configUSE_TICKLESS_IDLE, "the clock counts ticks");

enum { ENABLED = 1, WRAPPED = 1 << 16, FRACTION_BITS = 8, SYSTICK_EXCEPTION = 15 };

static hm_time last_tick;
static hm_time latest;
/* Whether `last_tick` has the wrap that the next tick's interrupt is for. */
static bool is_counted;
/* Nanoseconds for each count, as a fraction that is rounded down. */
static uint32_t scale;

hm_time hm_tick(void) {
    return INT64_C(1000000000) / configTICK_RATE_HZ;
}

hm_time hm_now(void) {
    const uint32_t before = hm_board_mask();
    uint32_t left = HM_SYSTICK->value;
    /* Reading the flag clears it, so each wrap is counted once, by whoever sees it first. */
    const uint32_t control = HM_SYSTICK->control;
    if (control & WRAPPED) {
        last_tick += hm_tick();
        is_counted = true;
        left = HM_SYSTICK->value;
    }
    const uint32_t counts = HM_SYSTICK->reload + 1;
    if (scale == 0 && (control & ENABLED)) {
        scale = (uint32_t)((hm_tick() << FRACTION_BITS) / counts);
    }
    /* The flag rises as the count reaches 0, so that count begins a tick. */
    const uint32_t gone = left == 0 ? 0 : counts - left;
    hm_time now = last_tick + (hm_time)((uint64_t)gone * scale >> FRACTION_BITS);
    /* An emulator may show that count before it raises the flag. */
    now = now > latest ? now : latest;
    latest = now;
    hm_board_unmask(before);
    return now;
}

/*
 * Each tick's ring ends with this call. A handler that reads the control register itself, as that
 * of CMSIS-RTOS2 does, has cleared the flag. That ring then saw the last tick's time, and is made
 * again.
 */
void hm_board_set_alarm(uint32_t cpu, hm_time instant) {
    if (hm_exception() == SYSTICK_EXCEPTION) {
        const uint32_t before = hm_board_mask();
        (void)hm_now();
        const bool was_counted = is_counted;
        last_tick += was_counted ? 0 : hm_tick();
        is_counted = !was_counted;
        hm_board_unmask(before);
        if (!was_counted) {
            hm_alarm_ring(cpu);
        }
    }
    (void)instant;
}
