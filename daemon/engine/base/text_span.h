/* text_span.h: times that may be months long. */
#pragma once

#include "base/text.h"

/* "7 d", "1 h 30 min"; under a minute, as text_duration(). */
static inline struct short_text text_span(int64_t ns) {
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    int64_t seconds = ns / 1000000000;
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(units); i++) {
        long long whole = seconds / units[i].seconds,
                  part = seconds % units[i].seconds / units[i + 1].seconds;
        if (!whole)
            continue;
        struct short_text out;
        g_snprintf(out.text, sizeof(out.text), part ? "%lld %s %lld %s" : "%lld %s", whole,
                   units[i].name, part, units[i + 1].name);
        return out;
    }
    return text_duration(ns);
}
