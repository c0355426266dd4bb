/* queries.h: what these tests ask of the file run.profd. */
#pragma once

#include "harness.h"

/* Records a command there, and returns what it printed. */
#define record(...) run_ok("profctl record -o run.profd %s", text(__VA_ARGS__))

/* The rows of a query, with spaces between them and commas between their cells. */
const char *rows(const char *format, ...) PRINTF_LIKE(1);
/* Requires that nothing was lost, and no call was counted as a mistake. */
void assert_clean(void);

#define assert_rows(query, expected)                                                               \
    do {                                                                                           \
        const char *found = rows("%s", query);                                                     \
        cr_assert(strcmp(found, expected) == 0, "%s\ngave:   %s\nwanted: %s", query, found,        \
                  expected);                                                                       \
    } while (0)

/* Lock events in time order, a shared one marked with an asterisk. */
#define LOCK_STEPS "SELECT step || iif(shared, '*', '') FROM locks "
/* Acquisitions of a held lock, and releases by a thread that is not the holder. */
#define LOCK_OVERLAPS                                                                              \
    "SELECT count(*) FROM (SELECT step, tid, lag(step) OVER w AS last, lag(tid) OVER w AS holder"  \
    " FROM locks WHERE step IN ('acquired', 'released')"                                           \
    " WINDOW w AS (PARTITION BY address ORDER BY time_ns))"                                        \
    " WHERE step = last OR (step = 'released' AND tid != holder)"
