#include "named.h"

/* So that a mark is also a valid offset in a file, on every system. */
#define MARKS UINT32_C(0x40000000)

static hm_status create(hm_region *region, const char *name, size_t bytes,
                        void (*format)(void *, const void *), const void *spec) {
    hm_status status = hm_region_create(region, bytes);
    if (status != HM_OK) {
        return status;
    }
    format(region->memory, spec);
    status = hm_region_publish(region, name);
    if (status != HM_OK) {
        hm_region_detach(region);
    }
    return status;
}

hm_status hm_find_or_create(hm_region *region, const char *name, size_t bytes,
                            void (*format)(void *memory, const void *spec), const void *spec) {
    hm_status status = HM_EXISTS;
    while (status == HM_EXISTS) {
        status = hm_region_attach(region, name);
        if (status == HM_MISSING && spec != NULL) {
            status = create(region, name, bytes, format, spec);
        }
    }
    return status;
}

hm_status hm_take_mark(hm_region *region, _Atomic(uint32_t) *count, uint32_t first,
                       uint32_t *mark) {
    hm_status status = HM_EXISTS;
    while (status == HM_EXISTS) {
        *mark = first + atomic_fetch_add_explicit(count, 1, memory_order_relaxed) % MARKS;
        status = hm_region_mark(region, *mark);
    }
    return status;
}
