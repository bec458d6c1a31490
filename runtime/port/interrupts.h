/* Jobs in interrupt handlers. Where a program can have none, threads stand in for them. */
#ifndef HEMIOLA_PORT_INTERRUPTS_H
#define HEMIOLA_PORT_INTERRUPTS_H

#include "capabilities.h"

#include <hemiola/port.h>

#if HM_HAS_INTERRUPTS
#include <hemiola/board.h>
#else
static inline uint32_t hm_board_mask(void) {
    return 0;
}

static inline void hm_board_unmask(uint32_t before) {
    (void)before;
}
#endif

/* A build defines HM_NO_BOARD_TIMER if its board has no timer functions. */
#if !HM_HAS_INTERRUPTS || defined(HM_NO_BOARD_TIMER)
#define hm_board_timer_start hm_refuse_timer
#define hm_board_timer_stop() ((void)0)

static inline hm_status hm_refuse_timer(uint32_t cpu, hm_time first, hm_time period,
                                        void (*handler)(void *), void *context) {
    (void)cpu, (void)first, (void)period, (void)handler, (void)context;
    return HM_REFUSED;
}
#endif

#endif
