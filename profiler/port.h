/*
 * What the profiler needs from a system beyond the runtime's port: the system's own objects, and
 * its hardware. Any member may be NULL, and the procedures that need it are then skipped.
 */
#ifndef HEMIOLA_PROFILER_PORT_H
#define HEMIOLA_PROFILER_PORT_H

#include <hemiola/base.h>

HM_BEGIN_DECLS

/** At most this many objects exist at once. A slot is a number below it. */
#define HM_OBJECT_SLOTS 2
/** The level of a ceiling mutex, which is the highest that any procedure uses. */
#define HM_OBJECT_CEILING 3

typedef enum hm_object_kind {
    /** It starts empty, and is never given twice without being taken. */
    HM_OBJECT_SEMAPHORE,
    /** A lock that changes no priority. A semaphore that starts full will do. */
    HM_OBJECT_PLAIN_MUTEX,
    HM_OBJECT_INHERITING_MUTEX,
    HM_OBJECT_CEILING_MUTEX,
    /** It has room for one message, and is never sent a second before that is received. */
    HM_OBJECT_QUEUE
} hm_object_kind;

typedef struct hm_profiler_port {
    /**
     * Makes one of the system's objects, or returns false if it has none of this kind. A queue's
     * message has `bytes` bytes, and may be kept in `storage`. A port with `make` has the next
     * three.
     */
    bool (*make)(uint32_t slot, hm_object_kind kind, void *storage, size_t bytes);
    /** Takes, locks or receives. It returns false after waiting in vain for a few seconds. */
    bool (*take)(uint32_t slot, void *message);
    /** Gives, unlocks or sends. */
    void (*give)(uint32_t slot, const void *message);
    void (*destroy)(uint32_t slot);

    /**
     * Empties the caller's data and instruction caches. `memory` is there to be read, for a port
     * that has no better way. Several CPUs may call it at once.
     */
    void (*evict)(const void *memory, size_t bytes);

    /** Interrupts `cpu`, which is running a thread, and waits for it. False if it cannot. */
    bool (*interrupt)(uint32_t cpu);

    /** Starts counting the calling thread's cache misses. Negative if the machine cannot. */
    int (*open_counter)(void);
    uint64_t (*read_counter)(int counter);
    void (*close_counter)(int counter);
} hm_profiler_port;

/** Defined in port/linux.c. */
extern const hm_profiler_port hm_linux_profiler_port;

/** One waking of a thread that watches for stalls. */
typedef struct hm_turn {
    hm_time due;
    hm_time done;
    /** The CPU time of all the process's threads, or 0. */
    hm_time process_time;
} hm_turn;

/** Sleeps for `interval`. Defined in port/linux.c. */
hm_turn hm_linux_turn(hm_time interval, bool with_process_time);

/** Defined in port/freertos/. It has no members for the hardware: a board may add those. */
extern const hm_profiler_port hm_freertos_profiler_port;

HM_END_DECLS

#endif
