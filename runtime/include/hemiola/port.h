/*
 * What the runtime needs from every system, with the last two functions of region.h. A port defines
 * all of it but the signals, and tests/port.c checks that. port/template/ is one to start from.
 */
#ifndef HEMIOLA_PORT_H
#define HEMIOLA_PORT_H

#include <hemiola/base.h>

HM_BEGIN_DECLS

/** The level of a thread that is not real-time. Every real-time level preempts it. */
#define HM_LEVEL_NORMAL (-1)
/** The level of a thread that runs only when its CPU has nothing else to do. */
#define HM_LEVEL_IDLE (-2)

/** The time on a clock that all CPUs share, and that never steps. */
hm_time hm_now(void);

/** The CPU time that the system has charged to the calling thread. */
hm_time hm_cpu_time(void);

/** The calling thread's page faults so far. It wraps, and is 0 on a system without paging. */
uint32_t hm_page_faults(void);

/** The resolution of the system's timers. */
hm_time hm_tick(void);

/** Returns at `instant` on hm_now()'s clock or later, never sooner. */
void hm_sleep_until(hm_time instant);

/** One step of a spin loop. */
void hm_relax(void);

/** Puts the calling thread behind the other ready threads of its level. */
void hm_yield(void);

/**
 * Moves the calling thread to `level`. If that is lower, the thread goes in front of those that
 * have not run since they woke. It may go behind one that it had preempted.
 *
 * Failure: HM_REFUSED, and the thread stays where it was.
 */
hm_status hm_set_level(hm_level level);

/** A flag that one thread waits for. All zeros is a lowered flag. */
typedef struct hm_signal {
    HM_ATOMIC(uint32_t) state;
} hm_signal;

/**
 * Raises the flag and wakes its waiter.
 *
 * Caller:   any thread; where the port has interrupts, also a handler that may call the kernel.
 * Progress: never blocks.
 * Ordering: the waiter sees all that the caller wrote before.
 */
void hm_signal_raise(hm_signal *signal);

/**
 * Suspends until the flag is raised, lowers it and returns true; or returns false at `deadline`.
 *
 * Caller: one thread at a time.
 */
bool hm_signal_wait(hm_signal *signal, hm_time deadline);

/** The bits of an owned word that name its owner. The port uses the others while threads wait. */
#define HM_OWNER_BITS UINT32_C(0x3FFFFFFF)

/** A number within HM_OWNER_BITS that is not 0, and that no other living thread has. */
uint32_t hm_thread_id(void);

/**
 * Suspends until the caller owns `word`, which holds its owner's hm_thread_id() or 0. Meanwhile
 * the owner runs at the caller's level, if that is higher. A thread may also take a word that is
 * 0, and give back one that is exactly its id, with a compare-and-swap.
 *
 * Failure: HM_TIMEOUT, HM_DEADLOCK, or HM_REFUSED if the system has no such call.
 */
hm_status hm_owner_wait(HM_ATOMIC(uint32_t) * word, hm_time deadline);

/** Passes the caller's `word` to its most urgent waiter, or to nobody. Progress: never blocks. */
void hm_owner_pass(HM_ATOMIC(uint32_t) * word);

/** Storage for a thread. It must stay in place until hm_thread_join() returns. */
typedef struct hm_thread {
    uint64_t opaque[8];
} hm_thread;

/**
 * Starts `entry(argument)` on `cpu` alone, at HM_LEVEL_NORMAL whatever the caller's level is.
 * All of its stack is in memory before `entry` runs.
 *
 * Failure: HM_REFUSED for a CPU that the process may not use, or HM_EXHAUSTED.
 */
hm_status hm_thread_start(hm_thread *thread, uint32_t cpu, size_t stack_bytes,
                          void (*entry)(void *), void *argument);

/** Moves another thread to HM_LEVEL_NORMAL, if the system allows that. */
void hm_thread_demote(hm_thread *thread);

/** Ends a thread wherever it is. It frees nothing that it holds, and must still be joined. */
void hm_thread_abort(hm_thread *thread);

/**
 * The most of its stack that the thread has used so far, in bytes, with the port's own share.
 *
 * Caller: any thread, before `entry` has returned. It reads the whole stack.
 */
size_t hm_thread_stack_used(hm_thread *thread);

/** Waits until the thread has ended. */
void hm_thread_join(hm_thread *thread);

/** Stores up to `capacity` of the CPUs that the caller may use, ascending, and counts them all. */
size_t hm_allowed_cpus(uint32_t *cpus, size_t capacity);

/** Confines the calling thread to these CPUs. Failure: HM_REFUSED. */
hm_status hm_confine(const uint32_t *cpus, size_t count);

/** How many real-time levels the system has. */
hm_level hm_levels(void);

/** How many of them, from 0 up, this process may use. 0 means that it has no real-time rights. */
hm_level hm_levels_granted(void);

/**
 * From now on level 0 is the system's priority `lowest`, and no level lies above `highest`.
 *
 * Caller:  one thread, before any has a real-time level.
 * Failure: HM_INVALID for fewer than two priorities, or any that the system lacks; or HM_REFUSED,
 *          if the range is set when the port is built.
 */
hm_status hm_use_priorities(int32_t lowest, int32_t highest);

/**
 * Where the system's interrupt handlers are threads, as on PREEMPT_RT, this moves level 0 just
 * above them, unless hm_use_priorities() has chosen a range. Only a port that defines
 * HM_MAY_THREAD_INTERRUPTS has it.
 *
 * Caller:  as hm_use_priorities().
 * Failure: HM_REFUSED if they still outrank level 0: by that range, or since `levels` levels would
 * not be granted above them.
 */
hm_status hm_outrank_interrupts(hm_level levels);

/** Keeps all that the process has mapped in memory. Failure: HM_REFUSED. */
hm_status hm_lock_memory(void);

/**
 * Asks the system to end the whole process if a real-time thread runs for `limit` without
 * suspending. This is the last defence, behind the executive's watchdog. The system's own limit
 * holds if it is lower. On Linux the cause is printed, and then SIGXCPU has its earlier action.
 */
void hm_set_backstop(hm_time limit);

HM_END_DECLS

#endif
