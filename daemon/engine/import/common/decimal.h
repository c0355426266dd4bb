/* decimal.h: parses numbers. Each function returns false unless the whole text is a number. */
#pragma once

#include "trace/builder.h"

bool decimal_integer(struct text text, int64_t *out);
/* Accepts a fraction and an exponent, and rounds to the nearest ns. Parsing as a double would lose
 * the nanoseconds of a time since 1970. */
bool decimal_microseconds(struct text text, __int128 *ns);
