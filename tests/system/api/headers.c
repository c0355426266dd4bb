#include "queries.h"

SYSTEM_SUITE(headers);

#define PROGRAMS "$SOURCE/tests/programs/api/"
#define STRICT                                                                                     \
    "-I$SOURCE/include -Wall -Wextra -Wshadow -Werror -Wpedantic -Wconversion -Wsign-conversion "  \
    "-Wcast-qual -Wundef -Wformat=2 "
#define STRICT_CXX "-x c++ -Wold-style-cast -Wzero-as-null-pointer-constant "
#define CLIENT " -L$BUILD/client -lprofclient -Wl,-rpath,$BUILD/client -pthread"

static void build(const char *compiler, const char *flags, const char *sources) {
    /* The client may be sanitized, though this program is not. */
    if (harness_is_sanitized())
        setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    run_ok("rm -f run.profd && %s " STRICT "%s %s -o program" CLIENT, compiler, flags, sources);
}

/* The headers are checked as ordinary ones here, not as system headers. Under the C99 rules for
 * `inline` gcc then objects to any static variable, which the tests that run the program cover. */
static void assert_no_warning(const char *compiler, const char *standard, const char *source) {
    for (int disabled = 0; disabled < 2; disabled++)
        run_ok("%s -std=%s " STRICT "-DPROFD_CHECK_HEADERS_ %s -fsyntax-only " PROGRAMS "%s",
               compiler, standard, disabled ? "-DPROFD_DISABLE" : "", source);
}

Test(headers, no_macro_warns_in_any_c_standard) {
    static const char *const standards[] = {"c99", "c11", "gnu11", "c17"};
    for (size_t i = 0; i < G_N_ELEMENTS(standards); i++) {
        assert_no_warning("gcc -fgnu89-inline", standards[i], "every_macro.c");
        assert_no_warning("clang", standards[i], "every_macro.c");
    }
}

static void assert_no_cxx_warning(const char *compiler) {
    static const char *const standards[] = {"c++11", "c++14", "c++17", "c++20"};
    for (size_t i = 0; i < G_N_ELEMENTS(standards); i++) {
        assert_no_warning(compiler, standards[i], "every_macro.c");
        assert_no_warning(compiler, standards[i], "every_class.cpp");
    }
}

Test(headers, null_is_a_name_or_a_site_in_cxx_too) {
    assert_no_warning("g++ -x c++ -DWITH_NULL", "c++17", "every_macro.c");
    assert_no_warning("clang++ -x c++ -DWITH_NULL", "c++17", "every_macro.c");
}

Test(headers, nothing_warns_in_any_cxx_standard_under_gcc) {
    assert_no_cxx_warning("g++ " STRICT_CXX);
}

Test(headers, nothing_warns_in_any_cxx_standard_under_clang) {
    assert_no_cxx_warning("clang++ " STRICT_CXX);
}

static void assert_every_macro_is_recorded(void) {
    cr_assert_str_eq(record("-- ./program"), "8");
    assert_clean();
    assert_rows("SELECT attributes FROM zones WHERE name = 'zone as'",
                "{\"int\":-1,\"size_t\":4,\"char\":97,\"bit-field\":5,\"enum\":2,\"float\":0.25,"
                "\"long double\":1.5,\"literal\":\"text\",\"abc\":\"abc\",\"counted\":2}");
    assert_rows("SELECT name FROM zones ORDER BY start_ns, depth",
                "zones zone run-time zone zone in sized zone as, unused zone as "
                "begin begin in begin sized push push, unused push as an argument "
                "functions named pushed left right case 1 "
                "array 0 array 0 buffer 0 choice 0 array 1 array 1 buffer 1 choice 1 "
                "parameter 0 inline parameter 1 inline");
    assert_rows("SELECT name, printf('%.5g', value) FROM plots WHERE line ORDER BY time_ns",
                "levels,0 nested,0 short,-2 size_t,1.8447e+19 float,0.25 long double,1.5 enum,1 "
                "bit-field,5 negative,-9.2234e+18 unit,7 double,0.5 int,2 if,1 "
                "buffer 0,0 buffer 1,1 inline plot,1 inline plot,1");
}

static void assert_macros_work(const char *compiler) {
    static const char *const levels[] = {"-O0", "-O2"};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        build(compiler, levels[i], PROGRAMS "every_macro.c");
        assert_every_macro_is_recorded();
        run_ok("%s " STRICT "%s -DPROFD_DISABLE " PROGRAMS "every_macro.c -o off", compiler,
               levels[i]);
        cr_assert_str_eq(run_ok("./off"), "0", "an argument was evaluated");
        cr_assert_null(strstr(run_ok("nm off"), "profd"));
    }
}

Test(headers, macros_record_their_present_arguments_and_compile_away_under_gcc) {
    assert_macros_work("gcc -std=c99");
    assert_macros_work("g++ -std=c++11 " STRICT_CXX);
}

Test(headers, macros_record_their_present_arguments_and_compile_away_under_clang) {
    assert_macros_work("clang -std=c99");
    assert_macros_work("clang++ -std=c++11 " STRICT_CXX);
}

