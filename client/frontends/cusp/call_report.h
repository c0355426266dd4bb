/* call_report.h: the text of CUSP's dump(). The caller keeps other threads out of the trees, and
 * writes one report at a time.
 *
 * Siblings go slowest first, and the last table merges functions by name over threads and paths.
 * The overhead that it states is the tree's alone, and is not subtracted. */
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

/* The trees must be settled. It reorders their siblings. */
void call_report_write(const struct call_report *report, FILE *out);
