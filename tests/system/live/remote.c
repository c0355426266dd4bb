/* The daemon is given a store that only it can see, and reached through a folder that has nothing
 * but its viewers' socket. That is what `ssh -L` makes of a daemon on another machine. */
#include "common.h"

SYSTEM_SUITE(remote);

#define FAR "PROFD_DIR=$PWD/far "

static void start_far_daemon(void) {
    if (run("mkdir hidden far && unshare -rm mount -t tmpfs none hidden").status != 0)
        cr_skip_test("this system allows no mount namespace");
    start("unshare -rm sh -c 'mount -t tmpfs none hidden && exec profd --db $PWD/hidden/store.db'"
          " 2>daemon.log");
    wait_until("grep -q listening daemon.log");
    run_ok("ln -s $PROFD_DIR/view.sock far/view.sock && every-kind");
}

Test(remote, questions_top_and_tail_need_only_the_socket) {
    start_far_daemon();
    assert_contains(run_ok(FAR "profctl query"), "step");
    assert_contains(run_ok(FAR "profctl top --pane plots"), "heat");
    assert_contains(run_ok(FAR "profctl tail --run 1 --since 0"), "3 left");
}

Test(remote, what_needs_the_file_or_the_machine_says_so) {
    start_far_daemon();
    run_ok("profctl record -o hidden/store.db -- odd-names namesake");
    struct outcome outcome = run(FAR "profctl export --format folded");
    cr_assert(outcome.status == 2 && !outcome.out[0], "%s", outcome.out);
    assert_contains(outcome.err, "on another machine");
    outcome = run(FAR "profctl record -- touch ran");
    cr_assert_eq(outcome.status, 125);
    assert_contains(outcome.err, "only a viewers' socket");
    run_ok("test ! -e ran");
}
