#include "checks.h"

SYSTEM_SUITE(switches);

Test(switches, a_category_switched_100_times_in_mid_zone_stays_balanced) {
    start_daemon();
    run_ok("mkfifo turn reply");
    pid_t program = start("zones-script begin main repeat 50 [ "
                          "begin ai.begun-on write ai.on 3 hand-over reply turn write ai.off 3 end "
                          "begin ai.begun-off write plain 1 hand-over reply turn write ai.on 3 end "
                          "] end");
    run_ok("for i in $(seq 50); do for verb in disable enable; do "
           "read line <reply; profctl $verb ai && echo >turn || exit; done; done");
    assert_equal(finish(program, 0), 0);
    ask_exact();
    assert_rows("SELECT name, depth, state, count(*) FROM zones GROUP BY name, depth, state",
                "ai.begun-on,1,closed,50; ai.on,1,closed,150; ai.on,2,closed,150; "
                "main,0,closed,1; plain,1,closed,50");
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
}

Test(switches, an_instrumented_function_is_switched_by_name_and_its_callees_stay) {
    start_daemon();
    pid_t program = start("env PROFD_FUNCTIONS=all zones-functions switched");
    wait_for_file("on");
    assert_contains(run("profctl disable noisy --process %dx", program).err, "no running program");
    run_ok("profctl disable noisy --process %d && touch disabled", program);
    wait_for_file("off");
    run_ok("profctl enable noisy && touch enabled");
    assert_equal(finish(program, 0), 0);
    assert_rows("SELECT name, parent, state, count(*) FROM zones WHERE depth > 1 "
                "GROUP BY name, parent, state",
                "child,noisy,closed,200; child,switched,closed,100; noisy,switched,closed,200");
    assert_rows("SELECT u.name, cause, count(*) FROM untraced u JOIN zones z ON z.name = 'child'"
                " AND z.start_ns BETWEEN u.start_ns AND u.end_ns",
                "noisy,rule,100");
}

Test(switches, profd_off_starts_with_categories_and_names_off_until_they_are_enabled) {
    start_daemon();
    pid_t program = start("PROFD_OFF='ai, draw*' zones-script begin ai.plan write kept 1 end "
                          "write draw_all 5 names drawn 5 touch written await enabled "
                          "write ai.later 2 write draw_all 5");
    wait_for_file("written");
    run_ok("profctl enable ai && touch enabled");
    assert_equal(finish(program, 0), 0);
    assert_rows("SELECT name, depth, count(*) FROM zones GROUP BY name", "ai.later,0,2; kept,0,1");
    assert_rows("SELECT name, end_ns IS NULL FROM untraced WHERE name NOT GLOB 'drawn*' ORDER BY 1",
                "ai.plan,1; draw_all,1");
}
