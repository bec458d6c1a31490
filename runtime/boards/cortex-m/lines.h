/*
 * Lines on a Cortex-M that has BASEPRI. One file of a board includes this, after it has defined:
 *
 * - HM_FIRST_LINE_IRQ: the first of HM_BOARD_LINES interrupts in a row that no device raises.
 * - HM_LINE_PRIORITY(line): the value of its priority register, also for the timer's interrupt.
 *
 * The board enables each on every core, and has its vector call hm_line_run().
 */
#ifndef HEMIOLA_CORTEX_M_LINES_H
#define HEMIOLA_CORTEX_M_LINES_H

#include "registers.h"

#include <hemiola/board.h>

void hm_board_pend(uint32_t line) {
    const uint32_t irq = HM_FIRST_LINE_IRQ + line;
    HM_NVIC_PEND[irq / 32] = 1U << irq % 32;
    __asm__ volatile("dsb\n isb" : : : "memory");
}

uint32_t hm_board_mask_to(uint32_t line) {
    uint32_t before;
    __asm__ volatile("mrs %0, basepri\n msr basepri_max, %1\n isb"
                     : "=&r"(before)
                     : "r"(HM_LINE_PRIORITY(line))
                     : "memory");
    return before;
}

void hm_board_unmask_to(uint32_t before) {
    __asm__ volatile("msr basepri, %0\n isb" : : "r"(before) : "memory");
}

#endif
