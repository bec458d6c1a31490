#include "levels.h"
#include "owner.h"

#include <hemiola/mutex.h>

static bool holds(hm_mutex *mutex, const hm_actor *actor) {
    const uint32_t owner = atomic_load_explicit(&mutex->owner, memory_order_relaxed);
    return actor->mutexes > 0 && (owner & HM_OWNER_BITS) == actor->id;
}

hm_status hm_mutex_lock(hm_mutex *mutex, hm_actor *actor, hm_time deadline) {
    if (actor->innermost != NULL) {
        return HM_NESTED;
    }
    hm_status status = HM_OK;
    if (!hm_owner_try(&mutex->owner, actor)) {
        if (deadline == HM_TRY) {
            return holds(mutex, actor) ? HM_DEADLOCK : HM_TIMEOUT;
        }
        actor->waits++;
        status = hm_owner_await(&mutex->owner, deadline);
        hm_actor_resume(actor);
    }
    actor->mutexes += status == HM_OK;
    return status;
}

hm_status hm_mutex_unlock(hm_mutex *mutex, hm_actor *actor) {
    if (!holds(mutex, actor)) {
        return HM_NOT_HELD;
    }
    if (actor->innermost != NULL) {
        return HM_NESTED;
    }
    actor->mutexes--;
    if (hm_owner_give(&mutex->owner, actor)) {
        /* The inherited level may have carried it past a claim. */
        hm_actor_defer(actor);
    }
    return HM_OK;
}
