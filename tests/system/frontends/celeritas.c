#include "building.h"

SYSTEM_SUITE(celeritas);

#define SCOPES "SELECT name, depth, color, value, category FROM zones ORDER BY start_ns"
#define IN_FULL "run,0,null,0,celeritas step-1,1,1,-1,celeritas/1 step-2,1,2,-2,celeritas/2"

static void assert_switched(const char *program, const char *scopes) {
    record("env CELER_ENABLE_PROFILING=1 %s", program);
    assert_rows(SCOPES, scopes);
    assert_clean();
    run("rm run.profd && CELER_ENABLE_PROFILING= profctl record -o run.profd %s", program);
    assert_rows("SELECT count(*) FROM zones", "0");
}

static void assert_back_end(const char *arguments, const char *scopes) {
    FOR_EACH_HEADERS(headers) {
        build("g++ -std=c++17", text("%s " PROGRAMS "celeritas_user.cpp %s", headers, arguments));
        assert_switched("./program", scopes);
    }
}

Test(celeritas, the_direct_back_end_records_name_colour_payload_and_category) {
    assert_switched("celeritas-user", IN_FULL);
}

Test(celeritas, its_header_records_directly) {
    assert_back_end(COMPAT("celeritas") "$SOURCE/include/compat/celeritas/*.cc" FRONTEND(
                        "celeritas", "profclient-celeritas"),
                    IN_FULL);
}

Test(celeritas, its_header_records_through_nvtx) {
    need_oracle("nvtx");
    assert_back_end("-DWITH_NVTX" NVTX_HEADERS, IN_FULL);
}

Test(celeritas, its_header_records_names_through_roctx) {
    assert_back_end("-DWITH_ROCTX" COMPAT("roctx") FRONTEND("roctx", "roctx64"),
                    "run,0,null,null, step-1,1,null,null, step-2,1,null,null,");
}
