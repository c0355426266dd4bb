#include "commands/diff.h"

#include "cli/ask.h"
#include "diff/recording.h"
#include "fleet/clickhouse/fleet.h"

#include <errno.h>
#include <inttypes.h>

enum { EXIT_GATE_FAILED = 1, EXIT_GATE_CANNOT_TELL = 3 };

/* Returns 0 if @word is not a run's number. */
static int64_t run_number(const char *word) {
    guint64 number;
    return g_ascii_string_to_unsigned(word, 10, 1, INT64_MAX, &number, NULL) ? (int64_t)number : 0;
}

/* @word is a file, or the number of a run in the source's store. It
 * stands for all the repeats of the file's newest recording, or of that run's. If the run @other
 * (or 0) is another of those repeats, it stands for its own run alone. */
static int read_side(struct side **out, const char *word, int64_t other,
                     const struct diff_source *source, const struct question *question,
                     struct error *err) {
    struct filter own = question->filter;
    own.run = run_number(word);
    CLEANUP(database_free) struct database *database = NULL;
    TRY(ask_open_current_store(&database, own.run ? source->store_path : word, err));
    bool alone = own.run && other && other != own.run &&
                 recording_of_run(database, own.run) == recording_of_run(database, other);
    g_autofree char *label = own.run ? g_strdup_printf("run %" PRId64, own.run) : g_strdup(word);
    CLEANUP(side_free) struct side *side = side_new(label);
    side->is_of_samples = question->samples;
    side->interrupted = source->interrupted;
    side->interrupted_data = source->interrupted_data;
    TRY(own.run ? recording_read(side, database, &own, alone, err)
                : recording_read_file(side, database, &own, err));
    struct suggestion_scope scope = {own.run ? source->store_path : word, own.run ? word : NULL};
    suggestions_complete(side->doubts, &scope);
    suggestions_complete(side->notes, &scope);
    *out = STEAL(side);
    return 0;
}

int diff_parse_options(struct comparison_options *options, struct question *question,
                       struct command_line *line, struct error *err) {
    const char *rules = command_line_take(line, "fail-if");
    TRY(gate_parse(&options->gate, rules, command_line_take(line, "min-change"), err));
    TRY(question_set_options_of(question, "diff", DIFF_OPTIONS, line->values, err));
    int metric;
    TRY(metric = question_choice("sort", question->sort, METRIC_NAMES, err));
    options->metric = metric;
    options->is_sorted = question->sort != NULL;
    options->top = question->top;
    options->zone = question->filter.name;
    return 0;
}

int diff_status(const struct comparison *comparison) {
    if (comparison->options->gate.n_rules == 0 || comparison->result == GATE_PASS)
        return 0;
    return comparison->result == GATE_FAIL ? EXIT_GATE_FAILED : EXIT_GATE_CANNOT_TELL;
}

int diff_compare(struct command_line *line, const struct diff_source *source, int64_t usual_top,
                 struct table *table, struct error *err) {
    CLEANUP(question_free) struct question *question = question_new(NULL);
    question->top = usual_top;
    struct comparison_options options = {0};
    TRY(diff_parse_options(&options, question, line, err));
    if (source->url && question->samples)
        return error_set(err, -EINVAL, "ClickHouse has no samples, so --samples needs recordings");

    CLEANUP(side_free) struct side *base = NULL;
    CLEANUP(side_free) struct side *new = NULL;
    for (int side = BASE; side < SIDES; side++) {
        struct side **out = side == BASE ? &base : &new;
        TRY(source->url
                ? fleet_read_side(out, source->url, line->words[side], &question->filter, err)
                : read_side(out, line->words[side], run_number(line->words[!side]), source,
                            question, err));
    }
    CLEANUP(comparison_free) struct comparison *comparison = comparison_new(base, new, &options);
    comparison_to_table(comparison, table);
    return diff_status(comparison);
}

static int run_diff(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    if (line->n_words != SIDES)
        return error_set(
            err, -EINVAL,
            "diff takes BASE and NEW, each a file, a run's number or with --clickhouse a "
            "label; see `profctl diff --help`");
    const struct diff_source source = {command_line_take(line, "db"),
                                       command_line_take(line, "clickhouse")};
    if (source.url && source.store_path)
        return error_set(err, -EINVAL, "--db and --clickhouse each say what to read; give one");
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    int status;
    TRY(status = diff_compare(line, &source, renderer->format->for_people ? DIFF_USUAL_ROWS : 0,
                              table, err));
    TRY(command_print(table, err));
    return status;
}

static void print_more_help(void) {
    printf("\nBASE and NEW are files or run numbers. Each stands for all of its "
           "repeats.\n" DIFF_HELP_ON_RULES);
}

const struct command command_diff = {
    .name = "diff",
    .summary = "compare two recordings by zone; --fail-if makes it a gate",
    .words = "BASE NEW",
    .examples = "profctl diff 12 13\n"
                "profctl record --repeat 10 -o new.profd -- ./benchmark\n"
                "profctl diff base.profd new.profd --fail-if 'p99>10%' --zone 'physics*'\n"
                "profctl diff base.profd new.profd --fail-if 'self>5%' --min-change 2ms\n"
                "profctl diff base.profd new.profd --samples\n"
                "profctl diff base.profd new.profd --format markdown >comment.md\n"
                "profctl diff --clickhouse http://HOST:8123 version=1.3 version=1.4 --since -1h",
    .flags =
        (const struct flag[]){
            FLAGS_OF_GATE,
            {"db", 0, "FILE", "the store that has the numbered runs"},
            {"clickhouse", 0, "URL", "compare two labels across a fleet, each KEY=VALUE"},
            FLAG_FORMAT,
            {0},
        },
    .engine_options = DIFF_OPTIONS,
    .print_more_help = print_more_help,
    .run = run_diff,
};
