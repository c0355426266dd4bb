/* quantity.h: sizes and times as people type them ("64M", "500 MB", "1.5ms"), so that the client's
 * variables and the tools' flags agree. It ignores the locale and allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

struct quantity_unit {
    const char *name;
    uint64_t scale;
};

static inline bool quantity_parse(const char *text, size_t length,
                                  const struct quantity_unit *units, uint64_t *out) {
    const char *end = text + length;
    while (text < end && *text == ' ')
        text++;
    while (text < end && (end[-1] == ' ' || end[-1] == '\r'))
        end--;
    unsigned __int128 digits = 0, divisor = 1;
    int n_digits = 0;
    for (bool fraction = false; text < end && n_digits < 20; text++) {
        if (*text == '.' && !fraction) {
            fraction = true;
        } else if (*text >= '0' && *text <= '9') {
            digits = digits * 10 + (unsigned)(*text - '0');
            divisor *= fraction ? 10 : 1;
            n_digits++;
        } else {
            break;
        }
    }
    while (text < end && *text == ' ')
        text++;
    size_t rest = (size_t)(end - text);
    for (; n_digits > 0 && units->name; units++) {
        if (strlen(units->name) != rest || strncasecmp(units->name, text, rest) != 0)
            continue;
        unsigned __int128 value = digits * units->scale / divisor;
        *out = (uint64_t)value;
        /* A scale of 0 stands for a missing unit, which only zero may have. */
        return value <= INT64_MAX && (units->scale != 0 || digits == 0);
    }
    return false;
}

static inline bool quantity_parse_size(const char *text, size_t length, uint64_t *bytes) {
    static const struct quantity_unit units[] = {
        {"", 1},
        {"b", 1},
        {"k", 1 << 10},
        {"kb", 1 << 10},
        {"kib", 1 << 10},
        {"m", 1 << 20},
        {"mb", 1 << 20},
        {"mib", 1 << 20},
        {"g", 1 << 30},
        {"gb", 1 << 30},
        {"gib", 1 << 30},
        {"t", 1ULL << 40},
        {"tb", 1ULL << 40},
        {"tib", 1ULL << 40},
        {"bytes", 1},
        {NULL, 0},
    };
    return quantity_parse(text, length, units, bytes);
}

static inline bool quantity_parse_time(const char *text, size_t length, uint64_t *ns) {
    static const struct quantity_unit units[] = {
        {"", 0},
        {"ns", 1},
        {"us", 1000},
        {"\u00b5s", 1000},
        {"\u03bcs", 1000},
        {"ms", 1000000},
        {"s", 1000000000},
        {"m", 60000000000},
        {"min", 60000000000},
        {"h", 3600000000000},
        {"d", 86400000000000},
        {"w", 604800000000000},
        {"sec", 1000000000},
        {"second", 1000000000},
        {"seconds", 1000000000},
        {"minute", 60000000000},
        {"minutes", 60000000000},
        {"hour", 3600000000000},
        {"hours", 3600000000000},
        {"day", 86400000000000},
        {"days", 86400000000000},
        {"week", 604800000000000},
        {"weeks", 604800000000000},
        {NULL, 0},
    };
    return quantity_parse(text, length, units, ns);
}
