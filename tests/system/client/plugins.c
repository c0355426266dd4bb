/* Plugins that bring the client into a program that is short of static TLS. */
#include "checks.h"

SYSTEM_SUITE(plugins);

#define PROGRAMS "$BUILD/tests/programs/client/"
#define USE_UP " --use-up './filler-*' "

/* Each takes 64 bytes of static TLS, which is less than the client's. */
static void make_fillers(const char *compiler) {
    run_ok("echo '__thread char bytes[64]; char *get(void) { return bytes; }' | "
           "%s -shared -fPIC -ftls-model=initial-exec -x c - -o filler && "
           "for i in $(seq 60); do cp filler filler-$i; done",
           compiler);
}

static void assert_recorded(int n_plugins) {
    assert_equal(count_of(ask_exact(), "zone of apple"), 300 * n_plugins);
    assert_rows("SELECT count(*), count(DISTINCT process_key) FROM threads", "3,1");
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
}

static void assert_loads_without_static_tls(const char *plugin) {
    skip_if_sanitized("brings static TLS of its own");
    make_fillers("cc");
    run_ok("zones-plugins" USE_UP PROGRAMS "%s", plugin);
    start_daemon();
    run_ok("zones-plugins" USE_UP PROGRAMS "%s", plugin);
    assert_recorded(1);
}

Test(plugins, one_with_the_shared_client_loads_and_records_when_no_static_tls_is_left) {
    assert_loads_without_static_tls("apple.so");
}

Test(plugins, so_does_one_with_the_static_client) {
    assert_loads_without_static_tls("apple-static.so");
}

Test(plugins, forty_with_static_clients_load_and_are_one_process) {
    start_daemon();
    run_ok("for i in $(seq 40); do cp " PROGRAMS "apple-static.so apple-$i; done && "
           "zones-plugins ./apple-*");
    assert_recorded(40);
}

Test(plugins, both_of_binutils_linkers_find_the_clients_tls) {
    skip_if_sanitized("cannot be linked into a plain program");
    make_fillers("cc");
    start_daemon();
    run_ok("for linker in bfd gold; do "
           "link=\"cc -fuse-ld=$linker -fPIC -DNAME=apple -I$SOURCE/include\"; "
           "$link -shared $SOURCE/tests/programs/client/plugin.c $BUILD/client/libprofclient.a "
           "-o plugin && zones-plugins ./plugin && zones-plugins" USE_UP "./plugin && "
           "$link $SOURCE/tests/programs/client/once.c $BUILD/client/libprofclient.a -o once && "
           "./once || exit; done");
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "zone of apple"), 1200);
    assert_equal(count_of(answer, "main"), 2);
}

Test(plugins, they_load_and_record_on_arm64_too) {
    skip_without_arm64();
    make_fillers(ARM64_CC);
    run_ok("cd $SOURCE/tests/programs/client && cc='" ARM64_CC
           " -D_GNU_SOURCE -I../../../include' && "
           "$cc -DPROFD_DISABLE plugins.c support.c -o $OLDPWD/host && "
           "$cc -shared -fPIC -DNAME=apple plugin.c " ARM64_CLIENT " -o $OLDPWD/plugin");
    start_daemon();
    run_ok(ARM64_RUN " ./host ./plugin && " ARM64_RUN " ./host" USE_UP "./plugin");
    assert_equal(count_of(ask_exact(), "zone of apple"), 600);
}
