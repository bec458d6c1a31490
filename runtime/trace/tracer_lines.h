/* The lines of a trace, for a file or for a serial log. */
#ifndef HEMIOLA_TRACE_TRACER_LINES_H
#define HEMIOLA_TRACE_TRACER_LINES_H

#include "text.h"

typedef struct hm_tracer {
    const struct hm_program *program;
    hm_text text;
    uint64_t written;
    bool serial;
    uint16_t checksum;
} hm_tracer;

/** A key with its `json` or, if that is NULL, its `number`. A negative number stands for none. */
typedef struct hm_field {
    const char *key;
    int64_t number;
    const char *json;
} hm_field;

/** A line that is not an event, piece by piece. These need an output. */
void hm_tracer_begin_line(hm_tracer *tracer);
void hm_tracer_put(hm_tracer *tracer, const char *text);
void hm_tracer_put_number(hm_tracer *tracer, const char *before, uint64_t number);
void hm_tracer_end_line(hm_tracer *tracer);

/** Writes one event. The serial form has no keys, so the fields' order is part of the format. */
void hm_tracer_line(hm_tracer *tracer, const char *type, const hm_field *fields, size_t count);

#define HM_TRACE(tracer, type, ...)                                                                \
    hm_tracer_line(tracer, type, (const hm_field[]){__VA_ARGS__},                                  \
                   sizeof((const hm_field[]){__VA_ARGS__}) / sizeof(hm_field))

#define HM_NUMBER(key, number)                                                                     \
    { key, (int64_t)(number), NULL }
#define HM_JSON(key, json)                                                                         \
    { key, 0, json }

#endif
