/* What the library does for a -finstrument-functions build. */
#include "common.h"

PATCH_SUITE(hook_calls);

#define HOOKED "-g -finstrument-functions " PROGRAMS "/hooked.c"
#define RECORD "rm -f run.profd; profctl record -o run.profd "
#define DROPPED "SELECT DISTINCT name FROM untraced WHERE cause = 'budget' ORDER BY name"
#define CALLS(name) rows_of("SELECT count(*) FROM zones WHERE name = '" name "'")

Test(hook_calls, a_dropped_functions_are_removed_and_those_that_serve_another_stay) {
    skip_unless_x86_64();
    const char *const builds[] = {"gcc -O2", "gcc -O0 -fno-pie -no-pie",
                                  "clang -O2 -fno-plt -fPIC"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        run_ok("%s " HOOKED, builds[i]);
        cr_assert_str_eq(run_ok(RECORD "--functions -- ./a.out"), "changed", "%s", builds[i]);
        cr_assert_str_eq(rows_of(DROPPED), "first hot inlined", "%s", builds[i]);
        /* The forked child makes one call of each of these two. */
        cr_assert_str_eq(CALLS("rare"), "101");
        cr_assert_str_eq(CALLS("second"), "21");
        cr_assert_str_eq(rows_of("SELECT DISTINCT name FROM zones WHERE process_key ="
                                 " (SELECT max(process_key) FROM processes) ORDER BY name"),
                         "rare second work");
        cr_assert_str_eq(rows_of("SELECT count(*) FROM zones WHERE state != 'closed'"), "0");
    }
    cr_assert_str_eq(run_ok(RECORD EVERY_CALL " -- ./a.out 100000"), "same");
}

Test(hook_calls, so_are_those_of_a_library_that_is_loaded_twice) {
    skip_unless_x86_64();
    run_ok("gcc -O2 -shared -fPIC -Wl,-Bsymbolic-functions -Dmain=run " HOOKED " -o hooked.so &&"
           " echo '#include <dlfcn.h>\n int main(void) { for (int i = 0; i < 2; i++) {"
           " void *library = dlopen(\"./hooked.so\", RTLD_NOW);"
           " ((int (*)(int))dlsym(library, \"run\"))(1); dlclose(library); } }' | gcc -x c -");
    cr_assert(g_str_has_prefix(run_ok(RECORD "--functions -- ./a.out"), "changed"));
    cr_assert_str_eq(rows_of(DROPPED), "first hot inlined");
    cr_assert_str_eq(CALLS("rare"), "202");
    cr_assert_str_eq(CALLS("second"), "42");
}

Test(hook_calls, picks_and_skips_hold_from_the_first_call) {
    run_ok("gcc -O2 " HOOKED "; " RECORD "--functions --pick hot --skip 'f*t' -- ./a.out 300000");
    cr_assert_str_eq(rows_of(DROPPED), "inlined");
    cr_assert_str_eq(CALLS("hot"), "300100");
    cr_assert_str_eq(CALLS("first"), "0");
    cr_assert_str_eq(CALLS("second"), "7");
}

Test(hook_calls, a_program_keeps_its_calls_of_hooks_of_its_own) {
    run_ok("echo 'int calls; void skipped(void); int main(void) { skipped(); return calls != 1; }"
           " void __cyg_profile_func_enter(void *f, void *c) { calls++; }' >main.c &&"
           " echo 'void skipped(void) {}' | gcc -finstrument-functions -shared -fPIC -x c - -o a.so"
           " && gcc main.c ./a.so; " RECORD "--functions --skip '*' -- ./a.out");
}

Test(hook_calls, profd_off_holds_from_the_first_call_until_the_function_is_enabled) {
    start_daemon();
    const char *const builds[] = {"gcc -O2 " HOOKED, "gcc " PLAIN " "
                                                     "-DPLAIN " PROGRAMS "/hooked.c"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        run_ok("%s && PROFD_OFF=hot profctl record " EVERY_CALL " -- ./a.out 10000"
               " 'for _ in $(seq 200); do profctl sql \"SELECT name FROM untraced\" --format csv | "
               "grep -q ^hot &&"
               " break; sleep 0.05; done; profctl enable hot'",
               builds[i]);
        assert_integer(row_at(ask("sql \"SELECT count(*) AS n FROM zones WHERE name = 'hot'\""), 0),
                       "n", 100);
    }
}

Test(hook_calls, threads_that_run_code_as_it_changes_lose_no_call_and_leave_no_zone_open) {
    const char *counts = "profctl sql --db run.profd --format csv"
                         " 'SELECT name, count FROM zone_totals WHERE count' | sort";
    run_ok("g++ -O2 -finstrument-functions " PROGRAMS
           "/hooked_threads.cpp -pthread; " RECORD EVERY_CALL " -- ./a.out >expected && %s >all",
           counts);
    for (int round = 0; round < 3; round++) {
        run_ok(RECORD "--functions --no-sample -- ./a.out | cmp expected && %s >kept", counts);
        cr_assert_str_eq(run_ok("comm -13 all kept"), "");
        run_ok("test $(wc -l <kept) -gt 50 -a $(wc -l <kept) -lt $(($(wc -l <all) - 50))");
        cr_assert_str_eq(rows_of("SELECT count(*) FROM zones WHERE state != 'closed'"), "0");
    }
}
