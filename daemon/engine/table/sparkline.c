#include "table/sparkline.h"

#include <glib.h>
#include <math.h>

static const char *const heights[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

static void halve(struct sparkline *sparkline) {
    for (int slot = 0; slot < SPARKLINE_SLOTS; slot++) {
        long double sum = sparkline->sums[slot];
        int64_t count = sparkline->counts[slot];
        sparkline->sums[slot] = 0;
        sparkline->counts[slot] = 0;
        sparkline->sums[slot / 2] += sum;
        sparkline->counts[slot / 2] += count;
    }
    sparkline->shift++;
}

void sparkline_add(struct sparkline *sparkline, int64_t time, long double value) {
    if (sparkline->used == 0)
        sparkline->start = time;
    int64_t offset = MAX(time - sparkline->start, 0);
    while (offset >> sparkline->shift >= SPARKLINE_SLOTS)
        halve(sparkline);
    int slot = (int)(offset >> sparkline->shift);
    sparkline->sums[slot] += value;
    sparkline->counts[slot]++;
    sparkline->used = slot + 1;
}

char *sparkline_draw(const struct sparkline *sparkline) {
    int width = MIN(sparkline->used, SPARKLINE_WIDTH);
    long double means[SPARKLINE_WIDTH], low = 0, high = 0;
    for (int cell = 0, slot = 0; cell < width; cell++) {
        long double sum = 0;
        int64_t count = 0;
        for (; slot < (cell + 1) * sparkline->used / width; slot++) {
            sum += sparkline->sums[slot];
            count += sparkline->counts[slot];
        }
        /* Rounded to a double, so that the rounding error of a long sum does not make a constant
         * plot look uneven. */
        means[cell] = count || cell == 0 ? (double)(sum / MAX(count, 1)) : means[cell - 1];
        low = cell ? MIN(low, means[cell]) : means[cell];
        high = cell ? MAX(high, means[cell]) : means[cell];
    }
    if (high - low <= MAX(high, -low) * 1e-12L)
        high = low;
    GString *line = g_string_new(NULL);
    for (int cell = 0; cell < width; cell++)
        g_string_append(
            line, heights[high > low ? (int)((means[cell] - low) / (high - low) * 7.999L) : 0]);
    return g_string_free(line, FALSE);
}

char *sparkline_of_peaks(const double *values, size_t count, size_t width) {
    double high = DBL_MIN;
    for (size_t i = 0; i < count; i++)
        high = fmax(high, values[i]);
    width = MIN(width, count);
    GString *line = g_string_new(NULL);
    for (size_t cell = 0, i = 0; cell < width; cell++) {
        double peak = NAN;
        for (; i < (cell + 1) * count / width; i++)
            peak = fmax(peak, values[i]);
        g_string_append(line, isnan(peak) ? "·" : heights[(int)(fmax(peak, 0) / high * 7.999)]);
    }
    return g_string_free(line, FALSE);
}
