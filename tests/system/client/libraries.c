#include "checks.h"

/* These tests count every call, and a slow build would pass the budget. */
#define EVERY_CALL "export PROFD_FUNCTIONS=all; "
#define PLUGINS EVERY_CALL "cd $BUILD/tests/programs/client && "

SYSTEM_SUITE(libraries);

Test(libraries, a_plugin_at_an_unloaded_ones_address_has_its_own_names) {
    start_daemon();
    const char *out =
        run_ok(PLUGINS "zones-host ./apple.so ./lemon.so ./apple.so ./lemon.so ./apple.so");
    assert_rows("SELECT name, count(*), parent FROM zones WHERE depth > 1 GROUP BY name, parent",
                "apple,3000,zone of apple; lemon,2000,zone of lemon; "
                "zone of apple,3000,plugin_run; zone of lemon,2000,plugin_run");
    cr_assert_gt(reported(out, "same_address"), 0, "no plugin landed where the last one was");
}

Test(libraries, a_library_loaded_with_the_program_keeps_its_names_beside_a_plugin) {
    skip_if_sanitized("must be the first library loaded");
    start_daemon();
    run_ok(PLUGINS "LD_PRELOAD=./apple.so zones-host ./apple.so ./lemon.so ./apple.so");
    assert_rows("SELECT name, count(*) FROM zones WHERE depth = 3 GROUP BY name",
                "apple,2000; lemon,1000");
}

Test(libraries, a_plugin_whose_file_was_replaced_keeps_its_exported_names_and_every_zone) {
    start_daemon();
    run_ok("cp $BUILD/tests/programs/client/apple.so . && echo text >other");
    run_ok(EVERY_CALL "zones-host --replace-with other ./apple.so");
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "zone of apple"), 1000);
    assert_equal(count_of(answer, "plugin_run"), 1000);
    assert_equal(sql_number("SELECT count(*) FROM zones WHERE parent = 'zone of apple'"), 1000);
}

static void assert_one_process(const char *host, const char *expected) {
    start_daemon();
    run_ok(PLUGINS "%s ./apple-static.so ./lemon-static.so ./apple-static.so", host);
    ask_exact();
    assert_rows("SELECT name, count(*), max(depth) FROM zones GROUP BY name", expected);
    assert_rows("SELECT count(*), count(DISTINCT process_key) FROM threads", "1,1");
}

Test(libraries, a_program_and_two_plugins_with_static_clients_are_one_process) {
    assert_one_process("zones-host-static", "host,1,0; zone of apple,2000,1; zone of lemon,1000,1");
}

Test(libraries, static_clients_follow_a_shared_one) {
    assert_one_process("zones-host", "host,1,0; zone of apple,2000,1; zone of lemon,1000,1");
}

Test(libraries, a_plugin_that_leads_the_other_clients_outlives_its_dlclose) {
    assert_one_process("zones-host-plain", "zone of apple,2000,0; zone of lemon,1000,0");
}

static void assert_edges_arrive(const char *program) {
    start_daemon();
    /* Room for 48 rings: the threads that write late in their exit must give theirs back. */
    const char *out = run_ok("PROFD_MEMORY=1M profctl record -- %s", program);
    yajl_val answer = ask_exact();
    static const char *const once[] = {"preinit", "constructor", "atexit", "destructor"};
    for (size_t i = 0; i < G_N_ELEMENTS(once); i++)
        assert_integer(row_named(answer, once[i]), "count", 1);
    assert_equal(count_of(answer, "thread destructor"), reported(out, "thread destructor"));
    assert_rows("SELECT run, name FROM processes", text("1,%s", program));
}

Test(libraries, zones_from_constructors_destructors_and_atexit_all_arrive) {
    assert_edges_arrive("zones-edges");
}

Test(libraries, they_arrive_through_the_static_client_too) {
    assert_edges_arrive("zones-edges-static");
}

Test(libraries, zones_from_malloc_arrive_and_the_client_never_calls_it) {
    skip_if_sanitized("replaces malloc itself");
    start_daemon();
    const char *out = run_ok("zones-hooks");
    cr_assert_geq(reported(out, "malloc"), 40000);
    assert_equal(count_of(ask_exact(), "malloc"), reported(out, "malloc"));
}

