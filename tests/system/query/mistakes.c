#include "common.h"

SYSTEM_SUITE(mistakes);

Test(mistakes, each_kind_is_listed_with_its_line_zone_and_advice) {
    g_auto(GStrv) lines = g_strsplit(play("mistakes"), "\n", -1);
    yajl_val answer = ASK("mistakes");
    assert_rows(answer, 11);
    for (char **line = lines; **line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 2);
        yajl_val row = find_row(answer, "kind", words[0]);
        cr_assert_not_null(row, "no %s", words[0]);
        assert_integer(row, "line", strtol(words[1], NULL, 10));
        assert_integer(row, "count", strcmp(words[0], "unbalanced_frame") == 0 ? 2 : 1);
        assert_contains(string(row, "file"), "mistakes.c");
        assert_contains(notes(answer), text("%s: %s.", words[0], string(row, "advice")));
        if (strcmp(words[0], "ended_elsewhere") != 0)
            assert_contains(string(row, "path"), "careless");
    }
    assert_string(find_row(answer, "kind", "abandoned"), "name", "left open");
    assert_string(find_row(answer, "kind", "abandoned"), "zone", "early return");
}

Test(mistakes, follow_the_filters_and_are_mentioned_by_the_answers_that_they_touch) {
    play("mistakes");
    assert_rows(ASK("mistakes --zone 'early*'"), 1);
    assert_string(row_at(ASK("mistakes --thread thief"), 0), "kind", "ended_elsewhere");
    assert_rows(ASK("mistakes --until 0"), 0);
    const char *const questions[] = {"query",  "tree",     "memory", "locks",
                                     "frames", "messages", "plots",  "fibers"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++)
        assert_contains(notes(ASK("%s", questions[i])), "profctl mistakes");
}

/* Runs the first command in backticks that @command prints, and returns what that prints. */
static const char *paste_from(const char *command) {
    return run_ok("eval \"$(%s 2>&1 | grep -o '`profctl [^`]*`' | head -1 | tr -d '`')\" 2>&1",
                  command);
}

Test(mistakes, a_suggested_command_reads_the_file_and_the_run_that_were_asked_about) {
    run_ok("profctl record -o 'a b' -- scenes mistakes && profctl record -o 'a b' -- scenes frames"
           " && profctl pin --db 'a b' 1");
    const char *const cases[][2] = {
        {"query --run 1", "early return"},
        {"tree --all", "early return"},
        {"diff 1 2", "early return"},
        {"query --process absent", "2 runs; 2 processes"},
        {"export --format folded --run 1 --process absent", "run 1: scenes mistakes"},
        {"explain --frame 9999", "run 2: scenes frames"},
        {"query --run 9", "scenes frames"},
        {"rm 1", "unpinned"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *pasted = paste_from(text("profctl %s --db 'a b'", cases[i][0]));
        assert_contains(pasted, cases[i][1]);
    }
}

Test(mistakes, a_note_has_its_values_and_its_command_as_data_from_a_daemon_as_from_a_file) {
    start_daemon();
    run_ok("profctl record -- scenes mistakes && profctl record -- scenes frames");
    const char *note = " --format json | jq -c '.note_codes[] | select(.values.abandoned) |"
                       " [.values.abandoned, .command]'";
    cr_assert_str_eq(run_ok("profctl query --run 1%s", note),
                     "[1,[\"profctl\",\"mistakes\",\"--run\",\"1\"]]");
    cr_assert_str_eq(run_ok("profctl query --db store.db --all%s", note),
                     "[1,[\"profctl\",\"mistakes\",\"--db\",\"store.db\",\"--all\"]]");
    assert_contains(run("profctl explain --run 2 --frame 9999").err,
                    "try `profctl frames --by frame --run 2`");
    assert_contains(run_ok("profctl report --db store.db --run 1 -o page.html && cat page.html"),
                    "<code>profctl mistakes --db store.db --run 1</code>");
}

Test(mistakes, a_name_that_looks_like_a_suggested_command_is_left_alone) {
    run_ok("profctl record -o file -- scenes frames");
    assert_contains(run_ok("profctl query --db file --process '`profctl runs`'"),
                    "matches '`profctl runs`'; see `profctl processes --all --db file`.");
}

Test(mistakes, a_careful_program_has_none) {
    play("leaks");
    yajl_val answer = ASK("mistakes");
    assert_rows(answer, 0);
    cr_assert(boolean(answer, "exact"));
    assert_contains(notes(answer), "No mistakes");
}
