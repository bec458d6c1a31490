#include "levels.h"
#include "owner.h"

#include <hemiola/ceiling.h>

hm_status hm_ceiling_lock(hm_ceiling *lock, hm_actor *actor, hm_level ceiling) {
    if (actor->in_global) {
        return HM_NESTED;
    }
    const hm_level before = actor->level;
    hm_status status = hm_actor_raise(actor, ceiling);
    if (status == HM_OK && !hm_owner_try(&lock->owner, actor)) {
        actor->waits++;
        status = hm_owner_await(&lock->owner, HM_NEVER);
    }
    if (status != HM_OK) {
        hm_actor_lower(actor, before);
        return status;
    }
    lock->restore = before;
    lock->outer = actor->innermost;
    actor->innermost = lock;
    return HM_OK;
}

hm_status hm_ceiling_unlock(hm_ceiling *lock, hm_actor *actor) {
    if (actor->innermost != lock) {
        return HM_NOT_HELD;
    }
    const hm_level before = lock->restore;
    actor->innermost = lock->outer;
    hm_owner_give(&lock->owner, actor);
    hm_actor_lower(actor, before);
    return HM_OK;
}
