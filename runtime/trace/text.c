#include "text.h"

static void flush(hm_text *text) {
    text->output(text->buffer, text->length);
    text->length = 0;
}

void hm_text_add(hm_text *text, const char *more) {
    for (; *more != '\0'; more++) {
        if (text->length == sizeof text->buffer) {
            flush(text);
        }
        text->buffer[text->length++] = *more;
    }
}

const char *hm_decimal(hm_digits *digits, uint64_t number) {
    char *first = &digits->room[sizeof digits->room - 1];
    *first = '\0';
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    return first;
}

void hm_text_number(hm_text *text, uint64_t number) {
    hm_digits digits;
    hm_text_add(text, hm_decimal(&digits, number));
}

void hm_text_end(hm_text *text) {
    hm_text_add(text, "\n");
    flush(text);
}
