/* Lines of text, without stdio: a small target's printf() may lack 64-bit numbers. */
#ifndef HEMIOLA_TRACE_TEXT_H
#define HEMIOLA_TRACE_TEXT_H

#include <hemiola/base.h>

typedef struct hm_text {
    hm_output *output;
    size_t length;
    char buffer[256];
} hm_text;

void hm_text_add(hm_text *text, const char *more);

/** Gives the decimal digits of `number`, which lie somewhere in `room`. */
typedef struct hm_digits {
    char room[21];
} hm_digits;
const char *hm_decimal(hm_digits *digits, uint64_t number);

void hm_text_number(hm_text *text, uint64_t number);

/** Adds a newline, and passes on what is in the buffer. */
void hm_text_end(hm_text *text);

#endif
