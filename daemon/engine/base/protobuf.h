/* protobuf.h: appending protobuf fields. Perfetto and pprof need only these few, in one pass. */
#pragma once

#include "base/bytes.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_SIZED = 2 };

/* For hot paths that have reserved room: writes at @at, and returns the end. */
static inline uint8_t *protobuf_put_number(uint8_t *at, unsigned field, uint64_t value) {
    unsigned tag = field << 3 | WIRE_VARINT;
    if (tag >= 128)
        *at++ = (uint8_t)(tag | 128);
    *at++ = (uint8_t)(tag >= 128 ? tag >> 7 : tag);
    for (; value >= 128; value >>= 7)
        *at++ = (uint8_t)(value | 128);
    *at++ = (uint8_t)value;
    return at;
}

static inline void protobuf_number(struct bytes *out, unsigned field, uint64_t value) {
    bytes_add_unsigned(out, field << 3 | WIRE_VARINT);
    bytes_add_unsigned(out, value);
}

static inline void protobuf_fixed64(struct bytes *out, unsigned field, uint64_t bits) {
    bytes_add_unsigned(out, field << 3 | WIRE_FIXED64);
    bytes_add(out, &(uint64_t){GUINT64_TO_LE(bits)}, sizeof(bits));
}

static inline void protobuf_bytes(struct bytes *out, unsigned field, const void *data,
                                  size_t length) {
    bytes_add_unsigned(out, field << 3 | WIRE_SIZED);
    bytes_add_sized(out, data, length);
}

static inline void protobuf_text(struct bytes *out, unsigned field, const char *text) {
    protobuf_bytes(out, field, text, strlen(text));
}

/* Starts a nested message, leaving one byte for its length. Returns what protobuf_close() takes. */
static inline size_t protobuf_open(struct bytes *out, unsigned field) {
    bytes_add_unsigned(out, field << 3 | WIRE_SIZED);
    bytes_add_byte(out, 0);
    return out->length;
}

static inline void protobuf_close(struct bytes *out, size_t start) {
    size_t length = out->length - start, extra = 0;
    for (size_t rest = length >> 7; rest; rest >>= 7)
        extra++;
    if (G_UNLIKELY(extra)) {
        bytes_reserve(out, extra);
        memmove(out->data + start + extra, out->data + start, length);
        out->length += extra;
    }
    uint8_t *at = out->data + start - 1;
    for (; length >= 128; length >>= 7)
        *at++ = (uint8_t)(length | 128);
    *at = (uint8_t)length;
}
