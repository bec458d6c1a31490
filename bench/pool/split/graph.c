#include "graph.h"

#include <stdio.h>
#include <time.h>

/* Each on a cache line of its own. */
static struct { _Alignas(64) uint64_t value; } results[FUNCTIONS];
static int64_t started;
static int64_t times[JOBS];
static int jobs;
static uint64_t hash;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

void work(int function) {
    const int64_t from = now();
    if (function == 0) {
        started = from;
    }
    uint64_t value = results[function].value + (uint64_t)function;
    for (int at = first_input[function]; at < first_input[function + 1]; at++) {
        value = (value ^ results[inputs[at]].value) * UINT64_C(0x9E3779B97F4A7C15);
    }
    results[function].value = value;
    while (now() - from < lengths[function]) {
    }
    if (function == FUNCTIONS - 1 && jobs < JOBS) {
        times[jobs++] = now() - started;
        hash = value;
    }
}

void print_times(void) {
    printf("times %llu", (unsigned long long)hash);
    for (int job = 0; job < jobs; job++) {
        printf(" %lld", (long long)times[job]);
    }
    printf("\n");
}
