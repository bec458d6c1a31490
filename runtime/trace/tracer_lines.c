#include "tracer_lines.h"

/* The CRC-16 of XMODEM. */
static uint16_t checksum_with(uint16_t checksum, const char *text) {
    uint32_t sum = checksum;
    for (; *text != '\0'; text++) {
        uint32_t mixed = (sum >> 8U ^ (unsigned char)*text) & 0xFFU;
        mixed ^= mixed >> 4U;
        sum = (sum << 8U ^ mixed << 12U ^ mixed << 5U ^ mixed) & 0xFFFFU;
    }
    return (uint16_t)sum;
}

void hm_tracer_put(hm_tracer *tracer, const char *text) {
    if (tracer->serial) {
        tracer->checksum = checksum_with(tracer->checksum, text);
    }
    hm_text_add(&tracer->text, text);
}

void hm_tracer_put_number(hm_tracer *tracer, const char *before, uint64_t number) {
    hm_digits digits;
    hm_tracer_put(tracer, before);
    hm_tracer_put(tracer, hm_decimal(&digits, number));
}

void hm_tracer_begin_line(hm_tracer *tracer) {
    hm_text_add(&tracer->text, tracer->serial ? "@hm " : "");
    tracer->checksum = 0;
}

void hm_tracer_end_line(hm_tracer *tracer) {
    if (tracer->serial) {
        char end[] = " *0000";
        for (uint32_t digit = 0; digit < 4; digit++) {
            end[5 - digit] = "0123456789abcdef"[(uint32_t)tracer->checksum >> 4 * digit & 0xFU];
        }
        hm_text_add(&tracer->text, end);
    }
    hm_text_end(&tracer->text);
}

static void put_field(hm_tracer *tracer, const hm_field *field) {
    const bool is_absent = field->json == NULL && field->number < 0;
    if (tracer->serial) {
        hm_tracer_put(tracer, is_absent ? ",null" : ",");
    } else if (!is_absent) {
        hm_tracer_put(tracer, ",\"");
        hm_tracer_put(tracer, field->key);
        hm_tracer_put(tracer, "\":");
    }
    if (field->json != NULL) {
        hm_tracer_put(tracer, field->json);
    } else if (!is_absent) {
        hm_tracer_put_number(tracer, "", (uint64_t)field->number);
    }
}

void hm_tracer_line(hm_tracer *tracer, const char *type, const hm_field *fields, size_t count) {
    if (tracer->text.output == NULL) {
        return;
    }
    hm_tracer_begin_line(tracer);
    hm_tracer_put_number(tracer, tracer->serial ? "" : "{\"seq\":", tracer->written++);
    hm_tracer_put(tracer, tracer->serial ? " [\"" : ",\"type\":\"");
    hm_tracer_put(tracer, type);
    hm_tracer_put(tracer, "\"");
    for (size_t i = 0; i < count; i++) {
        put_field(tracer, &fields[i]);
    }
    hm_tracer_put(tracer, tracer->serial ? "]" : "}");
    hm_tracer_end_line(tracer);
}
