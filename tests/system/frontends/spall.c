#include "building.h"

SYSTEM_SUITE(spall);

#define ZONES                                                                                      \
    "SELECT name, tid, depth, start_ns - min(start_ns) OVER (), duration_ns, text FROM zones "     \
    "ORDER BY start_ns"
#define TIMELINES "SELECT DISTINCT thread FROM zones ORDER BY 1"

Test(spall, the_old_api_keeps_the_callers_microseconds_and_ids) {
    record("spall-user old");
    assert_rows(ZONES, "outer,0,0,0,10000,null inner,0,1,250,1750,x=1 other,7,0,1000,30000,null");
    assert_rows(TIMELINES, "thread 0 (old.spall) thread 7 (process 2, old.spall)");
    assert_rows("SELECT name FROM runs", "traces/old.spall");
    assert_clean();
}

Test(spall, the_current_api_keeps_exact_ticks_names_and_open_zones) {
    record("spall-user current");
    assert_rows(ZONES, "outer,5,0,0,18,null left open,5,0,2,8,null inner,5,1,4,6,x=1");
    assert_rows(TIMELINES, "render (game, new.spall) thread 5 (process 2, new.spall)");
    assert_rows("SELECT count(*) FROM messages WHERE severity = 'warning'", "1");
    /* The caller's epoch is moved into the run. */
    assert_rows("SELECT min(start_ns) BETWEEN 0 AND (SELECT duration_ns FROM runs) FROM zones",
                "1");
    assert_clean();
}

Test(spall, a_time_that_is_no_number_spoils_no_other_zone) {
    record("spall-user nonsense");
    assert_rows("SELECT name, duration_ns FROM zones ORDER BY 1", "(unnamed),0 sound,7000");
    assert_clean();
}

Test(spall, threads_lose_nothing_even_when_they_share_an_id) {
    record("spall-user threads");
    assert_rows("SELECT tid, state, count(*) FROM zones GROUP BY 1, 2 ORDER BY 1",
                "1,closed,5000 2,closed,5000 3,closed,10000");
}

Test(spall, the_file_comes_from_an_export) {
    record("spall-user old");
    run_ok("profctl export --db run.profd --format spall -o out.spall");
    cr_assert_str_eq(run_ok("od -An -tx8 -N16 out.spall"), " 000000000badf00d 0000000000000003");
    cr_assert_str_eq(run_ok("grep -aoE 'outer|inner|other' out.spall | sort"),
                     "inner\nother\nouter");
}

Test(spall, every_call_works_with_no_daemon) {
    run_ok("for scene in old current threads helpers; do spall-user $scene || exit; done");
}

Test(spall, the_header_is_strict_c99_and_cxx11) {
    static const char *const compilers[] = {"gcc -std=c99", "g++ -x c++ -std=c++11",
                                            "clang -std=c99", "clang++ -x c++ -std=c++11"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "-Wpedantic -Wshadow -DPROFD_CHECK_HEADERS_" COMPAT("spall") PROGRAMS
              "spall_user.c" FRONTEND("spall", "profclient-spall"));
        run_ok("./program helpers");
    }
}

/* The real header is written for Microsoft's compiler and for clang. */
#define RPGPT_FLAGS "-DPROFILING -Wno-unknown-pragmas '-D__declspec(kind)=__thread'"

Test(spall, rpgpts_header_records_each_time_it_is_switched_on) {
    FOR_EACH_HEADERS(headers) {
        build(text("gcc " RPGPT_FLAGS " %s", headers),
              COMPAT("spall") PROGRAMS "rpgpt_user.c" FRONTEND("spall", "profclient-spall"));
        record("./program");
        assert_rows("SELECT thread, name, depth, count(*), sum(duration_ns) FROM zones "
                    "GROUP BY 1, 2, 3 ORDER BY 1, 2",
                    "thread 0 (first.spall),L100 frame,0,1,70000 "
                    "thread 0 (first.spall),L101 glyph,1,3,30000 "
                    "thread 0 (second.spall),L100 frame,0,1,70000 "
                    "thread 0 (second.spall),L101 glyph,1,3,30000");
        assert_clean();
    }
}
