#include "tracy_common.h"

SYSTEM_SUITE(macros);

#define ZONES                                                                                      \
    "SELECT name, depth, color, replace(text, char(10), '|'), value, stack NOT NULL FROM zones "
#define IN_CXX "WHERE thread = 'c++ thread' ORDER BY start_ns, depth"
#define IN_C "WHERE thread = 'c thread' ORDER BY "
#define MESSAGES "info,null m,null L,null C,1 LC,2 S,null LS,null CS,3 LCS,4"
#define STARTS_IN_PROGRAM "substr(stack, 1, instr(stack, char(10))) GLOB '*every_macro.c*'"
#define FRAMES "frame,mark tick,mark job,start job,finish"
#define ALLOCATIONS                                                                                \
    "SELECT name, step, count(*), sum(iif(step = 'alloc', size_bytes, 0)) FROM allocations "
#define POOLS                                                                                      \
    "a,free,1,0 b,free,1,0 c,free,1,0 d,free,1,0 heap,alloc,4,15 heap,free,4,0 pool,alloc,4,240 "  \
    "pool,free,4,0"
#define LOCKS "SELECT name, step || iif(shared, '*', '') FROM locks "

static void assert_c_macros_are_recorded(void) {
    assert_clean();
    assert_rows(
        ZONES IN_C "depth",
        "zones,0,null,text,null,0 N,1,null,null,2,0 renamed,2,64,null,null,0 "
        "zones,3,68,null,null,1 NS,4,null,null,null,1 zones,5,66,null,null,1 NCS,6,67,null,1,1");
    assert_rows("SELECT name, step FROM frames " IN_C "time_ns", FRAMES);
    assert_rows("SELECT name, value, nullif(unit, '') FROM plots " IN_C "time_ns",
                "load,12.5,% float,0.25,null int,-3,null");
    assert_rows("SELECT text, color FROM messages " IN_C "time_ns", MESSAGES);
    assert_rows(ALLOCATIONS "WHERE thread = 'c thread' GROUP BY 1, 2", POOLS);
    assert_rows("SELECT text FROM messages WHERE thread = 'c thread' AND " STARTS_IN_PROGRAM
                " ORDER BY time_ns",
                "S LS CS LCS");
    assert_rows(LOCKS IN_C "time_ns", "c lock,acquired locks,marked c lock,failed c lock,released "
                                      "c lock,acquired c lock,released");
    assert_rows("SELECT thread FROM zones WHERE name = 'in c fiber'", "c fiber");
}

Test(macros, every_c_macro_is_recorded) {
    record("-- tracy-every-macro");
    assert_c_macros_are_recorded();
}

Test(macros, every_cxx_zone_has_its_name_depth_and_details) {
    cr_assert_str_eq(record("-- tracy-every-macro"), "1 1");
    assert_rows(
        ZONES IN_CXX,
        "scoped,0,null,null,null,0 N,1,16,text|1,42,0 renamed,1,128,null,null,0 NC,1,17,null,1,0 "
        "S1,1,null,null,null,1 NS,1,null,null,null,1 scoped,1,18,null,null,1 NCS,1,19,null,null,1 "
        "named,0,null,outer,null,0 N,1,null,formatted,null,0 V,2,32,null,null,0 "
        "VF2,3,null,null,null,1 NS,4,36,null,null,1 named,5,34,null,0,1 NCS,6,35,null,null,1 "
        "transient,0,null,null,null,0 transient,1,null,null,null,1 T0,2,null,null,null,0 "
        "T1,2,null,null,null,0 T2,2,null,null,null,1 TNC,3,48,null,null,0 by hand,4,49,null,null,0 "
        "copied,5,50,null,null,0 between,0,null,null,null,0");
    assert_rows("SELECT file, line FROM zones WHERE name IN ('by hand', 'copied') ORDER BY line",
                "f.cpp,7 g.cpp,8");
    assert_rows("SELECT line FROM zones WHERE name = 'NC'",
                run_ok("grep -n 'ZoneScopedNC(' " PROGRAMS "every_macro.cpp | cut -d: -f1"));
    assert_rows("SELECT thread, state FROM zones WHERE name = 'in fiber'", "fiber,closed");
    assert_integer(row_named(ask("query --db run.profd --top 100"), "T1"), "count", 1);
}

Test(macros, every_other_cxx_macro_is_recorded) {
    record("-- tracy-every-macro");
    assert_rows("SELECT name, step FROM frames WHERE thread != 'c thread' ORDER BY time_ns",
                FRAMES);
    assert_rows(
        "SELECT name, value, nullif(unit, '') FROM plots WHERE line AND thread != 'c thread' "
        "ORDER BY time_ns",
        "heap size,9007199254740993,bytes float,0.5,null P0,1.5,null P1,1.5,null");
    assert_rows("SELECT text, color FROM messages WHERE thread != 'c thread' ORDER BY time_ns",
                "program name: every macro,null " MESSAGES);
    assert_rows(ALLOCATIONS "WHERE thread != 'c thread' GROUP BY 1, 2", POOLS);
    assert_rows("SELECT text FROM messages WHERE thread != 'c thread' AND " STARTS_IN_PROGRAM
                " ORDER BY time_ns",
                "S LS CS LCS");
    assert_rows(
        LOCKS "WHERE thread != 'c thread' ORDER BY time_ns",
        "std::mutex plain,acquired locks,marked described,acquired described,released "
        "std::shared_timed_mutex "
        "table,acquired* custom,acquired custom,failed* custom,released std::shared_timed_mutex "
        "table,released* std::mutex plain,released");
}

