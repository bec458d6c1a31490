/* What the tests share. They assert order and content, never how long something took. */
#ifndef HEMIOLA_TESTS_HARNESS_H
#define HEMIOLA_TESTS_HARNESS_H

#include <hemiola/actor.h>
#include <hemiola/executive.h>

HM_BEGIN_DECLS

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define STACK ((size_t)256 * 1024)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/** Defines a test, which runs in a process of its own. */
#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void offer_##name(void) {                                  \
        offer(#name, name);                                                                        \
    }                                                                                              \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

void offer(const char *name, void (*test)(void));
__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);

/** These skip the test if the machine cannot run it. */
void need_realtime(void);
void need_two_cpus(void);

/** The first or the second CPU that the process may use. With only one, both are that one. */
uint32_t cpu(uint32_t core);

/** Appends a letter to the order of events, which order_is() compares. */
void note(char event);
bool order_is(const char *expected);

/** Spins until `flag` is not 0. Fails if that takes seconds. */
void spin_until(HM_ATOMIC(uint32_t) * flag);

/** A thread that plays one part in a scenario. */
typedef struct player {
    /* First, so that a lock's callback can find the player. */
    hm_actor actor;
    void (*part)(struct player *self);
    uint32_t core;
    hm_level level;
    char name;
    /** Never cooperates. */
    bool foreign;
    /** Cooperates, but does not call hm_actor_resume() on its cue. */
    bool careless;
    hm_signal cue;
    hm_signal waiting;
    hm_thread thread;
} player;

/** Starts the players, each of which waits for its cue; cues the first; and joins them all. */
void play(player *players, size_t count);

/** Makes the real-time players of later plays cooperate, in a domain for each core. */
void cooperate(void);

/** Defines a test that runs twice: with ceilings that the system enforces, and with claims. */
#define IN_BOTH_MODES(name)                                                                        \
    static void name##_body(void);                                                                 \
    CASE(name) {                                                                                   \
        name##_body();                                                                             \
    }                                                                                              \
    CASE(name##_by_claims) {                                                                       \
        cooperate();                                                                               \
        name##_body();                                                                             \
    }                                                                                              \
    static void name##_body(void)

/** A part that only notes the player's name. */
void just_note(player *self);

/**
 * Has four threads at normal priority add to a counter between `lock` and `unlock`, and checks
 * that nothing was lost. `prepare`, if any, first gets each thread's number and actor.
 */
void check_exclusion(void (*prepare)(size_t, hm_actor *), void (*lock)(size_t, hm_actor *),
                     void (*unlock)(size_t, hm_actor *));

enum { RIVALS = 4 };

/** A task with room for its trace, and a system of such tasks on the first two CPUs. */
hm_task_spec task_of(void (*body)(hm_job *, void *), hm_level level, hm_time period);
hm_system system_of(const hm_task_spec *tasks, uint32_t count, hm_time duration);

/** A run's events, each task's in order. */
typedef struct recording {
    hm_ending ending;
    const hm_event *events;
    size_t count;
} recording;

hm_executive *start(const hm_system *system);
recording finish(hm_executive *executive);

/** The task's event number `index` of this kind, or NULL. */
const hm_event *event_of(recording run, hm_event_kind kind, uint32_t task, size_t index);

HM_END_DECLS

#endif
