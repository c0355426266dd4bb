#include "commands/diff.h"

#include "cli/ask.h"
#include "cli/clock_options.h"
#include "diff/recording.h"
#include "diff/traffic.h"
#include "fleet/clickhouse/fleet.h"

#include <errno.h>
#include <inttypes.h>

enum { EXIT_GATE_FAILED = 1, EXIT_GATE_CANNOT_TELL = 3 };

#define OPTIONS_OF_SIDES DIFF_OPTIONS " run label"

/* Returns 0 if @word is not a run's number. */
static int64_t run_number(const char *word) {
    guint64 number;
    return g_ascii_string_to_unsigned(word, 10, 1, INT64_MAX, &number, NULL) ? (int64_t)number : 0;
}

enum word_kind { WORD_RUN, WORD_FILE, WORD_RANGE, WORD_LABEL };

static enum word_kind kind_of(const char *word, const struct diff_source *source) {
    if (source->url)
        return strchr(word, '=') || !strstr(word, "..") ? WORD_LABEL : WORD_RANGE;
    if (run_number(word))
        return WORD_RUN;
    if (g_file_test(word, G_FILE_TEST_EXISTS) || strstr(word, "../") || strchr("./", word[0]))
        return g_str_has_prefix(word, "..") && !strchr(word, '/') ? WORD_RANGE : WORD_FILE;
    return strchr(word, '=') ? WORD_LABEL : strstr(word, "..") ? WORD_RANGE : WORD_FILE;
}

/* Adds what a range or a label says to @options. */
static int add_word(GHashTable *options, const char *word, enum word_kind kind, GStringChunk *texts,
                    struct error *err) {
    if (kind == WORD_LABEL) {
        const char *shared = g_hash_table_lookup(options, "label");
        g_autofree char *all = shared ? g_strjoin(",", shared, word, NULL) : g_strdup(word);
        g_hash_table_insert(options, "label", g_string_chunk_insert(texts, all));
    } else if (kind == WORD_RANGE) {
        if (g_hash_table_contains(options, "since") || g_hash_table_contains(options, "until"))
            return error_set(err, -EINVAL, "a range takes the place of --since and --until");
        const char *dots = strstr(word, "..");
        if (dots > word)
            g_hash_table_insert(options, "since",
                                g_string_chunk_insert_len(texts, word, dots - word));
        if (dots[2])
            g_hash_table_insert(options, "until", (void *)(dots + 2));
    } else if (g_hash_table_contains(options, "run")) {
        return error_set(err, -EINVAL, "--run goes with two ranges or labels, not with '%s'", word);
    }
    return 0;
}

/* Fills @question with the filters of one side: the line's, and those that its word adds. */
static int set_filters(struct question *question, const struct command_line *line, const char *word,
                       const struct diff_source *source, struct error *err) {
    g_autoptr(GHashTable) options = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, line->values);
    for (void *name, *text; g_hash_table_iter_next(&iter, &name, &text);)
        g_hash_table_insert(options, name, text);
    enum word_kind kind = kind_of(word, source);
    TRY(add_word(options, word, kind, question->texts, err));
    if (kind == WORD_RUN)
        g_hash_table_insert(options, "run", (void *)word);
    TRY(clock_options_resolve(options, kind == WORD_FILE ? word : source->store_path,
                              source->url != NULL, question->texts, err));
    return question_set_options_of(question, "diff", OPTIONS_OF_SIDES, options, err);
}

/* A file stands for all the repeats of its newest recording, and a run for those of its own. If the
 * run @other (or 0) is another of those repeats, it stands for itself alone. */
static int read_side(struct side *side, const char *word, int64_t other,
                     const struct diff_source *source, const struct filter *filter,
                     struct error *err) {
    if (source->url)
        return fleet_read_side(side, source->url, filter, err);
    enum word_kind kind = kind_of(word, source);
    const char *path = kind == WORD_FILE ? word : source->store_path;
    CLEANUP(database_free) struct database *database = NULL;
    TRY(ask_open_current_store(&database, path, err));
    side->interrupted = source->interrupted;
    side->interrupted_data = source->interrupted_data;
    bool alone = kind == WORD_RUN && other && other != filter->run &&
                 recording_of_run(database, filter->run) == recording_of_run(database, other);
    TRY(kind == WORD_RUN    ? recording_read(side, database, filter, alone, err)
        : kind == WORD_FILE ? recording_read_file(side, database, filter, err)
                            : traffic_read(side, database, filter, err));
    struct suggestion_scope scope = {path, kind == WORD_RUN ? word : NULL};
    suggestions_complete(side->doubts, &scope);
    suggestions_complete(side->notes, &scope);
    return 0;
}

static struct side *side_of_word(const char *word, const struct diff_source *source) {
    g_autofree char *run = g_strdup_printf("run %" PRId64, run_number(word));
    return side_new(kind_of(word, source) == WORD_RUN ? run : word);
}

