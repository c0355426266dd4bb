/* rules.h: which sites are switched off. The format is that of arena_header.rules. */
#pragma once

#include "proto/arena.h"

#include <stdbool.h>
#include <string.h>

/* Only '*' is special. fnmatch() would allocate, and misread names like operator[]. */
static inline bool rules_match(const char *pattern, size_t pattern_length, const char *text,
                               size_t length) {
    size_t p = 0, t = 0, after_star = 0, retry = 0;
    while (t < length) {
        if (p < pattern_length && pattern[p] == '*') {
            after_star = ++p;
            retry = t;
        } else if (p < pattern_length && pattern[p] == text[t]) {
            p++;
            t++;
        } else if (after_star) {
            p = after_star;
            t = ++retry;
        } else {
            return false;
        }
    }
    while (p < pattern_length && pattern[p] == '*')
        p++;
    return p == pattern_length;
}

static inline bool rules_switch_off(const char rules[ARENA_RULES_BYTES], const char *name,
                                    size_t name_length, const char *category,
                                    size_t category_length) {
    bool off = false;
    for (size_t at = 0; at + 1 < ARENA_RULES_BYTES && rules[at];) {
        const char *pattern = rules + at + 1;
        size_t length = strnlen(pattern, ARENA_RULES_BYTES - at - 1);
        if (rules_match(pattern, length, name, name_length) ||
            (category_length && rules_match(pattern, length, category, category_length)))
            off = rules[at] == '-';
        at += length + 2;
    }
    return off;
}
