#include "harness.h"

SYSTEM_SUITE(output);

#define ODD_NAMES                                                                                  \
    "'a,b' 'say \"hi\"' \"$(printf 'two\\nlines')\" \"$(printf '\\033[31mred')\" '物理演算' "  \
    "'</script>' '=1+1' \"$(printf 'bad\\377byte')\" \"it's\" '%%s%%n'"

/* Runs it with a terminal of that width as its output. */
static const char *on_terminal(int columns, const char *command) {
    return run_ok("script -qec 'stty cols %d; %s' /dev/null | tr -d '\\r'", columns, command);
}

Test(output, odd_names_stay_text_in_json_csv_and_sql) {
    run_ok("profctl record -o run.profd -- odd-names " ODD_NAMES
           " && profctl query --db run.profd --format json >json &&"
           " profctl query --db run.profd --format csv >csv && profctl export --db run.profd "
           "--format sqlite -o plain.db");
    run_ok("/usr/bin/python3 - <<'END'\n"
           "import csv, json, sqlite3\n"
           "names = {'a,b', 'say \"hi\"', 'two\\nlines', '\\x1b[31mred', '物理演算', '</script>', "
           "'=1+1',\n"
           "         'bad\\ufffdbyte', \"it's\", '%%s%%n'}\n"
           "assert {row['name'] for row in json.load(open('json', encoding='utf-8'))['rows']} == "
           "names\n"
           "assert '</script>' not in open('json', encoding='utf-8').read()\n"
           "in_csv = {row['name'] for row in csv.DictReader(open('csv', newline='', "
           "encoding='utf-8'))}\n"
           "assert in_csv == names - {'=1+1'} | {\"'=1+1\"}, in_csv\n"
           "assert {row[0] for row in sqlite3.connect('plain.db').execute('SELECT name FROM "
           "zones')} == names\n"
           "END");
}

Test(output, odd_names_cannot_steer_the_terminal) {
    struct outcome recorded = run("profctl record -o run.profd -- odd-names " ODD_NAMES);
    const char *outputs[] = {recorded.err, run_ok("profctl query --db run.profd"),
                             run_ok("profctl tree --db run.profd"),
                             run_ok("profctl runs --db run.profd"),
                             on_terminal(80, "profctl query --db run.profd --format csv")};
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        cr_assert_null(strchr(outputs[i], '\033'), "%s", outputs[i]);
        cr_assert(g_utf8_validate(outputs[i], -1, NULL));
    }
    assert_contains(outputs[1], "two\\nlines");
    assert_contains(outputs[1], "\\x1b[31mred");
}

Test(output, tables_fit_the_terminal_with_units_and_bars) {
    run_ok("profctl record -o run.profd -- sh -c 'ten-rounds; odd-names "
           "物理演算物理演算物理演算物理演算物理演算物理演算 %0300d'",
           0);
    const char *commands[] = {"query", "tree"};
    for (int columns = 50; columns <= 140; columns += 30) {
        for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
            const char *table =
                on_terminal(columns, text("NO_COLOR=1 profctl %s --db run.profd", commands[i]));
            cr_assert(g_file_set_contents("table", table, -1, NULL));
            assert_between(strtol(run_ok("LC_ALL=C.UTF-8 wc -L <table"), NULL, 10), columns * 0.5,
                           columns);
            assert_contains(table, " ms");
            if (columns >= 80)
                assert_contains(table, "██");
        }
    }
}

Test(output, colour_is_for_terminals_and_no_color_turns_it_off) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    setenv("TERM", "xterm", 1);
    assert_contains(on_terminal(80, "profctl query --db run.profd"), "\033[");
    cr_assert_null(strchr(on_terminal(80, "NO_COLOR=1 profctl query --db run.profd"), '\033'));
    cr_assert_null(strchr(run_ok("profctl query --db run.profd"), '\033'));
}

Test(output, csv_json_the_daemon_and_the_file_give_the_same_figures) {
    pid_t daemon = start_daemon();
    run_ok("profctl record -- ten-rounds");
    const char *from_daemon = run_ok("profctl query --format json; profctl tree");
    const char *from_json = run_ok("profctl query --format json | jq -r '.rows[] | [.[]] | map(if "
                                   ". == null then \"\" else tostring end) | join(\",\")'");
    cr_assert_str_eq(run_ok("profctl query --format csv | tail -n +2"), from_json);
    finish(daemon, SIGTERM);
    cr_assert_str_eq(
        run_ok("profctl query --db store.db --format json; profctl tree --db store.db"),
        from_daemon);
}

Test(output, the_columns_of_the_first_release_keep_their_places_in_csv) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    cr_assert(g_str_has_prefix(
        run_ok("profctl query --by process --db run.profd --format csv"),
        "name,file,line,count,total_ns,self_ns,on_cpu_ns,blocked_ns,preempted_ns,min_ns,p50_ns,"
        "p90_ns,p99_ns,max_ns,running_ns,open,abandoned,category,near_overhead,pid,process,"));
    cr_assert(g_str_has_prefix(run_ok("profctl tree --db run.profd --format csv"),
                               "count,total_ns,self_ns,running_ns,name,depth,file,line,"));
}

Test(output, every_command_has_help_with_examples) {
    g_auto(GStrv) commands = g_strsplit(
        run_ok("profctl --help | sed -n '/^Examples/q; s/^  \\([a-z]*\\) .*/\\1/p'"), "\n", -1);
    cr_assert(g_strv_contains((const char *const *)commands, "record") &&
              g_strv_length(commands) > 8);
    for (char **command = commands; *command; command++)
        assert_contains(run_ok("profctl %s --help | sed '1,/^Examples/d'", *command),
                        text("profctl %s", *command));
    assert_contains(run_ok("profd --help"), "Examples:");
}

Test(output, a_command_in_a_note_is_not_broken_across_lines) {
    run_ok("profctl record -o run.profd -- odd-names only");
    for (int columns = 40; columns < 80; columns += 9) {
        const char *shown = run_ok("COLUMNS=%d profctl samples --db run.profd", columns);
        assert_contains(shown, "`profctl record --sample`");
        assert_contains(shown, "`profctl sample PID`");
    }
    assert_contains(notes(ask("query --db run.profd --since 1h")), "past the run's end");
}

Test(output, a_closed_pipe_ends_it_quietly) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    struct outcome outcome =
        run("trap '' PIPE; profctl sql --db run.profd --format csv 'WITH RECURSIVE n(i) AS"
            " (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n' | head -2");
    cr_assert_str_eq(outcome.out, "i\n1\n");
    cr_assert_str_empty(outcome.err);
}

Test(output, each_note_has_a_code_and_a_severity_from_a_daemon_as_from_a_file) {
    start_daemon();
    run_ok("zones-script write one 1 write two 1 && zones-script deny memfd_create write three 1");
    const char *const sources[] = {"", "--db store.db"};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        cr_assert_str_eq(
            run_ok("profctl query --all --top 1 %s --format json | jq -r '[.notes, .note_codes] |"
                   " transpose[] | select(.[1].code != \"near_cost\") |"
                   " [.[1].code, .[1].severity, .[0][:7]] | join(\",\")'",
                   sources[i]),
            "more_rows,info,1 more;\nunfinished,inexact,Inexact");
}