static int check_words(char *const *words, const struct diff_source *source, bool of_samples,
                       struct error *err) {
    bool by_call = kind_of(words[BASE], source) >= WORD_RANGE;
    if (by_call != (kind_of(words[NEW], source) >= WORD_RANGE))
        return error_set(err, -EINVAL,
                         "'%s' is no file or run, and a range or a label is compared only with "
                         "another one",
                         words[by_call ? BASE : NEW]);
    if (by_call && of_samples)
        return error_set(err, -EINVAL, "%s, so --samples needs recordings",
                         source->url ? "ClickHouse has no samples"
                                     : "ranges and labels are compared by the call");
    return 0;
}

static int set_order(struct comparison_options *options, const struct question *question,
                     struct error *err) {
    int metric;
    TRY(metric = question_choice("sort", question->sort, METRIC_NAMES, err));
    options->metric = metric;
    options->is_sorted = question->sort != NULL;
    options->top = question->top;
    options->zone = question->filter.name;
    return 0;
}

static int take_gate(struct gate *gate, struct command_line *line, struct error *err) {
    const char *rules = command_line_take(line, "fail-if");
    return gate_parse(gate, rules, command_line_take(line, "min-change"), err);
}

int diff_parse_options(struct comparison_options *options, struct question *question,
                       struct command_line *line, struct error *err) {
    TRY(take_gate(&options->gate, line, err));
    TRY(question_set_options_of(question, "diff", DIFF_OPTIONS, line->values, err));
    return set_order(options, question, err);
}

int diff_status(const struct comparison *comparison) {
    if (comparison->options->gate.n_rules == 0 || comparison->result == GATE_PASS)
        return 0;
    return comparison->result == GATE_FAIL ? EXIT_GATE_FAILED : EXIT_GATE_CANNOT_TELL;
}

int diff_compare(struct command_line *line, const struct diff_source *source, int64_t usual_top,
                 struct table *table, struct error *err) {
    struct comparison_options options = {0};
    TRY(take_gate(&options.gate, line, err));
    char **words = line->words;
    CLEANUP(question_free) struct question *of_base = question_new(NULL);
    CLEANUP(question_free) struct question *of_new = question_new(NULL);
    of_new->top = usual_top;
    TRY(set_filters(of_base, line, words[BASE], source, err));
    TRY(set_filters(of_new, line, words[NEW], source, err));
    TRY(set_order(&options, of_new, err));
    TRY(check_words(words, source, of_new->samples, err));

    CLEANUP(side_free) struct side *base = side_of_word(words[BASE], source);
    CLEANUP(side_free) struct side *new = side_of_word(words[NEW], source);
    base->is_of_samples = new->is_of_samples = of_new->samples;
    TRY(read_side(base, words[BASE], run_number(words[NEW]), source, &of_base->filter, err));
    TRY(read_side(new, words[NEW], run_number(words[BASE]), source, &of_new->filter, err));
    CLEANUP(comparison_free) struct comparison *comparison = comparison_new(base, new, &options);
    comparison_to_table(comparison, table);
    return diff_status(comparison);
}

static int run_diff(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    if (line->n_words != SIDES)
        return error_set(err, -EINVAL,
                         "diff takes BASE and NEW, each a file, a run's number, a range or a "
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
    printf("\nBASE and NEW are files or run numbers. Each stands for all of its repeats.\n"
           "Two ranges, FROM..TO, or labels, KEY=VALUE, are compared by the "
           "call.\n" DIFF_HELP_ON_RULES);
}

const struct command command_diff = {
    .name = "diff",
    .summary = "compare two recordings, ranges or labels by zone; --fail-if makes it a gate",
    .words = "BASE NEW",
    .examples = "profctl diff 12 13\n"
                "profctl diff 06:00..06:30 07:00..07:30 --label service=shop\n"
                "profctl diff version=1.3 version=1.4\n"
                "profctl record --repeat 10 -o new.profd -- ./benchmark\n"
                "profctl diff base.profd new.profd --fail-if 'p99>10%' --zone 'physics*'\n"
                "profctl diff base.profd new.profd --fail-if 'self>5%' --min-change 2ms\n"
                "profctl diff base.profd new.profd --samples\n"
                "profctl diff base.profd new.profd --format markdown >comment.md\n"
                "profctl diff --clickhouse http://HOST:8123 version=1.3 version=1.4 --since -1h",
    .flags =
        (const struct flag[]){
            FLAGS_OF_GATE,
            {"db", 0, "FILE", "the store that has the runs, ranges or labels"},
            {"clickhouse", 0, "URL", "compare two labels or ranges across a fleet"},
            FLAG_FORMAT,
            {0},
        },
    .engine_options = OPTIONS_OF_SIDES,
    .resolves_clock_times = true,
    .print_more_help = print_more_help,
    .run = run_diff,
};
