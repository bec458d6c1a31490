/*
 * Values that show whether they were torn.
 *
 * Word i of a value is its seed × (2i + 1), so zeros are a value and no two values share a word.
 * A value of one word has two equal halves instead. Only a value's aligned words take part; if
 * it has fewer than two, and is more than that, its bytes stand in for words.
 */
#ifndef HEMIOLA_RIG_PAYLOAD_H
#define HEMIOLA_RIG_PAYLOAD_H

#include "../executive/state.h"

typedef struct hm_payload {
    /* Atomic, so that a race is well defined, and is seen rather than optimised away. */
    _Atomic(uintptr_t) *words;
    /* NULL, unless these are used in place of the words. */
    _Atomic(unsigned char) *bytes;
    size_t count;
    bool write;
    /* What to write; or what a read found in the first word. */
    uintptr_t seed;
    bool torn;
} hm_payload;

/** A payload over `size` bytes at `value`. Writes with different numbers differ. */
hm_payload hm_payload_at(void *value, size_t size, bool write, uintptr_t number);

/** The same by bytes, which stays whole when it is copied to an address of another alignment. */
hm_payload hm_payload_bytewise(void *value, size_t size, bool write, uintptr_t number);

/** Writes or checks the words from `first` up to `end`, as the job's work. */
void hm_payload_copy(hm_payload *payload, hm_job *job, size_t first, size_t end);

#endif
