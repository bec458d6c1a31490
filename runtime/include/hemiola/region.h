/* The part of the port that lets processes share memory. tests/region.c checks it. */
#ifndef HEMIOLA_REGION_H
#define HEMIOLA_REGION_H

#include <hemiola/base.h>

HM_BEGIN_DECLS

/** One attachment to a piece of shared memory. A child of fork() shares it until it execs. */
typedef struct hm_region {
    /** Aligned to a page. */
    void *memory;
    size_t bytes;
    intptr_t handle;
} hm_region;

/**
 * Makes zeroed memory, all of it resident, that has no name yet and vanishes with its maker.
 *
 * Failure: HM_REFUSED or HM_EXHAUSTED.
 */
hm_status hm_region_create(hm_region *region, size_t bytes);

/**
 * Names a new region in one step, for processes of the same user to attach to. A name has 1 to
 * 200 characters and no slash, and does not start with a dot.
 *
 * Failure: HM_EXISTS, HM_INVALID for a bad name, HM_REFUSED or HM_EXHAUSTED.
 */
hm_status hm_region_publish(hm_region *region, const char *name);

/**
 * Attaches to a region of the caller's own user, or of the one that it trusts.
 *
 * Failure: HM_MISSING, HM_INVALID, HM_MISMATCH if it is empty, HM_EXHAUSTED, or HM_REFUSED, which
 *          another user's region gives too.
 */
hm_status hm_region_attach(hm_region *region, const char *name);

/**
 * From now on this process also attaches to the regions, named queues and named channels of `user`,
 * who can then corrupt them. It replaces any user that was trusted before.
 */
void hm_region_trust(uint32_t user);

void hm_region_detach(hm_region *region);

/** Frees the name. The memory lasts while it is attached. Failure: as for hm_region_attach(). */
hm_status hm_region_remove(const char *name);

/**
 * Marks this attachment with a number that no other has, until it is detached or its process ends.
 *
 * Failure: HM_EXISTS or HM_EXHAUSTED.
 */
hm_status hm_region_mark(hm_region *region, uint32_t mark);

/**
 * Whether another attachment has this mark. A process that is only paused keeps its marks.
 *
 * Ordering: after false, the caller sees all that was ever written through that attachment.
 */
bool hm_region_is_marked(const hm_region *region, uint32_t mark);

/**
 * Suspends while `word` is `value`, until hm_word_wake() or `deadline`. It may return early.
 * `shared` says whether the word is in a region.
 */
void hm_word_wait(HM_ATOMIC(uint32_t) * word, uint32_t value, bool shared, hm_time deadline);

/** Wakes all who wait on `word`. Progress: never blocks. */
void hm_word_wake(HM_ATOMIC(uint32_t) * word, bool shared);

HM_END_DECLS

#endif
