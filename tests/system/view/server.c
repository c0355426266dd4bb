/* The server of `profctl view`, without a browser. The scripts beside this file do the asking. */
#include "../export/users.h"

SYSTEM_SUITE(view_server);

#define SCRIPT "/usr/bin/python3 -B $SOURCE/tests/system/view/"

Test(view_server, only_a_local_request_with_the_token_is_answered_and_bad_ones_fail_quickly) {
    run_ok(SCRIPT "guards.py");
}

Test(view_server, its_answers_equal_profctls) {
    run_ok(SCRIPT "answers.py");
}
