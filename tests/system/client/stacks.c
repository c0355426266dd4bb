#include "checks.h"

SYSTEM_SUITE(stacks);

#define STATIC_CLIENT "$BUILD/client/libprofclient.a"

static void build(const char *compiler, const char *client) {
    skip_if_sanitized("cannot be linked into a plain program");
    run_ok("%s -O2 -fomit-frame-pointer -D_GNU_SOURCE -I$SOURCE/include "
           "$SOURCE/tests/programs/client/{stacks,support}.c %s -o stacks",
           compiler, client);
}

/* How many zones of that name have these frames, innermost first, with any others between. */
static int64_t count_stacks(const char *name, const char *frames) {
    g_auto(GStrv) functions = g_strsplit(frames, " ", 0);
    g_autofree char *pattern = g_strjoinv("*", functions);
    return sql_number(
        text("SELECT count(*) FROM zones WHERE name = '%s' AND stack GLOB '%s*'", name, pattern));
}

static void assert_shapes_unwind(const char *program) {
    start_daemon();
    run_ok("%s shapes && %s wrong-tables", program, program);
    assert_equal(count_stacks("realigned", "take realigned shapes main _start"), 1);
    assert_equal(count_stacks("sorting", "take compare qsort shapes main _start"), 1);
    assert_equal(count_stacks("raised", "take on_signal raise_signal shapes main _start"), 1);
    assert_equal(count_stacks("child", "take shapes main _start"), 1);
    assert_equal(count_stacks("wrong", "take misdescribed"), 1);
    assert_equal(count_stacks("wrong", "take main"), 0);
}

Test(stacks, they_pass_realigned_frames_libc_and_signals_and_end_at_wrong_tables) {
    assert_shapes_unwind("zones-stacks");
}

Test(stacks, so_they_do_in_a_static_program) {
    build("gcc -static", STATIC_CLIENT);
    assert_shapes_unwind("./stacks");
}

Test(stacks, so_they_do_in_clangs_code) {
    build("clang -static-pie -fPIE", STATIC_CLIENT);
    assert_shapes_unwind("./stacks");
}

Test(stacks, so_they_do_on_arm64) {
    skip_without_arm64();
    build(ARM64_CC " -static", ARM64_CLIENT);
    assert_shapes_unwind(ARM64_RUN " ./stacks");
}

Test(stacks, a_signal_handler_takes_one_whatever_it_interrupts_in_a_static_program) {
    build("gcc -static", STATIC_CLIENT);
    start_daemon();
    const char *out = run_ok("timeout -s KILL 60 profctl record -- ./stacks interruptions");
    yajl_val answer = ask("query");
    int64_t stored = count_of(answer, "timer");
    assert_equal(stored + integer(answer, "lost"), reported(out, "timer"));
    cr_assert_gt(stored, 0);
    assert_equal(count_stacks("timer", "take on_signal interrupted start_thread"), stored);
}

#if defined(__x86_64__)
Test(stacks, one_that_interrupts_a_plt_entry_goes_on_to_its_caller) {
    build("gcc -static", STATIC_CLIENT);
    start_daemon();
    run_ok("./stacks plt");
    assert_equal(count_stacks("plt", "take on_fault through_plt main"), 1);
}
#endif
