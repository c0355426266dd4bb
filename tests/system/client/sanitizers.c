/* Programs that are built with a sanitizer, and use the plain libraries. */
#include "checks.h"

SYSTEM_SUITE(sanitizers);

#define SHARED " -L$BUILD/client -Wl,-rpath,$BUILD/client -lprofclient"
#define STATIC " $BUILD/client/libprofclient.a"
#define FRONTENDS                                                                                  \
    " -DWITH_FRONTENDS -DTRACY_ENABLE -I$SOURCE/include/compat/{celeritas,cusp,roctx,spall,tracy}" \
    " -{L,Wl\\,-rpath\\,}$BUILD/client/frontends/{celeritas,cusp,roctx,spall,tracy}"               \
    " -lprofclient-{celeritas,cusp,spall,tracy} -lroctx64" SHARED

static void build(const char *compiler, const char *libraries) {
    skip_if_sanitized("cannot be mixed with another");
    run_ok("%s -O1 -g -pthread -I$SOURCE/include $SOURCE/tests/programs/client/sanitized.c %s "
           "-o program",
           compiler, libraries);
    start_daemon();
}

static struct outcome record(const char *flags, const char *arguments) {
    return run("PROFD_MEMORY=256K %s profctl record %s -- ./program %s", with_fixed_addresses(),
               flags, arguments);
}

static void assert_silent(const char *flags) {
    struct outcome outcome = record(flags, "");
    cr_assert(outcome.status == 0 && !strstr(outcome.err, "Sanitizer"), "status %d\n%s",
              outcome.status, outcome.err);
    assert_equal(count_of(ask_exact(), "deep"), 400);
}

Test(sanitizers, thread_sanitizer_finds_no_race_in_the_shared_client_or_the_front_ends) {
    build("gcc -fsanitize=thread", FRONTENDS);
    assert_silent("");
}

Test(sanitizers, nor_in_the_static_client) {
    build("clang -fsanitize=thread", STATIC);
    assert_silent("");
}

Test(sanitizers, nor_in_the_preloaded_libraries) {
    build("gcc -fsanitize=thread -finstrument-functions", SHARED);
    assert_silent("--functions --memory --locks");
    cr_assert_gt(sql_number("SELECT count(*) FROM allocations"), 0);
    cr_assert_gt(sql_number("SELECT count(*) FROM locks"), 0);
}

Test(sanitizers, the_client_hides_no_race_of_the_programs) {
    build("gcc -fsanitize=thread", SHARED);
    struct outcome outcome = record("", "racy");
    assert_equal(outcome.status, 66);
    assert_contains(outcome.err, "Location is global 'shared'");
}

Test(sanitizers, memory_sanitizer_finds_nothing_unset) {
    build("clang -fsanitize=memory", FRONTENDS);
    assert_silent("");
}
