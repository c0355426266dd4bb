#include "../export/readers.h"

SYSTEM_SUITE(report);

/* 8 ms in all: 1 in main itself, 6 in the two calls of parse, of which 4 in lex, and 1 in emit. */
#define COMPILER "+main 1000000 +parse 1000000 +lex 4000000 - - +parse 1000000 - +emit 1000000 - -"

static void stage(const char *file, const char *words) {
    run_ok("echo '%s' | profctl record -o %s -- stdin-zones", words, file);
}

/* The picture's frames as an XML parser finds them: left, top, width, shade and title. */
static const char *frames_drawn(const char *options) {
    return run_ok(
        "profctl export --format svg %s | /usr/bin/python3 -c \"\n"
        "import sys, xml.etree.ElementTree as tree\n"
        "for box in tree.parse(sys.stdin.buffer).find('{*}svg/{*}g'):\n"
        "    print(*map(box.get, 'x y width'.split()), box.get('class').rstrip('01234567'),"
        " box[0].text)\"",
        options);
}

Test(report, a_flame_graph_is_a_true_picture_without_its_script) {
    stage("run.profd", COMPILER);
    cr_assert_str_eq(frames_drawn("--db run.profd"), "0.00% 0 100.00% same all: 8.00 ms, 100.0%\n"
                                                     "0.00% 18 100.00% warm main: 8.00 ms, 100.0%\n"
                                                     "0.00% 36 75.00% warm parse: 6.00 ms, 75.0%\n"
                                                     "0.00% 54 50.00% warm lex: 4.00 ms, 50.0%\n"
                                                     "75.00% 36 12.50% warm emit: 1.00 ms, 12.5%");
    assert_contains(frames_drawn("--db run.profd --zone parse"), "18 100.00% warm parse: 6.00 ms");
    assert_contains(frames_drawn("--db run.profd --by thread"), "18 100.00% warm stage: 8.00 ms");
    assert_contains(frames_drawn("--db run.profd --by process"),
                    "18 100.00% warm stdin-zones: 8.00 ms");
}

Test(report, the_page_names_its_store_as_it_was_given_and_not_where_that_is) {
    run_ok(
        "mkdir private-place && cd private-place && profctl record -o run.profd -- scenes frames");
    const char *page = run_ok("cd private-place && profctl report --db run.profd -o -");
    assert_contains(page, "<code>profctl frames --db run.profd --run 1</code>");
    cr_assert_null(strstr(page, "private-place"));
}

Test(report, against_a_base_only_what_changed_has_a_colour) {
    stage("run.profd", COMPILER);
    run_ok("cp run.profd base.profd");
    stage("run.profd", "+main 1010000 +parse 2000000 +lex 1000000 - - +emit 5000000 - -");
    const char *drawn = frames_drawn("--db run.profd --base 1");
    assert_contains(drawn, "same main");
    assert_contains(drawn, "same parse");
    assert_contains(drawn, "less lex");
    assert_contains(drawn, "more emit");
    cr_assert_str_eq(frames_drawn("--db run.profd --base base.profd"), drawn);
    stage("run.profd", "+main 1010000 +parse 2000000 +lex 1010000 - - +emit 4990000 - -");
    drawn = frames_drawn("--db run.profd --base 2");
    cr_assert(!strstr(drawn, "more") && !strstr(drawn, "less"), "%s", drawn);
}

Test(report, a_wide_and_deep_run_gives_a_small_page_that_says_what_it_leaves_out) {
    run_ok("{ for i in $(seq 300); do echo +deep 10000; done; printf -- '-\\n%%.0s' $(seq 300);"
           " awk 'BEGIN { for (i = 0; i < 30000; i++) print \"+a\" i %% 1200, \"+b\" int(i / 1200),"
           " 500 + i %% 77, \"- -\" }'; } | profctl record -o run.profd -- stdin-zones &&"
           " profctl report --db run.profd -o page.html");
    const char *page = read_file("page.html");
    cr_assert_lt(strlen(page), 2000000);
    assert_contains(page, "11,401 paths of");
    assert_contains(page, "Zones more than 200 deep");
    assert_contains(page, "226 more");
    assert_contains(frames_drawn("--db run.profd"), " deep: 3.00 ms");
}

Test(report, thousands_of_processes_give_a_small_page_and_lose_no_column) {
    run_ok("profctl record -o run.profd -- sh -c 'workers 2100; PROFD_LABELS=last=yes workers 1' &&"
           " profctl report --db run.profd -o page.html");
    const char *page = read_file("page.html");
    cr_assert_lt(strlen(page), 300000);
    assert_contains(page, "<dt>Zones</dt><dd>2,101</dd>");
    assert_contains(page, "2,001 more; the command above lists them all");
    cr_assert_str_eq(run_ok("grep -c 'counts from its reset' page.html"), "3");
    assert_contains(page, "More processes than those named");
    assert_contains(run_ok("profctl processes --db run.profd --format html"), "last=yes");
}

Test(report, losses_are_at_the_top_of_the_page_and_of_the_picture) {
    pid_t daemon = start_daemon(),
          program = start("PROFD_ON_FULL=drop PROFD_MEMORY=256K scenes flood 30000");
    wait_until("test -e joined && profctl messages | grep note");
    kill(daemon, SIGSTOP);
    wait_until("touch stopped && test -e flooded");
    kill(daemon, SIGCONT);
    run_ok("touch continued");
    cr_assert_eq(finish(program, 0), 0);
    wait_until("profctl processes | grep exited");
    run_ok("profctl report -o page.html");
    assert_contains(run_ok("sed '/<main>/q' page.html"), "inexact\">Inexact: events were lost");
    const char *listed = run_ok("sed -n '/id=\"losses\"/,/<.section>/p' page.html |"
                                " grep -oP 'value=\"\\K[0-9]+(?=\" style)' | jq -s add");
    cr_assert_eq(strtoll(listed, NULL, 10), integer(ask("query"), "lost"));
    assert_contains(run_ok("profctl export --format svg"), ">Events were lost (frames: ");
}

Test(report, an_empty_run_says_why_and_a_bad_request_leaves_no_file) {
    run_ok("profctl record -o run.profd -- true");
    assert_contains(run_ok("profctl report --db run.profd -o -"), "No process of this run sent");
    assert_contains(run_ok("profctl export --format svg --db run.profd"), "No process of this run");
    const char *const requests[][2] = {
        {"", "needs a file: -o FILE.html"},
        {"-o page.html --base 7", "run 7"},
        {"-o page.html --base absent.profd", "absent.profd"},
        {"-o page.html --base 1 --all", "cannot go with --all"},
        {"-o page.html --by colour", "--by takes one of: zone thread process"},
        {"-o absent/page.html", "cannot write absent/page.html"},
        {"-o run.profd", "is in the way"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        struct outcome outcome = run("profctl report --db run.profd %s", requests[i][0]);
        cr_assert_eq(outcome.status, 2, "%s", requests[i][0]);
        assert_contains(outcome.err, requests[i][1]);
    }
    cr_assert_str_empty(run_ok("find . -name 'page.html*'"));
}

Test(report, it_works_in_a_browser_and_hostile_names_stay_text) {
    need_chromium();
    stage("stdin-zones.profd", COMPILER);
    stage("stdin-zones.profd", "+main 1000000 +parse 2000000 - +emit 5000000 - -");
    run_ok("/usr/bin/python3 -B $SOURCE/tests/system/report/visit.py");
}
