#include <assert.h>
#include <hemiola/barrier.h>

void hm_barrier_init(hm_barrier *barrier, uint32_t parties, hm_time spin_for_round, bool shared) {
    assert(parties > 0);
    *barrier =
        (hm_barrier){.rounds = {.shared = shared}, .parties = parties, .spin = spin_for_round};
}

static void spin_for_round(hm_barrier *barrier, uint32_t round) {
    const hm_time start = hm_now();
    while (hm_broadcast_count(&barrier->rounds) == round && hm_now() - start < barrier->spin) {
        hm_relax();
    }
}

hm_status hm_barrier_wait(hm_barrier *barrier, hm_actor *actor) {
    if (actor->innermost != NULL) {
        return HM_NESTED;
    }
    uint32_t round = hm_broadcast_count(&barrier->rounds);
    /* The last to arrive acquires what the others released, and its event passes that on. */
    const uint32_t before = atomic_fetch_add_explicit(&barrier->arrived, 1, memory_order_acq_rel);
    if (before + 1 == barrier->parties) {
        atomic_store_explicit(&barrier->arrived, 0, memory_order_relaxed);
        hm_broadcast_send(&barrier->rounds);
        return HM_OK;
    }
    if (barrier->spin > 0) {
        spin_for_round(barrier, round);
    }
    return hm_broadcast_wait(&barrier->rounds, actor, &round, HM_NEVER);
}
