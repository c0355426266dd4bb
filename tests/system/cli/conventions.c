/* What holds for every command, so that one of them teaches the rest. */
#include "harness.h"

SYSTEM_SUITE(conventions);

static char **commands(void) {
    return g_strsplit(run_ok("profctl --help | sed -n '/^Examples/q; s/^  \\([a-z]*\\) .*/\\1/p'"),
                      "\n", -1);
}

/* Requires that @name has always had this @meaning. */
static void expect_same(GHashTable *seen, const char *name, const char *meaning,
                        const char *where) {
    const char *earlier = g_hash_table_lookup(seen, name);
    cr_expect(!earlier || strcmp(earlier, meaning) == 0, "%s is %s in %s, and %s elsewhere", name,
              meaning, where, earlier);
    g_hash_table_insert(seen, (void *)text("%s", name), (void *)text("%s", meaning));
}

Test(conventions, help_fits_eighty_columns_and_a_flag_takes_one_kind_of_value) {
    g_auto(GStrv) names = commands();
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GRegex) flag = g_regex_new("^  (?:-., )?(--[a-z-]+)( [A-Z]\\S*)?", 0, 0, NULL);
    for (char **name = names; *name; name++) {
        g_auto(GStrv) lines = g_strsplit(run_ok("profctl %s --help", *name), "\n", -1);
        for (char **line = lines; *line && strcmp(*line, "Examples:") != 0; line++) {
            cr_expect_leq(strlen(*line), 80, "%s: %s", *name, *line);
            g_auto(GStrv) parts = g_regex_split(flag, *line, 0);
            /* It picks machines in `query`, and names this one in `export`. */
            if (g_strv_length(parts) > 2 && strcmp(parts[1], "--host") != 0)
                expect_same(values, parts[1], parts[3] ? parts[2] : "", *name);
        }
    }
    cr_assert_str_eq(g_hash_table_lookup(values, "--since"), " TIME");
}

Test(conventions, a_wrong_flag_gets_the_same_line_and_status) {
    g_auto(GStrv) names = commands();
    for (char **name = names; *name; name++) {
        struct outcome outcome = run("profctl %s --colour", *name);
        cr_expect_eq(outcome.status, strcmp(*name, "record") == 0 ? 125 : 2, "%s", *name);
        cr_expect_str_eq(
            outcome.err,
            text("profctl: %s has no option --colour; see `profctl %s --help`\n", *name, *name));
    }
}

static void expect_usual_types(GHashTable *types, yajl_val object, const char *where) {
    for (size_t i = 0; i < object->u.object.len; i++) {
        const char *key = object->u.object.keys[i];
        yajl_val value = object->u.object.values[i];
        if (YAJL_IS_NULL(value))
            continue;
        cr_expect(g_regex_match_simple("^[a-z][a-z0-9_]*$", key, 0, 0), "%s in %s", key, where);
        if (g_str_has_suffix(key, "_ns") || g_str_has_suffix(key, "_bytes"))
            cr_expect(YAJL_IS_INTEGER(value), "%s in %s", key, where);
        expect_same(types, key,
                    YAJL_IS_NUMBER(value)   ? "a number"
                    : YAJL_IS_STRING(value) ? "a string"
                    : YAJL_IS_ARRAY(value)  ? "a list"
                                            : "a boolean",
                    where);
    }
}

Test(conventions, a_key_has_one_type_in_every_answer) {
    static const char *const questions[] = {"runs",
                                            "processes",
                                            "query --by thread",
                                            "tree",
                                            "calls",
                                            "call",
                                            "memory",
                                            "locks",
                                            "locks --by thread",
                                            "frames",
                                            "plots",
                                            "messages",
                                            "fibers",
                                            "flows --by flow",
                                            "postmortem",
                                            "status",
                                            "diff 1 1",
                                            "top --pane processes",
                                            "top --pane zones"};
    start_daemon();
    run_ok("profctl record -- every-kind");
    g_autoptr(GHashTable) types = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        yajl_val answer = ask("%s", questions[i]);
        assert_integer(answer, "lost", 0);
        expect_usual_types(types, answer, questions[i]);
        for (size_t row = 0; row < row_count(answer); row++)
            expect_usual_types(types, row_at(answer, row), questions[i]);
    }
    /* `locks` counts the shared ones, and a single event is one or is not. */
    g_hash_table_remove(types, "shared");
    g_auto(GStrv) events =
        g_strsplit(run_ok("profctl tail --run 1 --since 0 --kind all --format json"), "\n", -1);
    cr_assert_gt(g_strv_length(events), 20);
    for (char **line = events; *line; line++) {
        yajl_val event = yajl_tree_parse(*line, NULL, 0);
        expect_usual_types(types, event, "tail");
        yajl_tree_free(event);
    }
}
