#include "queries.h"

SYSTEM_SUITE(classes);

Test(classes, a_scoped_zone_keeps_its_details_and_ends_once_when_moved) {
    record("-- class-user scopes");
    assert_rows("SELECT name, depth, state, text, value, color FROM zones ORDER BY start_ns",
                "outer,0,closed,string,7,66051 early,1,closed,view,null,null");
    assert_contains(rows("SELECT stack FROM zones WHERE name = 'outer'"), "scopes");
    assert_clean();
}

Test(classes, a_scoped_pause_is_taken_out_of_the_enclosing_zone) {
    record("-- class-user scopes");
    assert_rows("SELECT step FROM pauses ORDER BY time_ns", "pause resume");
    assert_rows("SELECT paused_ns FROM zones WHERE name = 'outer'",
                rows("SELECT max(time_ns) - min(time_ns) FROM pauses"));
    assert_rows("SELECT name FROM zones WHERE paused_ns >= 19900000", "outer");
}

Test(classes, a_scoped_span_ends_on_the_thread_that_it_was_moved_to) {
    record("-- class-user scopes");
    assert_rows("SELECT name, state, thread FROM spans", "job,closed,taker");
    assert_rows("SELECT text, value, attributes FROM spans",
                "text,3,{\"bool\":true,\"string\":\"string\",\"view\":\"view\",\"empty\":\"\"}");
    assert_clean();
}

Test(classes, a_lockable_records_tries_timeouts_and_waits_under_its_name_and_line) {
    record("-- class-user contended");
    assert_rows(
        LOCK_STEPS "ORDER BY time_ns",
        "acquired failed waiting failed waiting* failed* waiting* released acquired* released*");
    const char *line =
        run_ok("grep -n '\"table\"' $SOURCE/tests/programs/api/class_user.cpp | cut -d: -f1");
    assert_rows("SELECT DISTINCT name, line FROM locks WHERE file GLOB '*class_user.cpp'",
                text("table,%s", line));
}

Test(classes, holds_never_overlap_under_condition_variable_any) {
    record("-- class-user turns");
    assert_rows("SELECT count(*) >= 1000 FROM locks WHERE step = 'acquired'", "1");
    assert_rows(LOCK_OVERLAPS, "0");
    assert_clean();
}

Test(classes, a_lock_that_throws_ends_its_wait) {
    cr_assert_str_eq(record("-- class-user throws"), "refused");
    assert_rows(LOCK_STEPS "ORDER BY time_ns", "waiting failed");
}
