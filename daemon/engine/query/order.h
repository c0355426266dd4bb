/* order.h: comparisons of plain numbers, for sorting them from the least. */
#pragma once

static inline int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}
