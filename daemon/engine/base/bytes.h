/* bytes.h: the varints that stored blobs are made of. A reader never passes its end: it yields
 * zeroes and is marked broken, so a decoder checks once, after a run of reads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    uint8_t *data;
    size_t length, capacity;
};

struct reader {
    const uint8_t *at, *end;
    bool broken;
};

/* Returns room for @more bytes past the length, which the caller then advances. */
static inline uint8_t *bytes_reserve(struct bytes *bytes, size_t more) {
    if (G_UNLIKELY(!bytes->data || bytes->capacity - bytes->length < more)) {
        bytes->capacity = MAX(MAX(bytes->length + more, 2 * bytes->capacity), 64);
        bytes->data = g_realloc(bytes->data, bytes->capacity);
    }
    return bytes->data + bytes->length;
}

static inline void bytes_clear(struct bytes *bytes) {
    g_free(bytes->data);
    *bytes = (struct bytes){0};
}

static inline void bytes_clear_cleanup(struct bytes *bytes) {
    bytes_clear(bytes);
}

static inline void bytes_add(struct bytes *bytes, const void *data, size_t length) {
    if (length)
        memcpy(bytes_reserve(bytes, length), data, length);
    bytes->length += length;
}

static inline void bytes_add_byte(struct bytes *bytes, uint8_t byte) {
    *bytes_reserve(bytes, 1) = byte;
    bytes->length++;
}

static inline void bytes_add_unsigned(struct bytes *bytes, uint64_t value) {
    uint8_t *at = bytes_reserve(bytes, 10);
    for (; value >= 128; value >>= 7)
        *at++ = (uint8_t)(value | 128);
    *at++ = (uint8_t)value;
    bytes->length = (size_t)(at - bytes->data);
}

static inline void bytes_add_signed(struct bytes *bytes, int64_t value) {
    bytes_add_unsigned(bytes, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void bytes_add_sized(struct bytes *bytes, const void *data, size_t length) {
    bytes_add_unsigned(bytes, length);
    bytes_add(bytes, data, length);
}

static inline struct reader reader_of(const void *data, size_t length) {
    const uint8_t *start = data ? data : (const void *)"";
    return (struct reader){.at = start, .end = start + length};
}

static inline size_t reader_left(const struct reader *reader) {
    return (size_t)(reader->end - reader->at);
}

static inline uint64_t reader_unsigned(struct reader *reader) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return value;
    }
    reader->broken = true;
    return 0;
}

static inline int64_t reader_signed(struct reader *reader) {
    uint64_t value = reader_unsigned(reader);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

/* A number that cannot exceed @limit in an intact blob. */
static inline uint64_t reader_at_most(struct reader *reader, uint64_t limit) {
    uint64_t value = reader_unsigned(reader);
    reader->broken |= value > limit;
    return value > limit ? 0 : value;
}

static inline struct reader reader_take(struct reader *reader, uint64_t length) {
    reader->broken |= length > reader_left(reader);
    struct reader part = reader_of(reader->at, reader->broken ? 0 : length);
    reader->at = part.end;
    return part;
}

static inline struct reader reader_sized(struct reader *reader) {
    return reader_take(reader, reader_unsigned(reader));
}
