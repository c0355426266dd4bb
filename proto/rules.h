/* rules.h: which sites are switched off. The format is that of arena_header.rules. */
#pragma once

#include "proto/arena.h"
#include "proto/function_name.h"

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

static inline bool rules_switch_off_site(const char rules[ARENA_RULES_BYTES],
                                         const char *const texts[SITE_TEXTS],
                                         const uint16_t lengths[SITE_TEXTS]) {
    const char *name = texts[SITE_NAME];
    size_t start = rules[0] ? function_name_start(name, lengths[SITE_NAME], texts[SITE_FUNCTION],
                                                  lengths[SITE_FUNCTION])
                            : 0;
    bool off = false;
    for (size_t at = 0; at + 1 < ARENA_RULES_BYTES && rules[at];) {
        const char *pattern = rules + at + 1;
        size_t length = strnlen(pattern, ARENA_RULES_BYTES - at - 1);
        if (rules_match(pattern, length, name, lengths[SITE_NAME]) ||
            (start && rules_match(pattern, length, name + start, lengths[SITE_NAME] - start)) ||
            (lengths[SITE_CATEGORY] &&
             rules_match(pattern, length, texts[SITE_CATEGORY], lengths[SITE_CATEGORY])))
            off = rules[at] == '-';
        at += length + 2;
    }
    return off;
}

/* For a site that has only these two texts. */
static inline bool rules_switch_off(const char rules[ARENA_RULES_BYTES], const char *name,
                                    size_t name_length, const char *category,
                                    size_t category_length) {
    const char *const texts[SITE_TEXTS] = {name, "", [SITE_CATEGORY] = category};
    const uint16_t lengths[SITE_TEXTS] = {name_length < ARENA_NAME_BYTES ? (uint16_t)name_length
                                                                         : ARENA_NAME_BYTES,
                                          [SITE_CATEGORY] = (uint16_t)category_length};
    return rules_switch_off_site(rules, texts, lengths);
}
