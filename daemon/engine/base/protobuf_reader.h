/* protobuf_reader.h: reading the fields of a protobuf message. */
#pragma once

#include "base/protobuf.h"

enum { WIRE_FIXED32 = 5 };

struct wire_field {
    uint64_t number;
    unsigned type;
    uint64_t value;      /* 0 for WIRE_SIZED */
    struct reader bytes; /* only for WIRE_SIZED */
};

static inline uint64_t wire_fixed(struct reader *in, size_t bytes) {
    uint64_t value = 0;
    struct reader part = reader_take(in, bytes);
    if (!in->broken)
        memcpy(&value, part.at, bytes);
    return GUINT64_FROM_LE(value);
}

static inline double wire_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* Returns false at the message's end, and at damage, which marks @in as broken. */
static inline bool wire_next(struct reader *in, struct wire_field *field) {
    if (in->at == in->end || in->broken)
        return false;
    uint64_t tag = reader_unsigned(in);
    *field = (struct wire_field){tag >> 3, tag & 7, 0, reader_of(NULL, 0)};
    if (field->type == WIRE_VARINT)
        field->value = reader_unsigned(in);
    else if (field->type == WIRE_SIZED)
        field->bytes = reader_sized(in);
    else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
        field->value = wire_fixed(in, field->type == WIRE_FIXED64 ? 8 : 4);
    else
        in->broken = true;
    in->broken |= field->number == 0;
    return !in->broken;
}

/* The last field with that number. If there is none, the result's number is 0. */
static inline struct wire_field wire_find(struct reader message, uint64_t number) {
    struct wire_field found = {.bytes = reader_of(NULL, 0)};
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}
