/* symbol_name.h: from a linker's symbol to the name of the function in its source. A long symbol
 * takes much stack, so only the ELF worker uses this. */
#pragma once

#include <stdbool.h>

/* Most symbols show their language. Ada's look like C's, and Go's like a compiler's clones. */
enum symbol_language { LANGUAGE_EVIDENT, LANGUAGE_ADA, LANGUAGE_GO };

/* Demangles, and drops the version and the suffixes of clones. The caller frees the result. */
char *symbol_name_new(const char *symbol, enum symbol_language language);
bool symbol_is_mangled(const char *symbol);
/* Takes over @name. If it has more than ELF_MAX_TEXT_BYTES, a hash replaces its middle, so that
 * different names stay different. */
char *symbol_name_shorten(char *name);
