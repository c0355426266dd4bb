/* A patched program does what it did before, and its calls are counted and nested as they were. */
#include "common.h"

PATCH_SUITE(hazards);

/* These two differ for a program of another processor. */
static const char *runner = "", *preload = "";

static const char *play_with(const char *flags, const char *scene) {
    return assert_same(text("%s ./a.out %s", runner, scene), flags,
                       text("%s %s ./a.out %s", runner, preload, scene));
}

static void play(const char *scene) {
    play_with(EVERY_CALL, scene);
}

static void check_jumps_and_tail_calls(void) {
    play("jumps");
    assert_calls("dive", "400 at 2-5");
    assert_calls("leaf", "100 at 2");
    play("tail_calls");
    assert_calls("is_even", "100001 at 2");
    assert_calls("is_odd", "100000 at 3");
    assert_calls("leaf", "1 at 3");
    play("cold_parts");
    assert_calls("has_cold_part", "30 at 2");
}

static void check_other_stacks(void) {
    play("contexts");
    cr_assert_str_eq(rows_of("SELECT name, count(*) FROM zones WHERE name IN ('leaf', 'yield') "
                             "GROUP BY 1 ORDER BY 1"),
                     "leaf,20 yield,20");
    play("signals");
    assert_calls("send_signal", "20 at 2");
    cr_assert_str_eq(rows_of("SELECT count(*) FROM zones WHERE name = 'on_signal'"), "20");
    play("cleanups");
    assert_calls("exit_thread", "1 at 1");
}

static void check_return_addresses(void) {
    play("return_addresses");
    assert_calls("descend", "6 at 2-7");
    assert_calls("who_called", "");
    assert_contains(messages(), "left alone for use of the return address");
}

static void check_control_flow(const char *compiler) {
    run_ok("%s -fexceptions " PROGRAMS "/control_flow.c", compiler);
    check_jumps_and_tail_calls();
    check_other_stacks();
    check_return_addresses();
}

Test(hazards, gccs_control_flow_is_kept) {
    check_control_flow("gcc " PLAIN);
}

Test(hazards, clangs_control_flow_is_kept) {
    check_control_flow("clang " PLAIN " -fno-omit-frame-pointer");
}

Test(hazards, so_is_that_of_patchable_entries_at_a_fixed_address) {
    skip_unless_x86_64();
    check_control_flow("gcc " PLAIN " -fpatchable-function-entry=5 -fcf-protection -fno-plt "
                       "-fno-pie -no-pie");
}

Test(hazards, children_of_fork_and_vfork_run_on) {
    run_ok("gcc " PLAIN " " PROGRAMS "/control_flow.c");
    play("forks");
    assert_calls("replace", "3 at 2");
    assert_calls("leaf", "4 at 0-2");
}

Test(hazards, a_signal_may_come_at_any_instruction_and_leave_by_longjmp) {
    run_ok("gcc " PLAIN " " PROGRAMS "/control_flow.c");
    play("timer_signals");
    cr_assert_str_neq(calls_of("pass_on"), "");
}

static void check_hot_threads(void) {
    assert_contains(play_with("--functions", "hot_threads"), "the code has changed");
    cr_assert_null(
        strstr(play_with("--functions --skip '*' --pick tiny_1", "hot_threads"), "changed"));
    assert_calls("tiny_1", "400000 at 0");
    assert_calls("tiny_2", "");
}

Test(hazards, code_is_restored_while_threads_run_it_unless_it_is_picked) {
    run_ok("gcc " PLAIN " " PROGRAMS "/control_flow.c");
    check_hot_threads();
}

static void check_registers(const char *compiler) {
    run_ok("%s " PROGRAMS "/registers.c", compiler);
    play("arguments");
    assert_calls("add_variadic", "5000 at 2");
    assert_calls("turn", "5000 at 2");
    play("every_register");
    assert_calls("changes_nothing", "5000 at 3");
}

Test(hazards, every_register_survives_a_call) {
    check_registers("gcc " PLAIN);
}

static void check_exceptions(void) {
    play("exceptions");
    assert_calls("parser::parse(int)", "20 at 4");
    assert_calls("idle()", "20 at 2");
    yajl_val answer = ask("query --db run.profd");
    cr_assert(boolean(answer, "exact") && !strstr(notes(answer), "bandoned"), "%s", notes(answer));
}

Test(hazards, exceptions_and_cancellation_run_every_destructor) {
    const char *compilers[] = {"g++", "clang++"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        run_ok("%s " PLAIN " " PROGRAMS "/unwinding.cpp", compilers[i]);
        check_exceptions();
        play("thread_ends");
        assert_calls("end_thread(bool)", "4 at 1");
        cr_assert_eq(row_count(ask("mistakes --db run.profd")), 0);
    }
}

Test(hazards, an_exception_may_be_thrown_for_a_fault_or_by_a_static_runtime) {
    run_ok("g++ " PLAIN " -fnon-call-exceptions -static-libstdc++ -static-libgcc " PROGRAMS
           "/unwinding.cpp");
    play("faults");
    play("exceptions");
    assert_calls("idle()", "20 at 2");
}

