/* decimal.h: numbers as text. Both return false unless all of the text is one. */
#pragma once

#include "trace/builder.h"

bool decimal_integer(struct text text, int64_t *out);
/* With any fraction and exponent, to the nearest ns. A double would lose the nanoseconds of a time
 * since 1970. */
bool decimal_microseconds(struct text text, __int128 *ns);
