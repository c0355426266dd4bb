#include "building.h"

SYSTEM_SUITE(cusp);

/* Leaves the calls and the names of a dump's rows. */
#define WITHOUT_TIMES " | sed -En 's/^ +[0-9]+\\.[0-9]{3} +//p'"

/* The milliseconds in the first or the last row of a dump that ends with @name. */
static double row_ms(const char *dump, const char *name, bool last) {
    const char *ending = text(" %s\n", name);
    const char *at = last ? g_strrstr(dump, ending) : strstr(dump, ending);
    cr_assert_not_null(at, "%s is not in:\n%s", name, dump);
    while (at[-1] != '\n')
        at--;
    return strtod(at, NULL);
}

Test(cusp, a_dump_needs_no_daemon_and_has_every_thread_and_open_scope) {
    const char *dump = run_ok("cusp-user tree | tee dump");
    assert_contains(dump, "Command:  solver --fast\nRun time: ");
    assert_contains(dump, "Overhead: 8 calls x ");
    const char *calls = run_ok("cat dump" WITHOUT_TIMES " | sed 's/Thread .*/Thread/'");
    assert_contains(calls, "1  /Main\n1  `- void solve\n3     `- void multiply\n3        `- dot\n"
                           "1  /Thread\n1  `- dot\n");
    cr_assert_str_eq(run_ok("tail -n 3 dump" WITHOUT_TIMES " | sort"),
                     "1  void solve\n3  void multiply\n4  dot");
}

Test(cusp, scopes_are_zones_under_their_whole_names) {
    record("cusp-user tree");
    assert_rows("SELECT name, depth, count(*) FROM zones GROUP BY 1, 2 ORDER BY 1, 2",
                "dot,0,1 dot,2,3 void multiply(int),1,3 void solve(Matrix&),0,1");
    assert_rows("SELECT text FROM messages", "solver --fast");
    assert_clean();
}

Test(cusp, a_pause_stops_every_open_scope_but_not_a_later_one) {
    char *rest;
    const char *dump = text("%s\n", record("cusp-user pausing"));
    double least = strtod(dump, &rest) * 0.999, most = strtod(rest, &rest) * 1.001 + 0.001;
    double meanwhile = strtod(rest, &rest) * 0.999;
    assert_between(row_ms(dump, "outer", false), least, most);
    assert_between(row_ms(dump, "inner", false), least, most);
    assert_between(row_ms(dump, "inner", true), least, most);
    assert_between(row_ms(dump, "outer", true), 0, most - least);
    cr_assert_geq(row_ms(dump, "meanwhile", false), meanwhile);

    yajl_val ranking = ask("query --db run.profd");
    assert_between(integer(row_named(ranking, "outer"), "total_ns") / 1e6, least, most);
    assert_between(integer(row_named(ranking, "inner"), "total_ns") / 1e6, least, most);
    cr_assert_geq(integer(row_named(ranking, "meanwhile"), "total_ns") / 1e6, meanwhile);
}

Test(cusp, a_reset_forgets_all_but_the_open_scopes) {
    const char *dump = record("cusp-user resetting");
    assert_contains(dump, "Overhead: 2 calls");
    cr_assert(!strstr(dump, "before") && !strstr(dump, "deep"), "%s", dump);
    yajl_val ranking = ask("query --db run.profd");
    assert_integer(row_named(ranking, "after"), "count", 1);
    cr_assert_null(find_row(ranking, "name", "before"));
}

Test(cusp, a_dump_is_sorted_and_bounded_in_functions_threads_and_depth) {
    run_ok("cusp-user crowd >dump");
    cr_assert_str_eq(run_ok("sed '1,/top functions/d' dump | tee top | wc -l"), "50");
    run_ok("sort -csnr top && grep -E '^.{25}[|]- ' dump | sort -csnr && grep -q ' slow$' top");
    cr_assert_str_eq(run_ok("grep -c 'call tree' dump"), "256");
    assert_contains(run_ok("cat dump" WITHOUT_TIMES), "46  /Other threads\n46  `- left open");
    assert_contains(run_ok("head -n 2 dump"), "Overhead: 1385 calls");
}

Test(cusp, a_forked_child_dumps_only_its_own_thread) {
    cr_assert_str_eq(run_ok("cusp-user forking" WITHOUT_TIMES),
                     "1  /Main\n1  `- child's\n1  child's");
}

Test(cusp, under_nvcc_a_scope_waits_for_the_gpu) {
    build("g++", "-D__CUDACC__" COMPAT("cusp") PROGRAMS
          "cusp_user.cpp" FRONTEND("cusp", "profclient-cusp"));
    /* Four scopes end, and there is one dump. */
    cr_assert_str_eq(run_ok("./program resetting | grep -c synchronised"), "5");
}

#define MACROS COMPAT("cusp") PROGRAMS "cusp_macros.cpp"

Test(cusp, every_macro_of_its_header_records) {
    FOR_EACH_HEADERS(headers) {
        build(text("g++ -std=c++98 %s", headers), MACROS FRONTEND("cusp", "profclient-cusp"));
        assert_contains(record("./program one two"), "Command:  ./program one two\n");
        assert_rows("SELECT name, depth, count(*) FROM zones GROUP BY 1, 2 ORDER BY min(start_ns)",
                    "all,0,1 round,1,3 void scoped(Number) [with Number = int],2,3 "
                    "void started(),1,1 described,2,1 raw,3,1");
        assert_rows("SELECT step, count(*) FROM pauses GROUP BY 1 ORDER BY 1", "pause,4 resume,4");
        assert_clean();
    }
}

Test(cusp, switched_off_its_header_needs_no_library) {
    FOR_EACH_HEADERS(headers) {
        build(text("clang++ -DPROFD_DISABLE %s", headers), MACROS);
        cr_assert_str_eq(run_ok("./program"), "");
    }
}
