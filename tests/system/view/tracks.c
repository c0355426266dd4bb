/* The viewer's tracks other than those of zones, against a drawing of their single events. */
#include "harness.h"

SYSTEM_SUITE(view_tracks);

#define CHECK "/usr/bin/python3 -B $SOURCE/tests/system/view/tracks.py "

Test(view_tracks, tiles_and_arrows_equal_the_events_with_stored_outlines_and_without) {
    run_ok(CHECK "random 1");
}

Test(view_tracks, they_outlast_the_events_that_retention_deletes) {
    run_ok(CHECK "retention 2");
}

Test(view_tracks, they_grow_while_a_program_runs_and_are_exact_at_its_end) {
    run_ok(CHECK "live");
}

Test(view_tracks, a_large_heap_is_exact_and_its_outlines_are_kept) {
    run_ok(CHECK "large_heap");
}

Test(view_tracks, an_arrow_that_spans_many_steps_is_right_or_is_said_to_be_missing) {
    run_ok(CHECK "long_arrow");
}

Test(view_tracks, a_copy_gets_stored_outlines) {
    run_ok("random-slices store.db 3 && profctl export --format profd --db store.db -o copy.db");
    cr_assert_str_eq(run_ok("sqlite3 copy.db 'SELECT count(DISTINCT series) FROM slice_outline"
                            " WHERE end_ns = (SELECT end_ns FROM process)'"),
                     "3");
}

Test(view_tracks, a_format_1_store_has_them) {
    run_ok("gunzip <$SOURCE/tests/system/retention/frozen/1/store.profd.gz >old.db && " CHECK
           "store old.db frames plot memory spans locks events fiber_runs");
}

Test(view_tracks, an_import_has_them) {
    run_ok("profctl record -o run.profd -- every-kind &&"
           " profctl export --format perfetto --db run.profd -o trace &&"
           " profctl import trace -o imported.db && " CHECK "store imported.db plot spans events");
}
