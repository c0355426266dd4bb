/* check.h: what these programs share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), abort()))

#define RUN_IF_NAMED(word, function)                                                               \
    if (strcmp(word, #function) == 0)                                                              \
    return function(), 0
