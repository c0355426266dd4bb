/* How symbols become names, which must be the same for zones and for samples. */
#include "common.h"

SAMPLING_SUITE(names);

#define BUSY "-g -O2 -I$SOURCE/tests/programs/sampling -include busy.h "
#define TRACED "-finstrument-functions -finstrument-functions-exclude-file-list=busy.h "

static void write_source(const char *path, const char *content) {
    cr_assert(g_file_set_contents(path, content, -1, NULL));
}

static void assert_named_in_both(const char *name) {
    row_named(ASK("query"), name);
    cr_assert_gt(samples_of(ASK("samples"), name), 0, "%s", name);
}

Test(names, each_languages_symbols_are_demangled_and_clones_lose_their_suffixes) {
    static const char *const cases[][2] = {
        {"_ZN6shapes4areaEi.isra.0.cold", "shapes::area(int)"},
        {"_ZN4demo4spin17h0123456789abcdefE", "demo::spin"},
        {"_ZN33_$LT$demo..A$u20$as$u20$$u42$$GT$3run17h0123456789abcdefE.llvm.77",
         "<demo::A as B>::run"},
        {"_RNvNtCs1234_4demo5inner4work.llvm.123", "demo::inner::work"},
        {"_D4demo4spinFiZv", "demo.spin(int)"},
        {"__physics_MOD_step.constprop.0", "physics::step"},
        {"mix.part.0.constprop.3.lto_priv.0", "mix"},
        {"nested.1", "nested"},
        {"main._omp_fn.1", "main._omp_fn.1"},
        {"duk__plain_c", "duk__plain_c"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    g_autoptr(GString) source = g_string_new(NULL), calls = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_string_append_printf(source,
                               "KEPT void f%zu(void) __asm__(\"%s\");"
                               " void f%zu(void) { burn(20); }\n",
                               i, cases[i][0], i);
        g_string_append_printf(calls, "f%zu();", i);
    }
    write_source("app.c", text("%s int main(void) { %s }", source->str, calls->str));
    run_ok("gcc " BUSY TRACED "app.c && " RECORD "--functions -- ./a.out");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_named_in_both(cases[i][1]);
}

Test(names, the_clones_of_a_function_share_its_row) {
    write_source("app.c", "static __attribute__((noinline)) void mix(int ms) { burn(ms); }\n"
                          "int main(void) { for (int i = 0; i < 9; i++) mix(3), mix(4); }");
    run_ok("gcc " BUSY "-O3 --param ipa-cp-eval-threshold=1 app.c && " RECORD "-- ./a.out");
    cr_assert_str_eq(run_ok("nm a.out | grep -c mix.constprop"), "2");
    assert_burnt(ASK("samples"), "mix", 63);
    cr_assert_str_eq(run_ok("profctl samples --db run.profd --format csv | grep -c mix"), "1");
}

Test(names, a_static_that_calls_its_namesake_stays_apart_with_or_without_debug_information) {
    write_source("other.c", "static KEPT void work(void) { burn(90); }\n"
                            "void other(void) { work(); }");
    write_source("app.c", "void other(void);\n"
                          "static KEPT void work(void) { burn(30); other(); NOT_LAST(); }\n"
                          "int main(void) { work(); }");
    const char *debug[] = {"-g", "-g0"};
    for (size_t i = 0; i < G_N_ELEMENTS(debug); i++) {
        run_ok("gcc -c " BUSY "%s other.c && gcc " BUSY TRACED "%s app.c other.o && rm -f run.profd"
               " && " RECORD "--functions --skip other -- ./a.out",
               debug[i], debug[i]);
        const char *questions[] = {"samples", "query"};
        for (size_t j = 0; j < G_N_ELEMENTS(questions); j++)
            cr_assert_str_eq(
                run_ok("profctl %s --db run.profd --format json | jq -r '.rows[] | select(.name =="
                       " \"work\" and (.self_cpu_ns // .self_ns) > 10e6) | .file' | sed 's,.*/,,'",
                       questions[j]),
                "other.c\napp.c", "%s, built with %s", questions[j], debug[i]);
    }
}

Test(names, a_function_with_lines_in_two_files_is_one_and_two_statics_of_one_name_are_two) {
    write_source("other.c", "static KEPT void work(void) { burn(30); }\n"
                            "void other(void) { work(); }");
    write_source("app.c", "void other(void);\n"
                          "static KEPT void work(void) { burn(30);\n"
                          "#line 7 \"grammar.y\"\n"
                          "burn(60); }\n"
                          "int main(void) { work(), other(); }");
    run_ok("gcc " BUSY "app.c other.c && " RECORD "-- ./a.out");
    cr_assert_str_eq(run_ok("profctl query --top 0 --db run.profd --format csv | grep ^work, |"
                            " grep -o '[a-z]*[.][cy],' | sort | paste -sd' '"),
                     "app.c, other.c,");
    assert_contains(run_ok("profctl samples --db run.profd --by line --top 0"), "grammar.y:7");
}

Test(names, very_long_names_are_demangled_and_stay_distinct) {
    /* Box's argument spells out as 2^depth words, and the two names differ only in the middle. */
    write_source("app.cpp",
                 "template <int...> struct List {};\n"
                 "template <int N, int... I> struct Make : Make<N - 1, N, I...> {};\n"
                 "template <int... I> struct Make<0, I...> { using type = List<I...>; };\n"
                 "template <class, class> struct Pair {};\n"
                 "template <int N> struct Tree { using half = typename Tree<N - 1>::type;\n"
                 "                               using type = Pair<half, half>; };\n"
                 "template <> struct Tree<0> { using type = int; };\n"
                 "template <class...> struct Box { static KEPT void run() { burn(20); } };\n"
                 "int main() { using T = Tree<11>::type; Box<Make<300>::type>::run();\n"
                 "             Box<T, char, T>::run(); Box<T, long, T>::run(); }");
    run_ok("g++ " BUSY TRACED "app.cpp && " RECORD "--functions -- ./a.out");
    cr_assert_str_eq(sql_cell("--db run.profd",
                              "SELECT count(*) FROM (SELECT name FROM zones INTERSECT"
                              " SELECT name FROM samples) WHERE name LIKE 'Box<%>::run()'"),
                     "3");
}

Test(names, a_symbol_that_stands_for_gigabytes_is_left_mangled) {
    /* Each argument is a pair of the argument before it. */
    g_autoptr(GString) symbol = g_string_new("_Z1f1PIiiE");
    for (int i = 0; i < 34; i++) {
        char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        g_string_append_printf(symbol, "S_IS%c_S%c_E", last, last);
    }
    write_source("app.c", text("KEPT void f(void) __asm__(\"%s\"); void f(void) { burn(20); }\n"
                               "int main(void) { f(); }",
                               symbol->str));
    run_ok("gcc " BUSY TRACED "app.c && " RECORD "--functions -- ./a.out");
    assert_named_in_both(symbol->str);
}

Test(names, folded_functions_are_all_listed_and_aliases_are_not) {
    write_source("app.c",
                 "KEPT void left(void) { burn(20); }\n"
                 "void right(void) __attribute__((alias(\"left\")));\n"
                 "KEPT void __impl(void) { burn(21); }\n"
                 "void work(void) __attribute__((weak, alias(\"__impl\")));\n"
                 "void work64(void) __attribute__((weak, alias(\"__impl\")));\n"
                 "KEPT void _Z1av(void) { burn(22); }\n"
                 "#define ALSO(name) void name(void) __attribute__((weak, alias(\"_Z1av\")));\n"
                 "ALSO(_Z1bv) ALSO(_Z1cv) ALSO(_Z1dv) ALSO(_Z1ev)\n"
                 "int main(void) { right(); work64(); _Z1ev(); }");
    run_ok("gcc " BUSY TRACED "app.c && " RECORD "--functions -- ./a.out");
    assert_named_in_both("left | right");
    assert_named_in_both("work");
    assert_named_in_both("a() | b() | c() | (2 more)");
}

Test(names, generated_code_has_the_name_that_its_perf_map_gave_it_then) {
    run_ok(RECORD "-- sh -c 'echo $$ >pid; exec jit \"profctl samples\"';"
                  " rm /tmp/perf-$(cat pid).map");
    yajl_val answer = ASK("samples");
    assert_burnt(answer, "JS:*first app.js:1", 40);
    assert_burnt(answer, "in its place", 40);
    assert_burnt(answer, "in a new map", 40);
    assert_contains(usual_stack("in its place"), "in its place < run_code < main < ");
}

Test(names, another_users_perf_map_is_not_believed) {
    if (run("touch file && chown 61001 file").status != 0)
        cr_skip_test("only root can give a file away");
    run_ok(RECORD "-- sh -c 'echo $$ >pid; install -o 61001 /dev/null /tmp/perf-$$.map &&"
                  " exec jit true'; rm /tmp/perf-$(cat pid).map");
    yajl_val answer = ASK("samples");
    cr_assert_null(find_row(answer, "module", "[jit]"));
    assert_burnt(answer, "(generated code)", 120);
}
