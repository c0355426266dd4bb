/* call_report.h: the text of CUSP's dump(). The caller must keep other threads out of the trees,
 * and write one report at a time.
 *
 * Siblings are listed slowest first. The last table merges functions by name, over all threads and
 * paths. The overhead that the report states is that of the call tree alone, and is not subtracted
 * from the times. */
#pragma once

#include "call_tree.h"

#include <stdio.h>

struct reported_thread {
    struct reported_thread *next;
    struct call_tree tree;
    char title[48];
};

struct call_report {
    const char *command; /* may be NULL */
    int64_t run_ns;
    double overhead_ns; /* of one scope */
    struct reported_thread *threads;
};

/* Call call_tree_settle() on each tree first. This reorders the trees' siblings. */
void call_report_write(const struct call_report *report, FILE *out);
