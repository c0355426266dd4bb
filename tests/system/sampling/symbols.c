#include "common.h"

#include <unistd.h>

SAMPLING_SUITE(symbols);

Test(symbols, libraries_that_follow_each_other_at_one_address_keep_their_names) {
    run_ok(RECORD "-- burner " PLUGINS "first.so " PLUGINS "second.so");
    yajl_val answer = ASK("samples");
    assert_burnt(answer, "first_plugin", 40);
    assert_burnt(answer, "second_plugin", 40);
    assert_contains(string(row_named(answer, "second_plugin"), "module"), "second.so");
}

Test(symbols, a_stripped_function_shows_as_its_module_and_offset) {
    run_ok("strip -o bare $(which burner) && " RECORD "-- ./bare calls");
    const char *offset = run_ok("nm $(which burner) | sed -n 's/^0*\\(.*\\) t heavy$/\\1/p'");
    assert_burnt(ASK("samples"), text("bare+0x%s", offset), 90);
}

Test(symbols, a_separate_debug_file_is_used_if_it_is_the_right_one) {
    run_ok("mkdir .debug && objcopy --only-keep-debug $(which burner) .debug/bare.debug &&"
           " objcopy -S --add-gnu-debuglink=.debug/bare.debug $(which burner) bare &&"
           " objcopy --only-keep-debug $(which burner-no-fp) bare.debug");
    run_ok(RECORD "-- ./bare calls && rm -r bare .debug");
    assert_contains(usual_stack("heavy"), "burn (inlined) < heavy < middle < main < ");
}

/* Makes app/bare, a stripped program, and bare.debug. */
static void build_with_debug_file(const char *link_flags) {
    run_ok("echo 'volatile long n; void hot_function(void) { while (n < 50000000) n++; }\n"
           "int main(void) { hot_function(); }' >hot.c && mkdir -p app/.debug &&"
           " gcc -g -finstrument-functions %s hot.c -o whole &&"
           " objcopy --only-keep-debug whole bare.debug &&"
           " objcopy -S --add-gnu-debuglink=bare.debug whole app/bare",
           link_flags);
}

static void assert_named_in_both(void) {
    yajl_val zone = row_named(ASK("query"), "hot_function");
    yajl_val sampled = row_named(ASK("samples"), "hot_function");
    cr_assert(g_str_has_suffix(string(zone, "file"), "hot.c"));
    cr_assert_str_eq(string(zone, "file"), string(sampled, "file"));
    assert_integer(zone, "line", 1);
}

