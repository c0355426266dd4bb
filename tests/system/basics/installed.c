#include "harness.h"

SYSTEM_SUITE(installed);

Test(installed, a_program_built_elsewhere_against_an_installed_copy_is_recorded_and_ranked) {
    if (harness_is_sanitized())
        cr_skip_test("it makes a plain build of its own");
    run_ok("meson setup -Dprefix=$PWD/prefix -Dlibdir=lib -Dbuildtype=plain tree $SOURCE && meson "
           "install -C tree &&"
           " rm -r tree && cp $SOURCE/tests/programs/basics/town.c app.c");
    setenv("PATH", text("%s/prefix/bin:/usr/bin:/bin", run_ok("pwd")), 1);
    setenv("PKG_CONFIG_PATH", "prefix/lib/pkgconfig", 1);
    pid_t daemon = start_daemon();
    run_ok("cc app.c $(pkg-config --cflags --libs profclient) && profctl record -- ./a.out");
    assert_integer(row_named(ask("query --top 20"), "round"), "count", 30);
    run_ok("cc -static app.c $(pkg-config --static --cflags --libs profclient) && profctl record "
           "-- ./a.out");
    assert_integer(row_named(ask("query --top 20"), "round"), "count", 30);
    run_ok("echo 'void leaf(void) {} int main(void) { leaf(); }' > plain.c && cc "
           "-finstrument-functions plain.c &&"
           " profctl record --functions --memory --locks -- ./a.out");
    assert_integer(row_named(ask("query"), "leaf"), "count", 1);
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    cr_assert_str_eq(run_ok("sqlite3 store.db '.load prefix/lib/profd/profd' \"SELECT count(*) "
                            "FROM zones WHERE name = 'round'\""),
                     "60");
}
