#include "building.h"

SYSTEM_SUITE(celeritas);

#define USER " -std=c++17 " REAL_HEADERS PROGRAMS "celeritas_user.cpp "
#define SCOPES "SELECT name, depth, color, value, category FROM zones ORDER BY start_ns"
#define IN_FULL "run,0,null,0,celeritas step-1,1,1,-1,celeritas/1 step-2,1,2,-2,celeritas/2"

static void assert_switched(const char *program, const char *scopes) {
    record("env CELER_ENABLE_PROFILING=1 %s", program);
    assert_rows(SCOPES, scopes);
    assert_clean();
    run("rm run.profd && CELER_ENABLE_PROFILING= profctl record -o run.profd %s", program);
    assert_rows("SELECT count(*) FROM zones", "0");
}

static void build_with_real_header(const char *arguments) {
    need_real_header("celeritas_ScopedProfiling.hh");
    build("g++ -DREAL_HEADER" USER, arguments);
}

Test(celeritas, the_direct_back_end_records_name_colour_payload_and_category) {
    assert_switched("celeritas-user", IN_FULL);
}

Test(celeritas, its_own_header_records_directly) {
    build_with_real_header(
        COMPAT("celeritas") "$SOURCE/include/compat/celeritas/*.cc" DROPIN("profclient-celeritas"));
    assert_switched("./program", IN_FULL);
}

Test(celeritas, its_own_header_records_through_nvtx) {
    need_oracle("nvtx");
    build_with_real_header("-DWITH_NVTX" NVTX_HEADERS);
    assert_switched("./program", IN_FULL);
}

Test(celeritas, its_own_header_records_names_through_roctx) {
    build_with_real_header("-DWITH_ROCTX" COMPAT("roctx") DROPIN("roctx64"));
    assert_switched("./program", "run,0,null,null, step-1,1,null,null, step-2,1,null,null,");
}

Test(celeritas, its_own_header_needs_no_library_without_a_back_end) {
    build_with_real_header("-DWITH_NONE -DCELER_USE_DEVICE=0");
    run_ok("CELER_ENABLE_PROFILING= ./program");
}
