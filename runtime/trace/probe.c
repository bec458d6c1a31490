/* The probes' storage, and their rings. */
#include "probe.h"

#include <limits.h>
#include <string.h>

enum { MOST_PROBES = 10000, MOST_EVENTS = 1 << 24 };

hm_measuring hm_measured;

size_t hm_probes_size(uint32_t count, uint32_t events) {
    if (count > MOST_PROBES || events == 0 || events > MOST_EVENTS ||
        (events & (events - 1)) != 0) {
        return 0;
    }
    const uint64_t bytes = count * (sizeof(hm_probe) + (uint64_t)events * sizeof(hm_record));
    return bytes == (size_t)bytes ? (size_t)bytes : 0;
}

void hm_probes_start(void *storage, uint32_t count, uint32_t events) {
    /* This also brings every page into memory. */
    memset(storage, 0, hm_probes_size(count, events));
    hm_probe *probes = storage;
    hm_record *records = (void *)&probes[count];
    for (uint32_t p = 0; p < count; p++) {
        probes[p].ring = &records[(size_t)p * events];
        probes[p].least_gap = ULONG_MAX;
        probes[p].looked = HM_NEVER;
    }
    hm_measured.probes = probes;
    hm_measured.capacity = count;
    hm_measured.events = events;
    hm_measured.zero = hm_probe_now();
    hm_measured.is_on = true;
}

uint32_t hm_probes_count(void) {
    const uint32_t claimed = atomic_load_explicit(&hm_measured.claimed, memory_order_relaxed);
    return claimed < hm_measured.capacity ? claimed : hm_measured.capacity;
}

hm_probe *hm_probe_claim(void) {
    const uint32_t capacity = hm_measured.capacity;
    const uint32_t place =
        hm_probes_count() < capacity ? hm_probe_increment(&hm_measured.claimed) : capacity;
    if (place >= capacity) {
        hm_measured.lacks_probes = true;
        return NULL;
    }
    return &hm_measured.probes[place];
}

void hm_probe_push(hm_probe *probe, const hm_record *record) {
    const uint32_t written = atomic_load_explicit(&probe->written, memory_order_relaxed);
    /* Pairs with the store in write_records(). */
    const uint32_t waiting = written - atomic_load_explicit(&probe->read, memory_order_acquire);
    /* The last places are kept for jobs, which their waits and sections would crowd out. */
    const uint32_t kept = record->kind == HM_RECORD_JOB ? 0 : hm_measured.events / 4;
    if (waiting + kept < hm_measured.events) {
        probe->ring[written & (hm_measured.events - 1)] = *record;
        probe->written = written + 1;
    }
}
