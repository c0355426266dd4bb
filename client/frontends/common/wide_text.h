/* wide_text.h: UTF-16 and UTF-32 to UTF-8, whatever the program's locale. */
#pragma once

#include <stddef.h>

/* One character more than the longest name, so that the client sees when it has to cut. */
struct narrowed {
    char text[4096 + 4 + 1];
};

/* Returns @out's text, or NULL if @wide is NULL. An invalid character becomes U+FFFD. */
const char *wide_text_narrow(struct narrowed *out, const wchar_t *wide);
/* The same for units of 2 or 4 bytes, aligned or not, up to a zero or to @count of them. */
const char *wide_text_narrow_units(struct narrowed *out, const void *units, size_t unit_bytes,
                                   size_t count);
