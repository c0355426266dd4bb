/* The server of `profctl view`. The scripts beside this file do the asking. */
#include "../export/users.h"

SYSTEM_SUITE(view_server);

#define SCRIPT "/usr/bin/python3 -B $SOURCE/tests/system/view/"

/* Returns its port. Its address is in the file `address`. */
static const char *start_viewer(void) {
    run_ok("profctl record -o run.profd -- every-kind");
    start("profctl view --db run.profd --no-open >address");
    wait_until("grep -q token address");
    return run_ok("sed -E 's,.*:([0-9]+)/.*,\\1,' address");
}

Test(view_server, only_a_local_request_with_the_token_is_answered_and_bad_ones_fail_quickly) {
    run_ok(SCRIPT "guards.py");
}

Test(view_server, its_answers_equal_profctls) {
    run_ok(SCRIPT "answers.py");
}

Test(view_server, it_follows_a_daemon_through_a_restart_and_a_recording_to_its_end) {
    run_ok(SCRIPT "following.py");
}

Test(view_server, an_upgraded_store_gets_its_outlines_and_one_of_format_1_stays_as_it_is) {
    run_ok(SCRIPT "outlines.py");
}

Test(view_server, another_user_is_answered_only_with_the_token) {
    need_another_user();
    const char *port = start_viewer();
    const char *status = AS_STRANGER "curl -s --noproxy '*' -o /dev/null -w '%{http_code}'";
    cr_assert_str_eq(run_ok("%s http://127.0.0.1:%s/api/timeline", status, port), "403");
    /* As with a forwarder that runs under an account of its own. */
    cr_assert_str_eq(run_ok("%s \"$(cat address)\"", status), "200");
}

Test(view_server, another_users_connections_take_none_of_the_owners_places) {
    need_another_user();
    const char *port = start_viewer();
    /* The owner's connection is the oldest, and idle: the first that would give way. */
    assert_contains(run_ok("exec 3<>/dev/tcp/127.0.0.1/%s && " AS_STRANGER "bash -c '"
                           "for i in {1..200}; do exec {fd}<>/dev/tcp/127.0.0.1/%s; done;"
                           " printf \"GET / HTTP/1.0\\r\\n\\r\\n\" >&$fd; cat <&$fd' && "
                           "printf 'GET /%%s HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n'"
                           " \"$(grep -o '?.*' address)\" >&3 && cat <&3",
                           port, port),
                    " 200 OK");
}

Test(view_server, firefox_draws_the_timeline_directly_and_through_a_forwarded_port) {
    if (run("command -v firefox-esr").status != 0)
        cr_skip_test("firefox-esr is missing; ./dev oracles installs it");
    run_ok(SCRIPT "firefox.py");
}
