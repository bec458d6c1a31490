/*
 * A member of a domain keeps its gate closed, also between sections, so that a claim is one store.
 * A thread that wakes into the claim counts itself as a visitor and waits to own the gate, which
 * makes the system boost the member to its level. The member opens the gate if a claim ends with
 * a visitor there.
 */
#include "levels.h"
#include "owner.h"

void hm_actor_init(hm_actor *actor, hm_level level) {
    *actor = (hm_actor){
        .level = level, .enforced = level, .claim = HM_LEVEL_NORMAL, .visiting = HM_LEVEL_NORMAL};
}

static hm_level claim_of(hm_actor *actor) {
    return atomic_load_explicit(&actor->claim, memory_order_relaxed);
}

static hm_actor *first_member(const hm_actor *actor) {
    /* Pairs with the release in hm_actor_cooperate(). */
    return atomic_load_explicit(&actor->domain->members, memory_order_acquire);
}

static hm_actor *highest_claimant(const hm_actor *actor) {
    hm_actor *highest = NULL;
    hm_level level = actor->level - 1;
    for (hm_actor *member = first_member(actor); member != NULL; member = member->next_member) {
        const hm_level claim = claim_of(member);
        if (claim > level) {
            highest = member;
            level = claim;
        }
    }
    return highest;
}

static bool has_equal_at_a_gate(const hm_actor *actor) {
    for (hm_actor *member = first_member(actor); member != NULL; member = member->next_member) {
        if (atomic_load_explicit(&member->visiting, memory_order_relaxed) == actor->level) {
            return true;
        }
    }
    return false;
}

static bool take_gate(hm_actor *host, hm_actor *actor) {
    return hm_owner_try(&host->gate, actor) || hm_owner_await(&host->gate, HM_NEVER) == HM_OK;
}

/* False if waiting cannot help. */
static bool visit(hm_actor *host, hm_actor *actor) {
    bool passed = true;
    atomic_store_explicit(&actor->visiting, actor->level, memory_order_relaxed);
    atomic_fetch_add_explicit(&host->visitors, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    /* A claim that ended before the count rose has left the gate closed. */
    if (claim_of(host) >= actor->level) {
        passed = take_gate(host, actor);
        if (passed) {
            /* A host has no claim while its gate is open, unless it has exited in a section. */
            hm_actor_claim(host, HM_LEVEL_NORMAL);
            hm_owner_give(&host->gate, actor);
        }
    }
    atomic_fetch_sub_explicit(&host->visitors, 1, memory_order_relaxed);
    atomic_store_explicit(&actor->visiting, HM_LEVEL_NORMAL, memory_order_relaxed);
    return passed;
}

void hm_actor_defer(hm_actor *actor) {
    if (actor->domain == NULL) {
        return;
    }
    hm_actor *host = highest_claimant(actor);
    while (host != NULL && visit(host, actor)) {
        host = highest_claimant(actor);
    }
    atomic_store_explicit(&actor->domain->current, actor, memory_order_relaxed);
}

static bool may_have_missed_a_claim(hm_actor *actor) {
    return actor->domain != NULL && actor->level == actor->enforced && !hm_actor_is_current(actor);
}

void hm_actor_resume(hm_actor *actor) {
    if (!may_have_missed_a_claim(actor)) {
        return;
    }
    /* A visitor that is let through joins the back of its level, behind those who woke later. */
    if (actor->innermost == NULL && has_equal_at_a_gate(actor)) {
        hm_yield();
    }
    hm_actor_defer(actor);
}

void hm_actor_prepare_claim(hm_actor *actor) {
    if (!actor->gate_closed) {
        actor->gate_closed = take_gate(actor, actor);
    }
    if (may_have_missed_a_claim(actor)) {
        hm_actor_defer(actor);
    }
}

hm_status hm_actor_enforce(hm_actor *actor, hm_level level) {
    const hm_level before = actor->enforced;
    const hm_status status = level == before ? HM_OK : hm_set_level(level);
    if (status == HM_OK) {
        actor->enforced = level;
    }
    actor->level = actor->enforced;
    hm_actor_claim(actor, HM_LEVEL_NORMAL);
    if (actor->gate_closed && atomic_load_explicit(&actor->visitors, memory_order_relaxed) > 0) {
        actor->gate_closed = false;
        hm_owner_give(&actor->gate, actor);
    }
    if (level < before) {
        hm_actor_defer(actor);
    }
    return status;
}

hm_status hm_actor_sleep_until(hm_actor *actor, hm_time instant) {
    if (actor->innermost != NULL) {
        return HM_NESTED;
    }
    hm_sleep_until(instant);
    hm_actor_resume(actor);
    return HM_OK;
}
