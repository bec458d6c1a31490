#include "payload.h"

#include "../executive/stamp.h"

#include <limits.h>

/* Even from memory, this many words take far less than a gap that would count as stolen time. */
enum { WORDS_FOR_EACH_STAMP = 64, HALF_BITS = sizeof(uintptr_t) * CHAR_BIT / 2 };

static uintptr_t with_equal_halves(uintptr_t word) {
    const uintptr_t high = word << (unsigned)HALF_BITS;
    return high | high >> (unsigned)HALF_BITS;
}

hm_payload hm_payload_bytewise(void *value, size_t size, bool write, uintptr_t number) {
    return (hm_payload){
        .bytes = value, .count = size, .write = write, .seed = (unsigned char)number};
}

hm_payload hm_payload_at(void *value, size_t size, bool write, uintptr_t number) {
    const size_t skipped = (0 - (uintptr_t)value) % sizeof(uintptr_t);
    if (size < skipped + 2 * sizeof(uintptr_t) && (skipped > 0 || size != sizeof(uintptr_t))) {
        return hm_payload_bytewise(value, size, write, number);
    }
    const size_t count = (size - skipped) / sizeof(uintptr_t);
    return (hm_payload){.words = (void *)((char *)value + skipped),
                        .count = count,
                        .write = write,
                        .seed = count == 1 ? with_equal_halves(number) : number};
}

static void copy_bytes(hm_payload *payload, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        const unsigned char due = (unsigned char)(payload->seed * (2 * i + 1));
        if (payload->write) {
            atomic_store_explicit(&payload->bytes[i], due, memory_order_relaxed);
        } else if (i == 0) {
            payload->seed = atomic_load_explicit(&payload->bytes[i], memory_order_relaxed);
        } else {
            payload->torn |= atomic_load_explicit(&payload->bytes[i], memory_order_relaxed) != due;
        }
    }
}

static void write_words(const hm_payload *payload, size_t first, size_t end) {
    _Atomic(uintptr_t) *words = payload->words;
    const uintptr_t seed = payload->seed;
    for (size_t i = first; i < end; i++) {
        atomic_store_explicit(&words[i], seed * (2 * i + 1), memory_order_relaxed);
    }
}

static void check_words(hm_payload *payload, size_t first, size_t end) {
    _Atomic(uintptr_t) *words = payload->words;
    if (first == 0) {
        payload->seed = atomic_load_explicit(&words[first++], memory_order_relaxed);
    }
    const uintptr_t seed = payload->seed;
    uintptr_t wrong = payload->count == 1 ? seed ^ with_equal_halves(seed) : 0;
    for (size_t i = first; i < end; i++) {
        wrong |= atomic_load_explicit(&words[i], memory_order_relaxed) ^ (seed * (2 * i + 1));
    }
    payload->torn |= wrong != 0;
}

void hm_payload_copy(hm_payload *payload, hm_job *job, size_t first, size_t end) {
    while (first < end) {
        const size_t stop = end - first > WORDS_FOR_EACH_STAMP ? first + WORDS_FOR_EACH_STAMP : end;
        if (payload->bytes != NULL) {
            copy_bytes(payload, first, stop);
        } else if (payload->write) {
            write_words(payload, first, stop);
        } else {
            check_words(payload, first, stop);
        }
        hm_stamp_work(job);
        first = stop;
    }
}
