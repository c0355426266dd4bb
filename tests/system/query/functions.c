#include "harness.h"

/* The programs are plain, so a sanitized client is preloaded ahead of its own run-time library. */
static void setup(void) {
    harness_setup();
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
}

TestSuite(functions, .init = setup, .fini = harness_teardown);

Test(functions, duktapes_counts_equal_gcovs_from_the_same_run) {
    run_ok("GCOV_PREFIX=$PWD GCOV_PREFIX_STRIP=99 profctl record -o run.profd --functions=all -- "
           "duktape-counted $SOURCE/tests/programs/duktape/demo.js");
    yajl_val answer = ask("query --db run.profd");
    assert_integer(answer, "lost", 0);
    /* Both as "name count", sorted. */
    const char *counted =
        run_ok("cp $BUILD/tests/programs/duktape/duktape-counted.p/*.gcno . && gcov -jt *.gcda |"
               " jq -r '.files[].functions[] | select(.execution_count > 0) | \"\\(.name) "
               "\\(.execution_count)\"' | sort");
    const char *recorded = run_ok("profctl query --db run.profd --format json | jq -r '.rows[] | "
                                  "\"\\(.name) \\(.count)\"' | sort");
    cr_assert_gt(row_count(answer), 500);
    cr_assert_gt(integer(row_at(ask("runs --db run.profd"), 0), "zones"), 90000000);
    cr_assert_gt(integer(row_named(answer, "duk_err_longjmp"), "abandoned"), 0);
    cr_assert(g_file_set_contents("counted", counted, -1, NULL) &&
              g_file_set_contents("recorded", recorded, -1, NULL));
    run_ok("diff counted recorded");
}

static void assert_drawing(yajl_val answer) {
    yajl_val area = row_named(answer, "shapes::Square::area(int) const");
    assert_integer(area, "count", 14);
    cr_assert(g_str_has_suffix(string(area, "file"), "shapes.cpp"));
    cr_assert_str_eq(
        text("%ld", integer(area, "line")),
        run_ok("grep -n 'Square::area' $SOURCE/tests/programs/common/shapes.cpp | cut -d: -f1"));
    assert_integer(row_named(answer, "int draw<shapes::Square>(shapes::Square const&)"), "count",
                   7);
    assert_integer(row_named(answer, "main"), "count", 1);
}

Test(functions, names_are_demangled_and_outlive_the_binaries) {
    const char *builds[] = {"g++ -O2 -fPIE -pie", "g++ -O0 -fno-pie -no-pie",
                            "clang++ -O2 -gdwarf-4", "clang++ -O1"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        const char *compiler = g_str_has_prefix(builds[i], "g++") ? "g++" : "clang++";
        run_ok("%s -g -O2 -finstrument-functions -shared -fPIC "
               "$SOURCE/tests/programs/common/shapes.cpp -o libshapes.so &&"
               " %s -g -finstrument-functions $SOURCE/tests/programs/common/drawing.cpp -L. "
               "-lshapes -Wl,-rpath,$PWD &&"
               " profctl record -o run.profd --functions -- ./a.out && rm a.out libshapes.so",
               compiler, builds[i]);
        assert_drawing(ask("query --db run.profd"));
    }
}

Test(functions, a_program_may_link_the_client_in_place_of_the_flag) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitized library cannot be linked into a plain program");
    const char *links[] = {"-L$BUILD/client -lprofclient -Wl,-rpath,$BUILD/client",
                           "$BUILD/client/libprofclient.a"};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        run_ok("g++ -g -finstrument-functions $SOURCE/tests/programs/common/drawing.cpp"
               " $SOURCE/tests/programs/common/shapes.cpp %s && profctl record -o run.profd -- "
               "./a.out",
               links[i]);
        assert_drawing(ask("query --db run.profd"));
    }
}

Test(functions, a_stripped_program_shows_its_module_and_offset) {
    run_ok("g++ -finstrument-functions $SOURCE/tests/programs/common/drawing.cpp"
           " $SOURCE/tests/programs/common/shapes.cpp -o whole && strip whole -o bare &&"
           " profctl record -o run.profd --functions -- ./bare");
    const char *address = run_ok("nm whole | sed -n 's/^0*\\(.*\\) T main$/\\1/p'");
    assert_integer(row_named(ask("query --db run.profd"), text("bare+0x%s", address)), "count", 1);
}