Test(hazards, the_budget_pays_for_the_stubs_that_exceptions_pass) {
    run_ok("g++ " PLAIN " " PROGRAMS "/unwinding.cpp");
    play_with("--functions --no-sample", "many_exceptions");
    cr_assert_str_eq(rows_of("SELECT name FROM untraced WHERE cause = 'budget'"), "descend(int)");
}

Test(hazards, an_instrumented_build_is_counted_once_and_its_exceptions_end_zones) {
    run_ok("clang++ " PLAIN " -finstrument-functions-after-inlining " PROGRAMS "/unwinding.cpp");
    check_exceptions();
}

Test(hazards, first_instructions_are_moved_or_else_refused_with_a_reason) {
    skip_unless_x86_64();
    run_ok("gcc " PROGRAMS "/prologues_x86_64.S");
    const char *said = assert_unchanged(EVERY_CALL " --pick 'refused_*'", "./a.out");
    cr_assert_str_eq(rows_of("SELECT DISTINCT name FROM zones WHERE name != 'main' ORDER BY 1"),
                     run_ok("nm a.out | grep -o 'moved_.*' | LC_ALL=C sort | paste -sd' '"));
    assert_contains(said, "refused_short is picked but not traced: shorter than a jump");
    assert_contains(messages(), "a.out: tracing 9 of 17 functions");
    assert_contains(messages(), "5 left alone for a jump into the first instructions");
}

#define ENVIRONMENT PLAIN " " PROGRAMS "/environment.c -lm -Wl,-z,now"

Test(hazards, the_budget_raises_no_floating_point_exception) {
    run_ok("gcc " ENVIRONMENT);
    play_with("--functions", "float_traps");
    cr_assert_str_eq(rows_of("SELECT DISTINCT name FROM untraced WHERE cause = 'budget'"), "leaf");
}

Test(hazards, a_small_signal_stack_does_not_overflow) {
    run_ok("gcc " ENVIRONMENT);
    assert_contains(play_with(EVERY_CALL, "small_signal_stack"), "some calls were not traced");
    cr_assert_str_eq(rows_of("SELECT count(*) FROM zones WHERE name = 'on_signal'"), "1");
}

Test(hazards, a_thread_may_be_cancelled_anywhere_unless_it_has_destructors) {
    run_ok("gcc " ENVIRONMENT);
    play("cancellation");
    cr_assert_str_eq(rows_of("SELECT count(*) FROM zones WHERE name = 'spin'"), "40");
    run_ok("gcc -fexceptions " ENVIRONMENT " -Wl,-u,__gcc_personality_v0");
    assert_contains(play_with(EVERY_CALL, "own_strlen"), "may cancel a thread at any instruction");
}

Test(hazards, the_tracers_own_calls_are_not_counted) {
    run_ok("gcc " ENVIRONMENT);
    assert_contains(play_with(EVERY_CALL " --pick strlen", "own_strlen"),
                    "strlen is picked but not traced: taking the place of a function of libc");
    cr_assert(boolean(ask("query --db run.profd"), "exact"));
}

Test(hazards, a_return_address_is_kept_however_it_is_reached) {
    run_ok("mkdir plugins && gcc " PLAIN " -shared -fPIC -DPLUGIN_WORK=first_work " PROGRAMS
           "/plugin.c -o plugins/libfirst.so");
    const char *const bindings[] = {"-Wl,-z,lazy", "-fno-plt", "-fuse-ld=mold"};
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        run_ok("gcc " PLAIN " %s -shared -fPIC " PROGRAMS "/callers.c -o libcallers.so "
               "-Wl,-rpath,'$ORIGIN/plugins' && gcc -L. -lcallers -Wl,-rpath,'$ORIGIN'",
               bindings[i]);
        assert_unchanged(EVERY_CALL " --library 'libcallers*'", "./a.out");
        assert_calls("main", "1 at 0");
    }
}

#define ARM64_LIBRARY "$BUILD/tests/programs/patch/libprofd-patch.so"
#define ARM64_CC                                                                                   \
    "aarch64-linux-gnu-gcc -O2 -g -D_GNU_SOURCE -fpatchable-function-entry=2 "                     \
    "-mbranch-protection=standard"

static void use_arm64(const char *processor) {
    if (run("test -f " ARM64_LIBRARY " && command -v qemu-aarch64").status != 0)
        cr_skip_test("it needs qemu-user, and gcc-aarch64-linux-gnu when the build is set up");
    runner = text("env -u LD_PRELOAD qemu-aarch64 -cpu %s -L /usr/aarch64-linux-gnu", processor);
    preload = "-E LD_PRELOAD=" ARM64_LIBRARY;
}

Test(hazards, control_flow_is_kept_on_arm64) {
    use_arm64("max,pauth-impdef=on");
    check_control_flow(ARM64_CC);
}

Test(hazards, code_is_restored_on_arm64) {
    use_arm64("cortex-a72");
    run_ok(ARM64_CC " " PROGRAMS "/control_flow.c");
    check_hot_threads();
}

Test(hazards, registers_survive_on_arm64) {
    use_arm64("cortex-a72");
    check_registers(ARM64_CC);
    use_arm64("max,pauth-impdef=on");
    play("every_register");
}
