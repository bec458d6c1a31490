/* What queues and channels in shared memory have in common. */
#ifndef HEMIOLA_SYNC_NAMED_H
#define HEMIOLA_SYNC_NAMED_H

#include <hemiola/region.h>

/** The mark of every user of something that is not shared. */
#define HM_OWN_PROCESS UINT32_C(1)

/**
 * Attaches to `name`. If nothing has it and `spec` is not NULL, it creates a region of `bytes`,
 * which `format` fills before it gets the name.
 */
hm_status hm_find_or_create(hm_region *region, const char *name, size_t bytes,
                            void (*format)(void *memory, const void *spec), const void *spec);

/** Gives the attachment a `mark` from `first` on. `count` lies in the region. */
hm_status hm_take_mark(hm_region *region, _Atomic(uint32_t) *count, uint32_t first, uint32_t *mark);

#endif
