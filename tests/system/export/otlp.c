/* The checks are in otlp.py, since OpenTelemetry's own classes read what is exported. */
#include "harness.h"

SYSTEM_SUITE(otlp);

#define PYTHON "$SOURCE/build-oracles/opentelemetry/bin/python"

static void check(const char *name) {
    if (run("test -x " PYTHON).status != 0)
        cr_skip_test("OpenTelemetry's classes are missing; ./dev oracles installs them");
    run_ok(PYTHON " -B $SOURCE/tests/system/export/otlp.py %s", name);
}

Test(otlp, a_request_has_its_ids_its_attributes_and_its_own_zones) {
    check("traces");
}

Test(otlp, slow_requests_and_histograms_agree_with_sql) {
    check("figures");
}

Test(otlp, only_what_the_protocol_allows_is_sent_again) {
    check("retries");
}

Test(otlp, the_standard_variables_work_and_secrets_stay_private) {
    check("settings");
}

Test(otlp, a_follower_sends_each_request_once_through_an_outage) {
    start_daemon();
    check("following");
}

Test(otlp, histograms_add_up_across_windows_a_daemons_restart_and_retention) {
    check("windows");
}
