/*
 * All that a port must define. To start one, copy this folder and set HEMIOLA_PORT to its name.
 * <hemiola/port.h> and <hemiola/region.h> have the contracts, and tests/port.c checks them.
 *
 * Replace each call of missing(). The other bodies are right for a system that lacks the feature.
 */
#include <hemiola/port.h>
#include <hemiola/region.h>
#include <stdlib.h>

static _Noreturn void missing(void) {
    abort();
}

/* Time. */

hm_time hm_now(void) {
    missing();
}

hm_time hm_cpu_time(void) {
    missing();
}

hm_time hm_tick(void) {
    missing();
}

void hm_sleep_until(hm_time instant) {
    (void)instant;
    missing();
}

void hm_relax(void) {
    atomic_signal_fence(memory_order_seq_cst);
}

/* Levels. */

hm_status hm_set_level(hm_level level) {
    (void)level;
    missing();
}

void hm_yield(void) {
    missing();
}

hm_level hm_levels(void) {
    missing();
}

hm_level hm_levels_granted(void) {
    return hm_levels();
}

hm_status hm_use_priorities(int32_t lowest, int32_t highest) {
    (void)lowest, (void)highest;
    return HM_REFUSED;
}

/* Waiting. Signals are built on the first two. */

void hm_word_wait(_Atomic(uint32_t) *word, uint32_t value, bool shared, hm_time deadline) {
    (void)word, (void)value, (void)shared, (void)deadline;
    missing();
}

void hm_word_wake(_Atomic(uint32_t) *word, bool shared) {
    (void)word, (void)shared;
    missing();
}

hm_status hm_owner_wait(_Atomic(uint32_t) *word, hm_time deadline) {
    (void)word, (void)deadline;
    missing();
}

void hm_owner_pass(_Atomic(uint32_t) *word) {
    (void)word;
    missing();
}

/* Threads. */

uint32_t hm_thread_id(void) {
    missing();
}

hm_status hm_thread_start(hm_thread *thread, uint32_t cpu, size_t stack_bytes,
                          void (*entry)(void *), void *argument) {
    (void)thread, (void)cpu, (void)stack_bytes, (void)entry, (void)argument;
    missing();
}

void hm_thread_demote(hm_thread *thread) {
    (void)thread;
    missing();
}

void hm_thread_abort(hm_thread *thread) {
    (void)thread;
    missing();
}

size_t hm_thread_stack_used(hm_thread *thread) {
    (void)thread;
    missing();
}

void hm_thread_join(hm_thread *thread) {
    (void)thread;
    missing();
}

/* The machine. */

size_t hm_allowed_cpus(uint32_t *cpus, size_t capacity) {
    (void)cpus, (void)capacity;
    missing();
}

hm_status hm_confine(const uint32_t *cpus, size_t count) {
    (void)cpus, (void)count;
    missing();
}

uint32_t hm_page_faults(void) {
    return 0;
}

hm_status hm_lock_memory(void) {
    return HM_OK;
}

void hm_set_backstop(hm_time limit) {
    (void)limit;
}
