/* Making an actor of a thread that the program already has. */
#include "levels.h"

hm_status hm_actor_adopt(hm_actor *actor, uint32_t cpu, hm_level level) {
    if (hm_confine(&cpu, 1) != HM_OK || hm_set_level(level) != HM_OK) {
        return HM_REFUSED;
    }
    hm_actor_init(actor, level < 0 ? HM_LEVEL_NORMAL : level);
    actor->id = hm_thread_id();
    return HM_OK;
}

hm_status hm_actor_cooperate(hm_actor *actor, hm_domain *domain) {
    uint32_t cpu = 0;
    if (actor->level < 0 || actor->domain != NULL || !hm_actor_holds_nothing(actor) ||
        hm_allowed_cpus(&cpu, 1) != 1) {
        return HM_INVALID;
    }
    uint32_t place = 0;
    if (!atomic_compare_exchange_strong_explicit(&domain->place, &place, cpu + 1,
                                                 memory_order_relaxed, memory_order_relaxed) &&
        place != cpu + 1) {
        return HM_INVALID;
    }
    actor->domain = domain;
    hm_actor *first = atomic_load_explicit(&domain->members, memory_order_relaxed);
    /* Pairs with the acquire in first_member(). */
    do {
        actor->next_member = first;
    } while (!atomic_compare_exchange_weak_explicit(&domain->members, &first, actor,
                                                    memory_order_release, memory_order_relaxed));
    hm_actor_prepare_claim(actor);
    return HM_OK;
}
