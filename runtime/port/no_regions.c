/* For a port that has no processes, and so no memory to share between them by name. */
#include "capabilities.h"

#include <hemiola/region.h>

#if !HM_HAS_REGIONS
hm_status hm_region_create(hm_region *region, size_t bytes) {
    (void)region;
    (void)bytes;
    return HM_REFUSED;
}

hm_status hm_region_publish(hm_region *region, const char *name) {
    (void)region;
    (void)name;
    return HM_REFUSED;
}

hm_status hm_region_attach(hm_region *region, const char *name) {
    (void)region;
    (void)name;
    return HM_REFUSED;
}

void hm_region_trust(uint32_t user) {
    (void)user;
}

void hm_region_detach(hm_region *region) {
    (void)region;
}

hm_status hm_region_remove(const char *name) {
    (void)name;
    return HM_REFUSED;
}

hm_status hm_region_mark(hm_region *region, uint32_t mark) {
    (void)region;
    (void)mark;
    return HM_EXHAUSTED;
}

bool hm_region_is_marked(const hm_region *region, uint32_t mark) {
    (void)region;
    (void)mark;
    return false;
}
#endif
