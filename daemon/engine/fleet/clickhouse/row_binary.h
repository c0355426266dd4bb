/* row_binary.h: ClickHouse's RowBinary. Columns follow one another with no header: integers are
 * little-endian at their full width; a string or an array starts with a varint of its length. */
#pragma once

#include "base/bytes.h"

#define NS_IN_A_SECOND INT64_C(1000000000)

static inline void row_add_integer(struct bytes *row, int64_t value, size_t width) {
    uint64_t little = GUINT64_TO_LE((uint64_t)value);
    memcpy(bytes_reserve(row, sizeof(little)), &little, sizeof(little));
    row->length += width;
}

static inline void row_add_string(struct bytes *row, const char *text) {
    bytes_add_sized(row, text, strlen(text));
}

/* As a DateTime holds it. */
static inline int64_t row_seconds(int64_t unix_ns) {
    return CLAMP(unix_ns / NS_IN_A_SECOND, 0, UINT32_MAX);
}

/* Only a @width of 8 keeps a sign. */
static inline int64_t row_integer(struct reader *row, size_t width) {
    struct reader bytes = reader_take(row, width);
    uint64_t little = 0;
    memcpy(&little, bytes.at, reader_left(&bytes));
    return (int64_t)GUINT64_FROM_LE(little);
}

static inline const char *row_string(struct reader *row, GStringChunk *texts) {
    struct reader bytes = reader_sized(row);
    g_autofree char *text = g_strndup((const char *)bytes.at, reader_left(&bytes));
    return g_string_chunk_insert_const(texts, text);
}

static inline bool row_follows(const struct reader *rows) {
    return reader_left(rows) > 0 && !rows->broken;
}
