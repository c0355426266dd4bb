/* Debug information that lies outside the program: on a server, or shared by dwz. */
#include "common.h"

SAMPLING_SUITE(debug_files);

#define BUILD_APP                                                                                  \
    "echo 'KEPT void hot_function(void) { burn(40); } int main(void) { hot_function(); }' >hot.c"  \
    " && gcc -g -O2 -I$SOURCE/tests/programs/sampling -include busy.h -finstrument-functions"      \
    " -finstrument-functions-exclude-file-list=busy.h hot.c "
#define WITH_SERVER "DEBUGINFOD_URLS=$(cat url) DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy='*' "

/* Makes `bare`, a stripped program whose debug file is on the server. */
static void start_server(const char *manner) {
    if (run("/sbin/ldconfig -p | grep -F libdebuginfod.so.1").status != 0)
        cr_skip_test("libdebuginfod is missing; ./dev oracles installs it");
    run_ok(BUILD_APP "-Wl,--build-id=0xabcdef0123456789 -o whole && strip whole -o bare &&"
                     " install -D whole served/buildid/abcdef0123456789/debuginfo");
    start("/usr/bin/python3 $SOURCE/tests/system/sampling/debuginfod.py %s 2>requests", manner);
    wait_until("test -e url");
}

Test(debug_files, debuginfod_names_zones_and_samples) {
    start_server("");
    run_ok(WITH_SERVER RECORD "--functions -- ./bare");
    assert_contains(string(row_named(ASK("query"), "hot_function"), "file"), "hot.c");
    assert_burnt(ASK("samples"), "hot_function", 40);
}

Test(debug_files, a_daemon_asks_no_server_that_only_a_program_or_a_viewer_names) {
    start_server("");
    start_daemon();
    run_ok(WITH_SERVER "LD_PRELOAD=$BUILD/client/libprofclient.so.0"
                       " ASAN_OPTIONS=verify_asan_link_order=0 ./bare");
    assert_contains(run_ok(WITH_SERVER "profctl query"), "bare+0x");
    cr_assert_str_empty(read_file("requests"));
}

Test(debug_files, another_programs_file_from_debuginfod_is_not_used) {
    start_server("");
    run_ok("cp $(which burner) served/buildid/*/debuginfo && " WITH_SERVER RECORD "-- ./bare");
    assert_contains(read_file("requests"), "abcdef0123456789");
    assert_contains(usual_stack(sql_cell("--db run.profd", "SELECT name FROM samples GROUP BY 1"
                                                           " ORDER BY count(*) DESC")),
                    "bare+0x");
}

Test(debug_files, a_server_that_never_answers_costs_only_the_names_that_it_has) {
    start_server("stall");
    run_ok("strip -g whole && " WITH_SERVER RECORD "--functions -- ./whole");
    assert_contains(read_file("requests"), "abcdef0123456789");
    row_named(ASK("query"), "hot_function");
    assert_burnt(ASK("samples"), "hot_function", 40);
}

/* Makes `app`, whose inlined function's name is in shared.debug. */
static void build_with_shared_file(const char *link) {
    if (run("dwz --version").status != 0)
        cr_skip_test("dwz is missing; ./dev oracles installs it");
    run_ok(BUILD_APP "-gdwarf-4 -o app && cp app twin && dwz -m shared.debug -M %s app twin", link);
}

Test(debug_files, inlined_functions_are_named_from_the_file_that_dwz_shares) {
    build_with_shared_file("shared.debug");
    run_ok(RECORD "-- ./app");
    assert_contains(usual_stack("hot_function"), "burn (inlined) < hot_function");
}

/* Whoever opened the pipe would wait there, and name nothing. */
Test(debug_files, a_path_that_a_program_names_for_its_shared_file_is_not_opened_blindly) {
    build_with_shared_file("$PWD/pipe");
    run_ok("mkfifo pipe && " RECORD "--functions -- ./app");
    row_named(ASK("query"), "hot_function");
    assert_burnt(ASK("samples"), "hot_function", 40);
}
