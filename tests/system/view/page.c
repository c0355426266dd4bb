/* The viewer's page, in Chromium. The scripts beside this file do the looking. */
#include "../export/readers.h"

SYSTEM_SUITE(view_page);

static void visit(const char *script) {
    need_chromium();
    run_ok("/usr/bin/python3 -B $SOURCE/tests/system/view/%s", script);
}

Test(view_page, the_timeline_draws_zones_where_they_were_and_moves_by_keys_and_mouse) {
    visit("timeline.py");
}

Test(view_page, each_kind_of_track_shows_what_sql_says) {
    visit("track_kinds.py");
}

Test(view_page, it_follows_a_program_through_a_restart_and_says_what_to_do_without_one) {
    visit("live.py");
}

Test(view_page, the_panels_show_what_profctl_prints_and_their_rows_lead_to_the_timeline) {
    visit("panels.py");
}

Test(view_page, attributes_are_searched_for_shown_alone_and_grouped_by) {
    visit("attributes.py");
}
