/* json.h: streams JSON through yajl, tolerating the trailing commas and NaNs that trace writers
 * leave. yajl takes half of an import's time, so for a large file another thread handles the
 * tokens. */
#pragma once

#include "import/common/source.h"
#include "trace/builder.h"

enum { JSON_MAX_DEPTH = 256, JSON_MAX_TOKEN_BYTES = 16 << 20 };

enum json_kind {
    JSON_KEY,
    JSON_STRING,
    JSON_NUMBER,
    JSON_BOOLEAN,
    JSON_NULL,
    JSON_OBJECT,
    JSON_LIST,
    JSON_CLOSE
};

struct json_outcome {
    enum { JSON_WHOLE, JSON_UNCLOSED, JSON_BROKEN, JSON_TOO_DEEP, JSON_TOO_LONG, JSON_STOPPED } end;
    char why[128]; /* for JSON_BROKEN */
    int64_t line, trailing_commas, non_numbers;
};

/* Calls @take with each buffer of tokens, in order, until @take returns false. If the JSON is
 * broken, @source is left at the offending byte. */
struct json_outcome json_read(struct source *source, bool (*take)(void *data, struct reader buffer),
                              void *data);
/* Whether the first byte after any byte order mark and white space opens a list or an object. */
bool json_starts(struct reader head);

static inline enum json_kind json_next(struct reader *buffer, struct text *text) {
    uint32_t head;
    memcpy(&head, buffer->at, sizeof(head));
    *text = (struct text){(const char *)buffer->at + sizeof(head), head >> 3};
    buffer->at += sizeof(head) + text->length;
    return head & 7;
}