Test(headers, each_kind_of_event_keeps_what_it_was_given) {
    build("gcc", "-O1", PROGRAMS "every_macro.c");
    record("-- ./program");
    assert_rows("SELECT severity, color, text FROM messages ORDER BY time_ns",
                "info,null,plain info,null,number 3 warning,null,plain log error,16711680,log 4 "
                "info,null,message info,null,1 info,null,for");
    assert_rows("SELECT name, step, size_bytes FROM allocations ORDER BY time_ns",
                "heap,alloc,8 heap,free,null pool,alloc,8 pool,free,null");
    assert_rows("SELECT step, shared FROM locks ORDER BY time_ns",
                "acquired,1 released,1 failed,0");
    assert_rows("SELECT step, id FROM flows ORDER BY time_ns", "start,9 finish,9 pass,1");
    assert_rows("SELECT name, count(*) FROM frames GROUP BY 1",
                "bracketed frame,2 frame,4 named frame,1");
    assert_rows("SELECT name, state FROM spans ORDER BY start_ns", "span,closed plain span,closed");
    assert_rows("SELECT name, unit FROM plots WHERE line AND unit != ''", "unit,ms");
    assert_rows("SELECT line FROM zones WHERE name = 'case 1'",
                run_ok("grep -n '\"case 1\"' " PROGRAMS "every_macro.c | cut -d: -f1"));
}

static void assert_classes_work(const char *compiler) {
    build(compiler, "-O2", PROGRAMS "every_class.cpp");
    cr_assert_str_eq(record("-- ./program"), "2");
    assert_clean();
    assert_rows("SELECT name FROM zones WHERE state = 'closed' ORDER BY start_ns, depth",
                "constructor template instance 0 template instance 1 template instance 2 "
                "lambda argument 0 lambda argument 1 a temporary that is too long to be inline 0 "
                "a temporary that is too long to be inline 1 thrown through caught destructor "
                "scoped constructor destructor");
    assert_rows("SELECT name, value FROM plots WHERE line ORDER BY time_ns",
                "template plot,1 template plot,2 template plot,0.5 atomic,3 bool,1");
    assert_rows("SELECT DISTINCT name FROM locks ORDER BY 1", "global member mutex run-time name");
    cr_assert_null(strstr(run_ok("nm -u program"), "__cxa_guard"), "a site is not a constant");

    run_ok("%s " STRICT "-O0 -DPROFD_DISABLE " PROGRAMS "every_class.cpp -o off -pthread",
           compiler);
    cr_assert_str_eq(run_ok("./off"), "0", "an argument was evaluated");
}

Test(headers, classes_templates_and_lambdas_record_and_compile_away_under_gcc) {
    assert_classes_work("g++ -std=c++17 " STRICT_CXX);
}

Test(headers, classes_templates_and_lambdas_record_and_compile_away_under_clang) {
    assert_classes_work("clang++ -std=c++17 " STRICT_CXX);
}

Test(headers, an_inline_function_in_two_files_keeps_its_names_apart) {
    static const char *const compilers[] = {"g++", "clang++"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "-O2", PROGRAMS "shared_inline_*.cpp");
        record("-- ./program");
        assert_rows("SELECT name, value FROM plots WHERE line ORDER BY time_ns",
                    "one,1 two,2 three,3 one,1 two,2 three,3");
    }
}

Test(headers, their_functions_are_not_recorded_under_finstrument_functions) {
    static const char *const builds[][2] = {
        {"gcc", "every_macro.c"},
        {"clang", "every_macro.c"},
        {"g++ -std=c++17", "every_class.cpp"},
        /* With the newer std::string, clang's hooks name a function that libstdc++ lacks. */
        {"clang++ -std=c++17 -D_GLIBCXX_USE_CXX11_ABI=0", "every_class.cpp"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        build(builds[i][0], "-O0 -g -finstrument-functions", text(PROGRAMS "%s", builds[i][1]));
        record("-- ./program");
        assert_rows("SELECT count(*) FROM zones WHERE name = 'main' AND file GLOB '*every_*'", "1");
        assert_rows("SELECT DISTINCT name FROM zones WHERE file GLOB '*/profd/profd.h*' OR name "
                    "GLOB 'profd_*'",
                    "");
        assert_rows("SELECT name FROM zones WHERE state != 'closed'", "");
    }
}

static void assert_refused(const char *statement, const char *complaint, const char *compiler) {
    cr_assert(g_file_set_contents(
        "bad.c", text("#include <profd/profd.h>\nvoid f(const char *p) { %s; }\n", statement), -1,
        NULL));
    struct outcome outcome =
        run("%s -I$SOURCE/include -Wall -Werror -fsyntax-only bad.c", compiler);
    cr_assert_neq(outcome.status, 0, "%s took %s", compiler, statement);
    assert_contains(outcome.err, complaint);
}

Test(headers, a_variable_category_or_a_wrong_format_does_not_compile) {
    static const char *const compilers[] = {"gcc", "clang", "g++ -x c++", "clang++ -x c++"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        assert_refused("PROFD_ZONE_IN(p, \"zone\", 0)", "constant", compilers[i]);
        assert_refused("PROFD_PLOT_UNIT(\"plot\", 1, p)", "constant", compilers[i]);
        assert_refused("PROFD_MESSAGE(\"%d\", p)", "format", compilers[i]);
    }
}
