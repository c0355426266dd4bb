/* Which modules and functions are traced, and what the run says about the others. */
#include "common.h"

PATCH_SUITE(modules);

static void build_host(const char *flags) {
    run_ok("mkdir -p plugins && for name in first second; do gcc " PLAIN " -shared -fPIC "
           "-DPLUGIN_WORK=${name}_work " PROGRAMS "/plugin.c -o plugins/lib$name.so; done && "
           "gcc " PLAIN " " PROGRAMS "/host.c -Wl,-rpath,'$ORIGIN/plugins' -Lplugins %s",
           flags);
}

#define WORK_COUNTS "SELECT name, count(*) FROM zones WHERE name LIKE '%work' GROUP BY 1 ORDER BY 1"

Test(modules, a_named_library_is_traced_from_its_constructor_on_each_time_it_is_loaded) {
    build_host("");
    const char *command = "./a.out libfirst.so libsecond.so libfirst.so";
    assert_unchanged(EVERY_CALL " --library 'libfirst*' --library '*/libsecond.so'", command);
    cr_assert_str_eq(rows_of(WORK_COUNTS), "first_work,4 second_work,2");
    assert_unchanged(EVERY_CALL " --library 'libsec*'", command);
    cr_assert_str_eq(rows_of(WORK_COUNTS), "second_work,2");
}

Test(modules, a_linked_library_is_traced_once_and_libc_never) {
    build_host("-Wl,--no-as-needed -lfirst");
    const char *said =
        assert_unchanged(EVERY_CALL " --library 'libfirst*,libc.so*'", "./a.out libfirst.so");
    cr_assert_str_eq(rows_of(WORK_COUNTS), "first_work,2");
    assert_contains(said, "libc.so.6: not patched");
}

Test(modules, a_stripped_file_has_its_exported_functions) {
    build_host("-s");
    run_ok("strip plugins/libfirst.so");
    const char *said = assert_unchanged(EVERY_CALL " --library 'libfirst*'", "./a.out libfirst.so");
    assert_calls("plugin_run", "1 at 0");
    assert_contains(said, "a.out: not patched, since it is stripped");
}

Test(modules, methods_are_picked_and_skipped_by_their_demangled_names) {
    run_ok("g++ " PLAIN " " PROGRAMS "/unwinding.cpp");
    assert_unchanged(EVERY_CALL " --skip 'parser::*' --skip 'idle()' --pick parser::parse",
                     "./a.out exceptions");
    cr_assert_str_eq(rows_of("SELECT DISTINCT name FROM zones ORDER BY 1"),
                     "exceptions() main parser::parse(int) rethrow(int)");
    assert_contains(run("profctl record --pick main -- true").err, "--pick needs --functions");
}

Test(modules, code_that_may_not_be_written_is_left_alone) {
    build_host("");
    const char *said = assert_unchanged(EVERY_CALL, "forbid-wx ./a.out libfirst.so");
    assert_contains(said, "a.out: not patched, since the system forbids changing code");
}

