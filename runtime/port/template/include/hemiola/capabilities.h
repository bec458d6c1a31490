/* What this port can do. Every entry must be defined, and each HM_HAS_ is 0 or 1. */
#ifndef HEMIOLA_CAPABILITIES_H
#define HEMIOLA_CAPABILITIES_H

/*
 * 1: a handler's jobs run in an interrupt. The port or its board then defines hm_board_mask(),
 *    hm_board_unmask(), hm_board_timer_start() and hm_board_timer_stop(), of <hemiola/board.h>.
 * 0: they run on threads above every task.
 */
#define HM_HAS_INTERRUPTS 0

/*
 * 1: processes can share memory by name. The port then defines the hm_region_ functions of
 *    <hemiola/region.h>.
 * 0: named queues and channels give HM_REFUSED.
 */
#define HM_HAS_REGIONS 0

/*
 * 1: this header defines `static inline uint64_t hm_counter(void)`, which is cheaper than hm_now().
 *    It counts up steadily, at any rate, and each CPU may have its own.
 * 0: accesses are timed with hm_now().
 */
#define HM_HAS_COUNTER 0

/* The stack of each of the runtime's own threads, such as the watchdog's, in bytes. */
#define HM_HELPER_STACK 4096U

#endif
