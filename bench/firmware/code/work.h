/* The jobs' own work, which is the same in every program, and next to nothing. */
#ifndef WORK_H
#define WORK_H

#include <stdint.h>

enum { MAP_ENTRIES = 512 };

typedef struct demand {
    uint32_t terms[6];
} demand;

static inline demand demand_for(uint32_t low, uint32_t high) {
    return (demand){{low, high, low + high}};
}

#endif
