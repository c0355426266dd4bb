/* sparkline.h: the shape of any number of values over time, in constant memory. A zeroed one is
 * empty. */
#pragma once

#include <stddef.h>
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
/* Up to @width cells, each the largest of some @values, so that one spike shows. Heights count from
 * zero, and a cell that has only NANs is a dot. The caller frees it. */
char *sparkline_of_peaks(const double *values, size_t count, size_t width);
