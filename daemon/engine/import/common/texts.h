/* texts.h: making and comparing a struct text, which borrows its bytes. */
#pragma once

#include "base/bytes.h"
#include "trace/builder.h"

static inline bool text_is(struct text text, const char *word) {
    return text.length == strlen(word) && (!text.length || !memcmp(text.bytes, word, text.length));
}

static inline struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

static inline struct text text_of_bytes(const struct bytes *bytes) {
    return (struct text){(const char *)bytes->data, bytes->length};
}
