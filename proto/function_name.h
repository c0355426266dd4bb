/* function_name.h: a zone that a C++ function names is called "Physics::run", and the function
 * of its site is the whole signature. Filters and rules also find such a zone as "run". */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Where "run" begins in @name, or 0 if the name is not made from the signature @function. */
static inline size_t function_name_start(const char *name, size_t length, const char *function,
                                         size_t function_length) {
    /* Only a conversion operator has a space in its name, and its type may have colons:
     * "Path::operator std::string". */
    const char *space = memchr(name, ' ', length);
    size_t start = space ? (size_t)(space - name) : length;
    while (start >= 2 && memcmp(name + start - 2, "::", 2) != 0)
        start--;
    if (start < 2 || (length == function_length && memcmp(name, function, length) == 0))
        return 0;
    /* gcc writes a lambda's operator() as "<lambda()>". */
    bool is_call = length - start == 10 && memcmp(name + start, "operator()", 10) == 0;
    return memmem(function, function_length, name + start - 2, length - start + 2) ||
                   (is_call && memmem(function, function_length, "::<lambda", 9))
               ? start
               : 0;
}
