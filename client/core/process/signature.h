/* signature.h: reads the __PRETTY_FUNCTION__ of gcc and clang, without allocating. */
#pragma once

#include <stddef.h>

/* Writes the function's namespaces, classes and enclosing functions, as in "game::Box::", and
 * returns the length; 0 if there are none, or they do not fit in @size. Template arguments and
 * unnamed scopes are left out, so that both compilers give the same text. */
size_t signature_scope(const char *signature, char *out, size_t size);
