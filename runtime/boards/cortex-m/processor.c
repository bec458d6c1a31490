/* The part of a board that is the same on every Cortex-M. */
#include "registers.h"

#include <hemiola/board.h>

bool hm_board_in_interrupt(void) {
    return hm_exception() != 0;
}

uint32_t hm_board_mask(void) {
    uint32_t before;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(before) : : "memory");
    return before;
}

void hm_board_unmask(uint32_t before) {
    __asm__ volatile("msr primask, %0\n isb" : : "r"(before) : "memory");
}

void hm_relax(void) {
    __asm__ volatile("yield" : : : "memory");
}
