/*
 * How the locks move an actor between levels.
 *
 * The members of a domain share a CPU, so each sees the others' accesses in program order. Only
 * the compiler has to be kept from reordering them.
 */
#ifndef HEMIOLA_SYNC_LEVELS_H
#define HEMIOLA_SYNC_LEVELS_H

#include <hemiola/actor.h>

/** Has the system give the calling actor `level`, and ends its claim. Failure: HM_REFUSED. */
hm_status hm_actor_enforce(hm_actor *actor, hm_level level);

/** What hm_actor_raise() does if another member has run, or has been let through the gate. */
void hm_actor_prepare_claim(hm_actor *actor);

/** Waits for the claims that the calling actor is not above. It must have none itself. */
void hm_actor_defer(hm_actor *actor);

static inline void hm_actor_claim(hm_actor *actor, hm_level claim) {
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&actor->claim, claim, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

static inline bool hm_actor_is_current(hm_actor *actor) {
    return atomic_load_explicit(&actor->domain->current, memory_order_relaxed) == actor;
}

/** Raises the calling actor to at least `level`, if it is real-time. Failure: HM_REFUSED. */
static inline hm_status hm_actor_raise(hm_actor *actor, hm_level level) {
    if (level <= actor->level || actor->level == HM_LEVEL_NORMAL) {
        return HM_OK;
    }
    if (actor->domain == NULL) {
        return hm_actor_enforce(actor, level);
    }
    if (!actor->gate_closed || !hm_actor_is_current(actor)) {
        hm_actor_prepare_claim(actor);
    }
    actor->level = level;
    hm_actor_claim(actor, level);
    atomic_store_explicit(&actor->domain->current, actor, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return HM_OK;
}

/** Lowers the calling actor to at most `level`. */
static inline void hm_actor_lower(hm_actor *actor, hm_level level) {
    if (level >= actor->level) {
        return;
    }
    if (level >= actor->enforced) {
        actor->level = level;
        hm_actor_claim(actor, level > actor->enforced ? level : HM_LEVEL_NORMAL);
        if (atomic_load_explicit(&actor->visitors, memory_order_relaxed) == 0) {
            return;
        }
    }
    (void)hm_actor_enforce(actor, level);
}

/** Whether the actor may take a global lock. */
static inline bool hm_actor_holds_nothing(const hm_actor *actor) {
    return actor->innermost == NULL && actor->mutexes == 0;
}

/** Notes the global lock that the actor holds, or NULL. */
static inline void hm_actor_set_global(hm_actor *actor, const void *lock) {
    actor->innermost = lock;
    actor->in_global = lock != NULL;
}

#endif
