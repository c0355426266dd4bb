/* range_index.h: a sorted array of address ranges. libdw's own look-ups scan every symbol each
 * time, and miss lines in files without .debug_aranges, which is how clang writes them. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    const void *what;
};

static inline GArray *range_index_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

static inline int range_compare(gconstpointer left, gconstpointer right) {
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static inline void range_index_sort(GArray *ranges) {
    g_array_sort(ranges, range_compare);
}

/* Takes the ranges with the last start at or before @address, and returns the longest of them if it
 * contains @address. */
static inline const struct range *range_index_find(const GArray *ranges, uint64_t address) {
    guint low = 0, high = ranges->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(ranges, struct range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct range *range = low ? &g_array_index(ranges, struct range, low - 1) : NULL;
    return range && address < range->end ? range : NULL;
}
