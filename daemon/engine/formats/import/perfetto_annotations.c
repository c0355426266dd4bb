/* Debug annotations: an event's arguments, which may nest. */
#include "formats/import/perfetto.h"

#include "formats/render.h"

#include <inttypes.h>

// clang-format off
enum { NOTE_KEY_ID = 1, NOTE_BOOLEAN = 2, NOTE_UNSIGNED = 3, NOTE_INTEGER = 4, NOTE_DOUBLE = 5, NOTE_STRING = 6,
       NOTE_POINTER = 7, NOTE_JSON = 9, NOTE_KEY = 10, NOTE_MEMBER = 11, NOTE_ITEM = 12, NOTE_STRING_ID = 17 };
// clang-format on

static void add_scalar(struct details *details, const struct sequence *sequence,
                       struct wire_field field) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = "null";
    if (field.number == NOTE_STRING || field.number == NOTE_JSON)
        return details_value(details, wire_text(field), false);
    if (field.number == NOTE_STRING_ID)
        return details_value(
            details, perfetto_interned_text(sequence, INTERNED_STRINGS, field.value), false);
    if (field.number == NOTE_BOOLEAN)
        return details_value(details, text_of(field.value ? "true" : "false"), false);
    if (field.number == NOTE_DOUBLE)
        render_real(digits, wire_double(field.value));
    else if (field.number == NOTE_INTEGER)
        snprintf(digits, sizeof(digits), "%" PRId64, (int64_t)field.value);
    else if (field.number)
        snprintf(digits, sizeof(digits), field.number == NOTE_POINTER ? "0x%" PRIx64 : "%" PRIu64,
                 field.value);
    details_value(details, text_of(digits), true);
}

static void add_value(struct perfetto *perfetto, const struct sequence *sequence,
                      struct reader message) {
    struct wire_field scalar = {0};
    uint64_t nested = 0;
    struct reader parts = message;
    for (struct wire_field field; wire_next(&parts, &field);)
        if (field.number == NOTE_MEMBER || field.number == NOTE_ITEM)
            nested = field.number;
        else if ((field.number >= NOTE_BOOLEAN && field.number <= NOTE_POINTER) ||
                 field.number == NOTE_JSON || field.number == NOTE_STRING_ID)
            scalar = field;
    if (!nested)
        return add_scalar(&perfetto->details, sequence, scalar);
    if (perfetto->details.depth == DETAILS_MAX_DEPTH)
        return intake_refuse(perfetto->intake, "has arguments nested more than %d deep",
                             DETAILS_MAX_DEPTH);
    details_open(&perfetto->details, nested == NOTE_ITEM);
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == nested)
            (nested == NOTE_ITEM ? add_value : perfetto_add_annotation)(perfetto, sequence,
                                                                        field.bytes);
    details_close(&perfetto->details);
}

void perfetto_add_annotation(struct perfetto *perfetto, const struct sequence *sequence,
                             struct reader message) {
    struct wire_field key = wire_find(message, NOTE_KEY);
    details_key(&perfetto->details,
                key.number ? wire_text(key)
                           : perfetto_interned_text(sequence, INTERNED_KEYS,
                                                    wire_find(message, NOTE_KEY_ID).value));
    add_value(perfetto, sequence, message);
}