Test(modules, so_are_runtimes_that_read_their_stacks) {
    static const struct {
        const char *flags, *reason;
    } builds[] = {
        {"-Wl,--defsym=crosscall2=main", "it has Go code"},
        {"-fsanitize=address", "it is built with a sanitizer"},
        {"-pg", "it is built with -pg"},
        {"-Wl,-u,profd_zone_begin $BUILD/client/libprofclient.a", "it holds a static copy"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        run_ok("gcc " PLAIN " " PROGRAMS "/registers.c %s", builds[i].flags);
        assert_contains(assert_unchanged(EVERY_CALL, "./a.out arguments"), builds[i].reason);
        assert_calls("main", "");
    }
}

Test(modules, so_are_split_stacks_even_in_a_stripped_file) {
    skip_unless_x86_64();
    const char *const builds[] = {"", "-s -rdynamic"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        run_ok("gcc " PLAIN " -fsplit-stack " PROGRAMS "/registers.c %s", builds[i]);
        assert_contains(assert_unchanged(EVERY_CALL, "./a.out arguments"), "it has split stacks");
    }
}

Test(modules, a_thread_that_starts_before_the_patcher_stops_it_but_a_later_one_does_not) {
    const char *build = "gcc -shared -fPIC " PROGRAMS "/early_thread.c -o libearly.so";
    run_ok("%s", build);
    build_host("-Wl,--no-as-needed ./libearly.so");
    assert_unchanged(EVERY_CALL " --library 'libfirst*'", "./a.out libfirst.so");
    cr_assert_str_eq(rows_of(WORK_COUNTS), "first_work,2");
    run_ok("%s -nostartfiles -Wl,-z,initfirst", build);
    assert_contains(assert_unchanged(EVERY_CALL " --library 'libfirst*'", "./a.out libfirst.so"),
                    "other threads were already running");
    cr_assert_str_eq(rows_of(WORK_COUNTS), "");
}

/* The thread's call is counted only if the plugin was patched before the thread began. */
Test(modules, a_library_is_patched_before_the_constructors_of_those_that_it_needs) {
    build_host("");
    run_ok("gcc -shared -fPIC " PROGRAMS "/early_thread.c -o libearly.so && gcc " PLAIN
           " -shared -fPIC -DPLUGIN_WORK=first_work " PROGRAMS "/plugin.c -o plugins/libfirst.so "
           "-Wl,--no-as-needed ./libearly.so");
    assert_unchanged(EVERY_CALL " --library 'libfirst*'", "./a.out libfirst.so libfirst.so");
    cr_assert_str_eq(rows_of(WORK_COUNTS), "first_work,6");
}

Test(modules, every_kind_of_exec_mentions_a_child_that_is_not_traced) {
    run_ok("gcc " PLAIN " " PROGRAMS "/environment.c -lm");
    const char *said = assert_unchanged(EVERY_CALL, "./a.out children");
    const char *const children[] = {"echo", "printf", "printenv", "seq"};
    for (size_t i = 0; i < G_N_ELEMENTS(children); i++)
        assert_contains(said, text("%s: not traced", children[i]));
    assert_contains(assert_unchanged(EVERY_CALL, "./a.out system"), "sh: not traced");
    assert_contains(assert_unchanged(EVERY_CALL, "./a.out popen"), "sh: not traced");
}

Test(modules, a_child_with_its_own_environment_keeps_it_and_is_mentioned) {
    const char *said = assert_unchanged(EVERY_CALL, "env -i ONLY=this /usr/bin/printenv");
    assert_contains(said, "printenv: not traced, since it was started with an environment of its");
    cr_assert_null(strstr(assert_unchanged(EVERY_CALL, "env echo word"), "environment"));
}

Test(modules, a_call_from_code_without_unwind_tables_counts_and_keeps_its_return_address) {
    run_ok("gcc " PLAIN " -fno-asynchronous-unwind-tables -fno-unwind-tables " PROGRAMS
           "/host.c && "
           "gcc " PLAIN " -shared -fPIC -DPLUGIN_WORK=first_work " PROGRAMS
           "/plugin.c -o libfirst.so");
    const char *said =
        assert_unchanged(EVERY_CALL " --library 'libfirst*'", "./a.out ./libfirst.so");
    assert_contains(said, "a.out: 2 left alone for no unwind tables");
    cr_assert_str_eq(rows_of("SELECT count(*), state FROM zones WHERE name = 'plugin_run'"),
                     "1,abandoned");
}

Test(modules, the_stack_of_a_zone_passes_through_traced_frames) {
    const char *stack = "SELECT stack FROM zones WHERE name = 'work'";
    run_ok("profctl record -o run.profd -- stack-in-zone");
    const char *plain = rows_of(stack);
    assert_contains(plain, "outer");
    run_ok("rm run.profd && profctl record -o run.profd " EVERY_CALL " -- stack-in-zone");
    assert_calls("work", "1 at 3");
    cr_assert_str_eq(rows_of(stack), plain);
}
