/*
 * Measures a program's own threads and interrupt handlers, without changing how they are scheduled.
 * `hemiola adopt model` makes a model of the trace, and `hemiola check` holds it against one.
 *
 * Every mark is wait-free, and does nothing unless measuring has begun and has not ended.
 */
#ifndef HEMIOLA_MEASURE_H
#define HEMIOLA_MEASURE_H

#include <hemiola/base.h>

HM_BEGIN_DECLS

/** A member that is left out has its default. */
typedef struct hm_measure_options {
    /** On Linux, the trace's file. */
    const char *file;
    /** In its place: takes the trace as lines with a mark and a checksum, to go amid other text. */
    hm_output *output;
    /**
     * FreeRTOS needs a clock in nanoseconds that all cores share. Any handler may call it, also
     * with interrupts masked. Linux always uses CLOCK_MONOTONIC.
     */
    hm_time (*clock)(void);
    /**
     * On Linux, a thread of the highest priority wakes this often on each allowed CPU, and on any
     * other from its first job on, so that the host's stalls are not taken for your code. At least
     * 50 µs. The default is no such threads.
     */
    hm_time sampling;
    /** The most threads and handlers that attach. The default is 16 on Linux, and 8 on FreeRTOS. */
    uint32_t tasks;
    /** How many events of each can wait to be written: a power of two. Default: 4096, or 32. */
    uint32_t events;
} hm_measure_options;

/**
 * Allocates all that measuring needs, and starts a thread of low priority that writes the trace.
 *
 * Caller:  a thread, or main() before the scheduler starts. Once.
 * Failure: HM_INVALID, also for neither a file nor an output; HM_REFUSED, if the file cannot be
 *          made; or HM_EXHAUSTED.
 */
hm_status hm_measure_begin(const hm_measure_options *options);

/**
 * Waits until the rest of the trace is written. A program that never ends need not call it.
 *
 * Caller:  one thread.
 * Failure: HM_EXHAUSTED, if the file did not take all of it; HM_INVALID, if nothing was measured.
 */
hm_status hm_measure_end(void);

/**
 * A job of the calling thread starts. The first call attaches the thread, with its priority.
 * `name` must stay in place, as a string literal does.
 */
void hm_mark_start(const char *name);

/** The same for a job that is known to have arrived at `arrival`, on the options' clock. */
void hm_mark_start_since(const char *name, hm_time arrival);

/** The same in an interrupt handler. Among handlers, a larger `priority` is more urgent. */
void hm_mark_handler(const char *name, int32_t priority);

/** The caller's job ends. A job with no end is left out. */
void hm_mark_end(void);

/** The caller's job begins to wait for a device, and has done so. */
void hm_mark_wait(void);
void hm_mark_resume(void);

/** The caller's job uses shared data, or a queue, with this name and this C type. */
#define HM_MARK_READ(name, type) hm_mark_use(HM_USE_READ, name, #type, sizeof(type))
#define HM_MARK_WRITE(name, type) hm_mark_use(HM_USE_WRITE, name, #type, sizeof(type))
#define HM_MARK_RECEIVE(name, type) hm_mark_use(HM_USE_RECEIVE, name, #type, sizeof(type))
#define HM_MARK_SEND(name, type) hm_mark_use(HM_USE_SEND, name, #type, sizeof(type))

/**
 * The job's last read or write that has not ended ends. They nest up to 8 deep, so each one within
 * a section needs this mark too. One that never ends counts as a plain copy.
 */
void hm_mark_leave(void);

typedef enum hm_use_kind { HM_USE_READ, HM_USE_WRITE, HM_USE_RECEIVE, HM_USE_SEND } hm_use_kind;

/** What those macros call. Both texts must stay in place, and `type` may be NULL. */
void hm_mark_use(hm_use_kind kind, const char *name, const char *type, size_t bytes);

/** FreeRTOSConfig.h must have traceTASK_SWITCHED_IN() call this. Linux does not have it. */
void hm_measure_switched(void);

HM_END_DECLS

#endif
