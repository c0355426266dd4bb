#include "building.h"

SYSTEM_SUITE(roctx);

static void assert_recorded(void) {
    assert_rows("SELECT name, depth, state FROM zones ORDER BY start_ns",
                "outer,0,closed inner,1,closed elsewhere,0,closed");
    assert_rows("SELECT name, state, tid != pid FROM spans", "request,closed,1");
    assert_rows("SELECT text, zone FROM messages WHERE severity = 'info'", "here,inner");
    assert_clean();
}

Test(roctx, the_older_library_records_ranges_and_marks) {
    record("roctx-user");
    assert_recorded();
}

Test(roctx, the_newer_library_also_pauses_and_names_threads) {
    record("roctx-sdk-user");
    assert_recorded();
    assert_rows("SELECT thread FROM zones WHERE name = 'outer'", "boss");
}

Test(roctx, levels_are_right_with_no_daemon) {
    run_ok("roctx-user && roctx-sdk-user");
}

Test(roctx, either_library_can_be_preloaded_over_another) {
    if (harness_is_sanitized())
        cr_skip_test("nothing may be preloaded ahead of AddressSanitizer");
    run_ok("echo 'void roctxMarkA(const char *text) {}' >idle.c && "
           "echo 'ROCTX_4.1 { global: *; };' >idle.map && "
           "gcc -shared -fPIC idle.c -Wl,--version-script=idle.map -o libidle.so && "
           "echo '#include <roctracer/roctx.h>\nint main(void) { roctxMark(\"taken\"); }' >main.c");
    build("gcc", COMPAT("roctx") "main.c ./libidle.so");
    static const char *const libraries[] = {"roctx64", "rocprofiler-sdk-roctx"};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        run_ok("rm -f run.profd");
        record("env LD_PRELOAD=$BUILD/client/frontends/roctx/lib%s.so ./program", libraries[i]);
        assert_rows("SELECT text FROM messages", "taken");
    }
}
