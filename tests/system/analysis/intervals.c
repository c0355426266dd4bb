/* On seeded random programs, every reader gives the intervals of interval_model.py. */
#include "harness.h"

SYSTEM_SUITE(intervals);

#define CHECK "/usr/bin/python3 -B $SOURCE/tests/system/analysis/intervals.py"

Test(intervals, questions_sql_streams_watches_and_exports_agree_in_any_range_and_thread) {
    run_ok(CHECK " filters 1 2 3");
}

Test(intervals, they_agree_after_retention_has_deleted_the_start_or_the_middle) {
    run_ok(CHECK " retention 4 5");
}

Test(intervals, they_agree_in_a_range_that_starts_from_a_tracker_snapshot_of_the_daemons) {
    run_ok(CHECK " snapshots 6");
}
