/* Debug annotations: an event's arguments, which may nest. */
#include "import/perfetto/parser.h"

#include "table/render.h"

#include <inttypes.h>

// clang-format off
enum { ANNOTATION_KEY_ID = 1, ANNOTATION_BOOLEAN = 2, ANNOTATION_UNSIGNED = 3, ANNOTATION_INTEGER = 4, ANNOTATION_DOUBLE = 5, ANNOTATION_STRING = 6,
       ANNOTATION_POINTER = 7, ANNOTATION_JSON = 9, ANNOTATION_KEY = 10, ANNOTATION_MEMBER = 11, ANNOTATION_ITEM = 12, ANNOTATION_STRING_ID = 17 };
// clang-format on

static void add_scalar(struct args *args, const struct sequence *sequence,
                       struct wire_field field) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = "null";
    if (field.number == ANNOTATION_STRING || field.number == ANNOTATION_JSON)
        return args_value(args, wire_text(field), ARG_TEXT);
    if (field.number == ANNOTATION_STRING_ID)
        return args_value(args, perfetto_interned_text(sequence, INTERNED_STRINGS, field.value),
                          ARG_TEXT);
    if (field.number == ANNOTATION_BOOLEAN)
        return args_value(args, text_of(field.value ? "true" : "false"), ARG_BOOLEAN);
    if (field.number == ANNOTATION_DOUBLE)
        render_real(digits, wire_double(field.value));
    else if (field.number == ANNOTATION_INTEGER)
        snprintf(digits, sizeof(digits), "%" PRId64, (int64_t)field.value);
    else if (field.number)
        snprintf(digits, sizeof(digits),
                 field.number == ANNOTATION_POINTER ? "0x%" PRIx64 : "%" PRIu64, field.value);
    args_value(args, text_of(digits),
               field.number == ANNOTATION_DOUBLE                    ? ARG_REAL
               : field.number && field.number != ANNOTATION_POINTER ? ARG_INTEGER
                                                                    : ARG_TEXT);
}

static void add_value(struct perfetto_parser *perfetto, const struct sequence *sequence,
                      struct reader message) {
    struct wire_field scalar = {0};
    uint64_t nested = 0;
    struct reader parts = message;
    for (struct wire_field field; wire_next(&parts, &field);)
        if (field.number == ANNOTATION_MEMBER || field.number == ANNOTATION_ITEM)
            nested = field.number;
        else if ((field.number >= ANNOTATION_BOOLEAN && field.number <= ANNOTATION_POINTER) ||
                 field.number == ANNOTATION_JSON || field.number == ANNOTATION_STRING_ID)
            scalar = field;
    if (!nested)
        return add_scalar(&perfetto->args, sequence, scalar);
    if (perfetto->args.depth == ARGS_MAX_DEPTH)
        return import_state_refuse(perfetto->state, "has arguments nested more than %d deep",
                                   ARGS_MAX_DEPTH);
    args_open(&perfetto->args, nested == ANNOTATION_ITEM);
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == nested)
            (nested == ANNOTATION_ITEM ? add_value : perfetto_add_annotation)(perfetto, sequence,
                                                                              field.bytes);
    args_close(&perfetto->args);
}

void perfetto_add_annotation(struct perfetto_parser *perfetto, const struct sequence *sequence,
                             struct reader message) {
    struct wire_field key = wire_find(message, ANNOTATION_KEY);
    args_key(&perfetto->args,
             key.number ? wire_text(key)
                        : perfetto_interned_text(sequence, INTERNED_KEYS,
                                                 wire_find(message, ANNOTATION_KEY_ID).value));
    add_value(perfetto, sequence, message);
}