Test(libraries, a_zone_in_a_function_that_the_client_calls_is_counted_and_does_not_recurse) {
    run_ok("zones-backwards with-zone");
    start_daemon();
    run_ok("PROFD_CLOCK=monotonic zones-backwards with-zone");
    yajl_val answer = ask("query");
    assert_equal(count_of(answer, "step"), 100);
    cr_assert_gt(integer(answer, "lost"), 0);
}

Test(libraries, the_client_starts_no_thread_and_holds_one_descriptor) {
    start_daemon();
    const char *out = run_ok("zones-script usage before write work 100000 usage after");
    assert_equal(count_of(ask_exact(), "work"), 100000);
    assert_equal(reported(out, "after.threads"), 1);
    assert_equal(GROWTH(out, "descriptors", "before", "after"), 1);
}

Test(libraries, the_shared_library_needs_libc_alone) {
    skip_if_sanitized("adds its run-time library");
    /* On arm64 the stack protector's guard is the loader's. */
    cr_assert_str_eq(run_ok("readelf -d $BUILD/client/libprofclient.so | "
                            "sed -n 's/.*(NEEDED).*\\[\\(.*\\)\\]/\\1/p' | grep -v ^ld-linux"),
                     "libc.so.6");
}

/* A module is a .c file with its header. tsort fails if the pairs that it is given have a cycle. */
Test(libraries, the_modules_of_the_client_include_each_other_in_no_cycle) {
    assert_contains(run_ok("cd $SOURCE && grep -r '^#include \"client/' client |"
                           " sed 's/\\.[ch]:#include \"/ /; s/\\.h\"$//' | tsort"),
                    "/zone_stack\n");
}

Test(libraries, signal_dispositions_and_the_mask_are_untouched) {
    start_daemon();
    const char *out = run_ok("zones-signals dispositions");
    assert_equal(count_of(ask_exact(), "loop"), 100000);
    if (!harness_is_sanitized())
        assert_equal(reported(out, "caught"), 0);
}

static void assert_handlers_are_stored_or_counted(const char *scenario) {
    start_daemon();
    const char *out = run_ok("profctl record -- zones-signals %s", scenario);
    yajl_val answer = ask("query");
    assert_equal(count_of(answer, "loop"), reported(out, "loop"));
    assert_equal(count_of(answer, "handler") + integer(answer, "lost"), reported(out, "handler"));
    cr_assert(count_of(answer, "handler") > 0 && integer(answer, "lost") > 0);
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
    assert_rows("SELECT state FROM processes", "exited");
}

Test(libraries, a_zone_in_a_signal_handler_is_stored_or_counted_and_harms_no_other) {
    assert_handlers_are_stored_or_counted("zones");
}

Test(libraries, so_is_one_on_an_alternate_signal_stack) {
    assert_handlers_are_stored_or_counted("zones-on-alternate-stack");
}

Test(libraries, recording_goes_on_after_a_handler_jumps_out_of_the_client) {
    start_daemon();
    int64_t rounds = reported(run_ok("profctl record -- zones-signals jumps"), "rounds");
    assert_rows("SELECT state FROM processes", "exited");
    yajl_val answer = ask("query");
    assert_equal(sql_number("SELECT count(*) FROM threads"), 1);
    assert_equal(count_of(answer, "caught"), 3 * rounds);
    assert_rows("SELECT count(*), max(depth), state FROM zones WHERE name = 'later' GROUP BY state",
                text("%lld,0,closed", (long long)rounds));
}

Test(libraries, it_goes_on_even_if_no_later_event_comes_from_an_outer_frame) {
    start_daemon();
    run_ok("profctl record -- zones-signals jumps-within-one-frame");
    assert_equal(count_of(ask("query"), "last"), 100);
}

Test(libraries, a_fully_static_program_links_without_a_warning_and_records) {
    skip_if_sanitized("cannot be linked statically");
    start_daemon();
    run_ok("cc -static -Wl,--fatal-warnings -I$SOURCE/include $SOURCE/tests/programs/client/once.c"
           " $BUILD/client/libprofclient.a -o once && ./once");
    cr_assert_eq(row_count(ask_exact()), 1);
}
