#include "common.h"

SYSTEM_SUITE(every_answer);

static const struct view {
    const char *question, *scene, *when_empty;
} views[] = {
    {"memory", "leaks", "No memory events"},
    {"memory --by path", "leaks", "No memory events"},
    {"locks", "contention", "No lock events"},
    {"locks --by holder", "contention", "No lock events"},
    {"locks --by thread", "contention", "No lock events"},
    {"frames", "frames", "No frames"},
    {"frames --by frame --top 9", "frames", "No frames"},
    {"plots --thread main", "plots", "No plots"},
    {"plots --by value --thread main --top 9", "plots", "No plots"},
    {"messages", "messages", "No messages"},
    {"fibers", "fibers", "No fibers"},
    {"fibers --by fiber", "fibers", "No fibers"},
    {"flows", "flows", "No flows"},
    {"flows --by flow", "flows", "No flows"},
    {"calls --zone download", "fibers"},
    {"call --zone download", "fibers"},
    {"mistakes", "mistakes", "No mistakes"},
    {"postmortem", "spans"},
};

#define FOR_EACH_VIEW(view)                                                                        \
    for (const struct view *view = views; view < views + G_N_ELEMENTS(views); view++)

static const char *record_once(const struct view *view) {
    run_ok("test -e %s || profctl record -o %s -- scenes %s", view->scene, view->scene,
           view->scene);
    return text("%s --db %s", view->question, view->scene);
}

Test(every_answer, has_the_same_rows_and_keys_in_json_and_csv) {
    FOR_EACH_VIEW(view) {
        const char *question = record_once(view);
        yajl_val answer = ask("%s", question), first = row_at(answer, 0);
        g_auto(GStrv) lines = g_strsplit(run_ok("profctl %s --format csv", question), "\n", -1);
        g_auto(GStrv) keys = g_strsplit(lines[0], ",", -1);
        cr_assert_eq(g_strv_length(lines), row_count(answer) + 1, "%s", question);
        cr_assert_eq(g_strv_length(keys), first->u.object.len, "%s", question);
        for (size_t i = 0; keys[i]; i++) {
            cr_assert_str_eq(keys[i], first->u.object.keys[i]);
            cr_assert_not(g_strv_contains((const char *const *)keys + i + 1, keys[i]));
            if ((g_str_has_suffix(keys[i], "_ns") || g_str_has_suffix(keys[i], "_bytes")) &&
                !is_null(first, keys[i]))
                cr_assert_geq(integer(first, keys[i]), 0);
        }
    }
}

Test(every_answer, has_only_keys_that_the_manual_describes) {
    const char *manual = read_file(text("%s/docs/questions.md", getenv("SOURCE")));
    FOR_EACH_VIEW(view) {
        yajl_val answer = ask("%s", record_once(view));
        const yajl_val objects[] = {answer, row_at(answer, 0)};
        for (size_t i = 0; i < G_N_ELEMENTS(objects); i++)
            for (size_t key = 0; key < objects[i]->u.object.len; key++)
                cr_expect_not_null(strstr(manual, text("`%s`", objects[i]->u.object.keys[key])),
                                   "%s: %s", view->question, objects[i]->u.object.keys[key]);
    }
}

Test(every_answer, fits_eighty_columns) {
    FOR_EACH_VIEW(view) {
        const char *shown = run_ok("COLUMNS=80 profctl %s", record_once(view));
        g_auto(GStrv) lines = g_strsplit(shown, "\n", -1);
        for (char **line = lines; *line; line++)
            cr_assert_leq(g_utf8_strlen(*line, -1), 80, "%s", shown);
    }
}

Test(every_answer, is_the_same_from_the_daemon_as_from_the_file) {
    start_daemon();
    FOR_EACH_VIEW(view) {
        run_ok("profctl record -- scenes %s", view->scene);
        cr_assert_str_eq(run_ok("profctl %s --format csv", view->question),
                         run_ok("profctl %s --format csv --db store.db", view->question));
    }
    assert_rows(ask("memory --all --zone gpu"), 2);
    assert_rows(ask("memory --run 1"), 2);
    assert_rows(ask("flows --all"), 4);
}

Test(every_answer, explains_why_it_is_empty) {
    play("one_zone");
    FOR_EACH_VIEW(view) {
        const char *question = record_once(view);
        assert_contains(notes(ask("%s --process absent", question)), "No process matches");
        if (!view->when_empty)
            continue;
        yajl_val nothing = ASK("%s", view->question);
        assert_rows(nothing, 0);
        assert_contains(notes(nothing), view->when_empty);
        const char *const filters[] = {"--thread absent", "--zone absent", "--category absent",
                                       "--since 1000s", "--until 0"};
        for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
            yajl_val filtered = ask("%s %s", question, filters[i]);
            cr_assert_eq(row_count(filtered), 0, "%s %s", question, filters[i]);
            assert_contains(notes(filtered), "match the filters");
        }
    }
}

Test(every_answer, refuses_a_view_that_it_does_not_have) {
    play("one_zone");
    FOR_EACH_VIEW(view) {
        struct outcome outcome = run("profctl %s --db run.profd --by colour", view->question);
        cr_assert_eq(outcome.status, 2, "%s", view->question);
        assert_contains(outcome.err, "--by");
    }
}
