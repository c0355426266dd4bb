#include "queries.h"

SYSTEM_SUITE(documented_api);

#define HEADER "$SOURCE/include/profd/profd.h"
#define C_HEADERS "$SOURCE/include/profd/*.h"

static const char *declared_functions(void) {
    const char *names =
        run_ok("sed -n 's/^PROFD_API .*\\(profd_[a-z_]*\\)(.*/\\1/p' " C_HEADERS " | sort");
    assert_contains(names, "profd_zone_begin\n");
    return names;
}

static void assert_documented(const char *lines) {
    g_auto(GStrv) names = g_strsplit(lines, "\n", 0);
    const char *manual = run_ok("cat $SOURCE/docs/api.md");
    cr_assert_gt(g_strv_length(names), 0);
    for (char **name = names; *name; name++)
        cr_expect(g_regex_match_simple(text("\\b%s\\b", *name), manual, 0, 0),
                  "docs/api.md lacks %s", *name);
}

Test(documented_api, the_declared_functions_are_those_exported_versioned_and_disabled) {
    const char *declared = declared_functions();
    cr_assert_str_eq(run_ok("nm -D --defined-only $BUILD/client/libprofclient.so | sed -n 's/.* "
                            "\\(profd_.*\\)@@PROFD_.*/\\1/p' | sort"),
                     declared);
    cr_assert_str_eq(run_ok("grep -o 'profd_[a-z_]*' $SOURCE/client/libprofclient.map | sort"),
                     declared);
    cr_assert_str_eq(
        run_ok("sed -n 's/^#define \\(profd_[a-z_]*\\)(.*/\\1/p' " C_HEADERS " | sort"), declared);
}

static const char *public_macros(const char *flags) {
    return run_ok(
        "g++ %s -dM -E $SOURCE/include/profd/profd.hpp | sed -n 's/^#define "
        "\\(PROFD_[A-Z_]*[A-Z]\\)[ (].*/\\1/p' | grep -vE '^PROFD_(API|DISABLE|PROFD_H.*)$' | sort",
        flags);
}

Test(documented_api, every_macro_is_there_when_disabled_and_is_used_by_the_header_tests) {
    const char *macros = public_macros("");
    cr_assert_str_eq(public_macros("-DPROFD_DISABLE"), macros);
    g_auto(GStrv) names = g_strsplit(macros, "\n", 0);
    const char *programs = run_ok("cat $SOURCE/tests/programs/api/every_*");
    for (char **name = names; *name; name++)
        cr_expect(g_str_has_prefix(*name, "PROFD_VERSION") ||
                      g_regex_match_simple(text("\\b%s\\b", *name), programs, 0, 0),
                  "%s is not tested", *name);
}

Test(documented_api, it_covers_every_function_macro_constant_class_and_variable) {
    assert_documented(declared_functions());
    assert_documented(public_macros(""));
    assert_documented(
        run_ok("sed -n '/^enum/,/^#/p' " HEADER " | grep -v '^#' | grep -ow 'PROFD_[A-Z_]*[A-Z]'"));
    assert_documented(run_ok(
        "sed -n 's/^\\(template.*> \\)*class \\([a-z_]*[a-z]\\) [{:].*/\\2/p' " HEADER "pp"));
    assert_documented(run_ok(
        "grep -o '\"PROFD_[A-Z_]*[A-Z]\"' $SOURCE/client/core/system/settings.c | tr -d '\"'"));
}

Test(documented_api, the_game_loop_records_its_frames_and_sparks) {
    record("-- example-game-loop");
    assert_rows("SELECT name, count(*) FROM zones GROUP BY 1", "draw,120 physics,120 spawn,120");
    assert_rows("SELECT count(*) FROM frames", "120");
    assert_rows("SELECT max(value) FROM plots WHERE name = 'sparks alive'", "290");
    assert_rows("SELECT step, count(*) FROM allocations GROUP BY 1", "alloc,1200 free,910");
    assert_rows("SELECT count(*) FROM messages", "2");
    assert_clean();
}

Test(documented_api, the_server_records_each_request) {
    record("-- example-server");
    assert_rows("SELECT name, count(*), count(DISTINCT text) FROM zones GROUP BY 1",
                "accept,200,0 handle,200,200");
    assert_rows("SELECT name, state, thread, count(*) FROM spans GROUP BY 1, 2, 3",
                "request,closed,worker,200");
    assert_rows("SELECT DISTINCT name FROM locks", "request queue");
    assert_rows(LOCK_OVERLAPS, "0");
    assert_clean();
}
