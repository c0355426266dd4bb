/* sparkline.h: the shape of any number of values over time, in constant memory. A zeroed one is
 * empty. */
#pragma once

#include <stdint.h>

enum { SPARKLINE_SLOTS = 64, SPARKLINE_WIDTH = 16 };

struct sparkline {
    long double sums[SPARKLINE_SLOTS];
    int64_t counts[SPARKLINE_SLOTS];
    int64_t start;
    int shift, used; /* each slot covers 2^shift ns */
};

/* Times must not decrease, and values must be finite. */
void sparkline_add(struct sparkline *sparkline, int64_t time, long double value);
/* Each cell is the mean of its time, or repeats the cell before. The caller frees it. */
char *sparkline_draw(const struct sparkline *sparkline);