Test(macros, a_mark_names_the_holder_and_not_the_lock) {
    record("-- tracy-conditions");
    assert_clean();
    yajl_val holders = ask("locks --db run.profd --by holder");
    yajl_val marked = find_row(holders, "function", "marked");
    cr_assert_str_eq(string(marked, "name"), "wrapped");
    assert_integer(marked, "count", 2);
    cr_assert_gt(integer(marked, "hold_ns"), 0);
    cr_assert_eq(integer(marked, "line"),
                 atoi(run_ok("grep -n -m1 'LockMark(' " PROGRAMS "conditions.cpp")));
    assert_integer(find_row(ask("postmortem --db run.profd"), "state", "held"), "line",
                   integer(find_row(holders, "function", "main"), "line"));
}

Test(macros, with_no_daemon_a_program_runs_unconnected) {
    cr_assert_str_eq(run_ok("tracy-every-macro && tracy-newer && tracy-binding 10"), "1 0");
}

Test(macros, those_of_older_and_newer_releases_are_recorded_and_gpu_zones_are_not) {
    record("-- tracy-newer");
    assert_clean();
    assert_rows(ZONES "ORDER BY start_ns, depth",
                "name 1,0,null,text 2,null,0 old,0,null,null,null,0 old copied,1,null,null,null,0");
    assert_rows("SELECT name, nullif(category, ''), state FROM spans ORDER BY name",
                "load map,null,closed play,level 1,closed");
    assert_rows("SELECT severity, color, text FROM messages ORDER BY time_ns",
                "warning,5,whole error,null,cut");
    assert_rows(LOCK_STEPS "WHERE name = 'table' ORDER BY time_ns",
                "acquired* acquired* released* failed waiting released* acquired released acquired "
                "released");
    assert_rows(LOCK_STEPS "WHERE name = 'simple' ORDER BY time_ns", "waiting acquired released");
}

Test(macros, modules_built_with_different_flags_share_zones_and_locks) {
    record("-- tracy-modules");
    assert_clean();
    assert_rows("SELECT name, depth, state, stack NOT NULL FROM zones ORDER BY depth",
                "handed over,0,closed,0 inner,1,closed,1");
    assert_rows("SELECT name, step, stack NOT NULL FROM locks ORDER BY time_ns",
                "handed over,acquired,0 handed over,released,0 handed over,acquired,1 handed "
                "over,released,0");
}

Test(macros, tracy_callstack_gives_every_event_a_stack_from_its_own_line) {
    record("-- tracy-modules");
    assert_rows("SELECT stack GLOB 'finish*module.cpp:' || line || ')?main (*' FROM (SELECT line, "
                "stack FROM zones WHERE depth UNION ALL SELECT line, stack FROM messages UNION ALL "
                "SELECT line, stack FROM allocations)",
                "1 1 1 1");
}

Test(macros, a_binding_keeps_more_locations_than_the_table_holds) {
    record("-- tracy-binding 40000");
    assert_clean();
    assert_rows("SELECT count(*), count(DISTINCT name), sum(substr(name, 5)) FROM zones WHERE file "
                "= 'job.rs' AND line = 5 AND depth = 1",
                "40000,40000,799980000");
    assert_rows(ZONES "WHERE line != 5 ORDER BY depth",
                "run,0,null,null,null,0 stack,1,9,null,null,1");
    assert_rows(ALLOCATIONS "GROUP BY 1, 2",
                "arena,alloc,1,6 arena,free,1,0 heap,alloc,1,5 heap,free,1,0");
}

/* Tracy 0.13.1's header does not declare the sampling calls that its own macros make. */
Test(macros, code_compiled_against_the_real_c_header_is_recorded_by_our_library) {
    need_real_tracy();
    need_plain_libraries();
    run_ok("echo 'void c_macros(void); int main(void) { c_macros(); }' > main.c && cc -g "
           "-DTRACY_ENABLE -DTRACY_FIBERS -DWITHOUT_SAMPLING" THEIRS "main.c " PROGRAMS
           "every_macro.c" LIBRARIES);
    record("-- ./a.out");
    assert_c_macros_are_recorded();
}

Test(macros, lua_scripts_are_recorded) {
    if (run("command -v tracy-script").status != 0)
        cr_skip_test("it needs liblua5.4-dev");
    record("-- tracy-script \"tracy.ZoneEnd() function f() tracy.ZoneBegin() tracy.ZoneText('t') "
           "tracy.ZoneBeginNS('n', 4) tracy.Message('m') tracy.ZoneEnd() tracy.ZoneBeginS(4) "
           "tracy.ZoneName('r') tracy.ZoneEnd() tracy.ZoneEnd() end f()\"");
    assert_rows("SELECT name, depth, text, state FROM zones ORDER BY start_ns, depth",
                "f,0,t,closed n,1,null,closed r,1,null,closed");
    assert_rows("SELECT text, zone FROM messages", "m,n");
    run_ok("rm run.profd && tracy-script-off \"tracy.ZoneBeginN((')')) x = 1 tracy.ZoneEnd() x = x "
           "+ 1\"");
    record("-- tracy-script 'function g() end function f() g() g() end f()' hook");
    assert_rows("SELECT name, depth, state FROM zones WHERE depth ORDER BY start_ns, depth",
                "f,1,closed g,2,closed g,2,closed");
}