Test(symbols, zones_and_samples_are_named_from_the_same_debug_link) {
    const char *link_flags[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    for (size_t i = 0; i < G_N_ELEMENTS(link_flags); i++) {
        build_with_debug_file(link_flags[i]);
        /* The first candidate is another program's, and the program is run through a link. */
        run_ok("mv bare.debug app/.debug && cp $(which burner) app/bare.debug &&"
               " ln -sf app/bare other && rm -f run.profd && " RECORD "--functions -- ./other");
        assert_named_in_both();
    }
}

Test(symbols, a_debug_link_may_give_the_programs_own_name) {
    build_with_debug_file("-Wl,--build-id");
    run_ok("mv bare.debug app/.debug/bare &&"
           " objcopy -S --add-gnu-debuglink=app/.debug/bare whole app/bare && " RECORD
           "--functions -- app/bare");
    assert_named_in_both();
}

Test(symbols, zones_and_samples_are_named_by_build_id_in_the_programs_container) {
    if (run("unshare --mount mount -t tmpfs none /usr/lib/debug").status != 0)
        cr_skip_test("/usr/lib/debug cannot be mounted over here");
    build_with_debug_file("-Wl,--build-id=0x0123456789abcdef");
    run_ok(RECORD
           "--functions -- unshare --mount sh -c 'mount -t tmpfs none /usr/lib/debug &&"
           " install -D bare.debug /usr/lib/debug/.build-id/01/23456789abcdef.debug &&"
           " app/bare && until profctl samples | grep -q hot_function; do sleep 0.05; done'");
    assert_named_in_both();
}

Test(symbols, a_copy_without_the_debug_file_does_not_decide_the_names) {
    build_with_debug_file("-Wl,--build-id");
    run_ok("mv bare.debug app && mkdir lone && cp app/bare lone && " RECORD
           "--functions -- sh -c 'lone/bare && app/bare'");
    assert_named_in_both();
}

Test(symbols, a_program_that_was_replaced_on_disk_is_named_as_it_runs) {
    pid_t program = start("sh -c 'cp $(which burner) mine && exec ./mine @go calls' >out");
    wait_until("grep -q awaiting out");
    start_daemon();
    run_ok("rm mine && cp $(which ten-rounds) mine && profctl sample --start %d && touch go",
           program);
    finish(program, 0);
    assert_burnt(ask("samples"), "heavy", 90);
}

Test(symbols, damaged_debug_information_harms_nothing) {
    run_ok("/usr/bin/python3 - $(which burner) <<'END'\n"
           "import random, struct, sys\n"
           "data = bytearray(open(sys.argv[1], 'rb').read())\n"
           "dice = random.Random(7)\n"
           "loaded = max(sum(struct.unpack_from('<8xQ16xQ', data, 64 + 56 * i))\n"
           "             for i in range(data[56]))\n"
           "for _ in range(400):\n"
           "    data[dice.randrange(loaded, len(data))] = dice.randrange(256)\n"
           "open('hurt', 'wb').write(data)\n"
           "END");
    run_ok("chmod +x hurt && " RECORD "-- sh -c './hurt calls; burner signal'");
    assert_burnt(ASK("samples --by process"), "hurt", 120);
    assert_burnt(ASK("samples"), "in_handler", 40);
}

Test(symbols, an_edited_copy_with_the_same_build_id_and_size_does_not_decide_the_names) {
    run_ok("sed s/in_handler/is_renamed/g $(which burner) >edited && chmod +x edited && " RECORD
           "-- sh -c './edited signal; burner signal'");
    yajl_val answer = ASK("samples");
    assert_burnt(answer, "is_renamed", 40);
    assert_burnt(answer, "in_handler", 40);
}

#define INSTRUMENTED                                                                               \
    "gcc -g -O2 -finstrument-functions -finstrument-functions-exclude-file-list=busy.h "           \
    "-I$SOURCE/tests/programs/sampling -include busy.h "

/* Makes NAME.so, whose first() calls NAME_1() and whose second() calls NAME_2(). */
static void build_plugin(const char *name, const char *flags) {
    run_ok("echo 'static KEPT void X_1(void) { burn(20); } void first(void) { X_1(); }"
           " static KEPT void X_2(void) { burn(20); } void second(void) { X_2(); }' |"
           " sed s/X_/%s_/g >plugin.c && " INSTRUMENTED "%s -shared -fPIC plugin.c -o %s.so",
           name, flags, name);
}

Test(symbols, a_library_that_is_overwritten_in_place_keeps_its_names) {
    pid_t daemon = start_daemon();
    const char *link_flags[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    for (size_t i = 0; i < G_N_ELEMENTS(link_flags); i++) {
        build_plugin("old", link_flags[i]);
        build_plugin("new", link_flags[i]);
        run_ok(
            "cp old.so used.so && profctl record --sample --functions -- plugin-host ./used.so"
            " first '!profctl query; kill -STOP %d' second - '!cp new.so used.so; kill -CONT %d'",
            daemon, daemon);
        row_named(ask("query"), "old_2");
        assert_burnt(ask("samples"), "old_2", 20);
    }
}

Test(symbols, a_library_is_found_after_a_change_of_folder_or_of_its_link) {
    build_plugin("old", "");
    build_plugin("new", "");
    run_ok("ln -s old.so link.so && " RECORD
           "--functions -- plugin-host ./link.so '!ln -sf new.so link.so' / first");
    row_named(ASK("query"), "old_1");
}

/* Without a capability, the process cannot open its own deleted file. */
Test(symbols, a_deleted_library_keeps_at_least_its_exported_names) {
    build_plugin("old", "");
    run_ok(
        "profctl record -o run.profd --functions -- %s plugin-host $PWD/old.so '!rm old.so' first",
        geteuid() == 0 ? "setpriv --bounding-set -all --inh-caps -all" : "");
    assert_integer(row_named(ASK("query"), "first"), "count", 1);
}

Test(symbols, a_program_that_is_started_through_the_loader_has_names) {
    build_with_debug_file("");
    run_ok(RECORD "--functions -- $(readelf -l whole | grep -o '/[^]]*ld-linux[^]]*') ./whole");
    assert_named_in_both();
}

Test(symbols, a_stripped_function_has_one_name_for_zones_and_samples) {
    build_plugin("old", "");
    const char *address = run_ok("nm old.so | sed -n 's/^0*\\(.*\\) t old_1$/\\1/p'");
    run_ok("strip old.so && ln -s old.so link.so && " RECORD
           "--functions -- plugin-host ./link.so first");
    row_named(ASK("query"), text("old.so+0x%s", address));
    assert_burnt(ASK("samples"), text("old.so+0x%s", address), 20);
}
