/* wire.h: a protobuf message's fields, as importers need them. */
#pragma once

#include "base/protobuf_reader.h"
#include "trace/builder.h"

static inline struct text wire_text(struct wire_field field) {
    return (struct text){(const char *)field.bytes.at, reader_left(&field.bytes)};
}

/* Appends a repeated number, packed or not, to an array of uint64_t. */
static inline void wire_add_numbers(struct bytes *numbers, struct wire_field field,
                                    bool are_fixed) {
    if (field.type != WIRE_SIZED)
        bytes_add(numbers, &field.value, sizeof(field.value));
    for (struct reader *in = &field.bytes; in->at < in->end;) {
        uint64_t value = are_fixed ? wire_fixed(in, 8) : reader_unsigned(in);
        if (in->broken)
            return;
        bytes_add(numbers, &value, sizeof(value));
    }
}
