#include "query/question.h"

#include "base/labels.h"
#include "query/answers.h"
#include "query/warnings.h"
#include "store/where/conditions.h"

#include <errno.h>

const struct question_kind *const question_kinds[] = {
    &question_runs,     &question_processes,  &question_query,  &question_tree,
    &question_explain,  &question_calls,      &question_call,   &question_samples,
    &question_memory,   &question_locks,      &question_frames, &question_plots,
    &question_messages, &question_fibers,     &question_flows,  &question_misses,
    &question_mistakes, &question_postmortem, &question_sql,    NULL,
};

static int parse_optional_count(void *field, const char *text, struct error *err) {
    struct optional_number *number = field;
    number->set = true;
    return flag_parse_count(&number->value, text, err);
}

static int parse_optional_duration(void *field, const char *text, struct error *err) {
    struct optional_number *number = field;
    number->set = true;
    return flag_parse_duration(&number->value, text, err);
}

static int parse_time_in_run(void *field, const char *text, struct error *err) {
    struct time_bound *bound = field;
    *bound = (struct time_bound){.set = true, .from_end = text[0] == '-'};
    return flag_parse_duration(&bound->ns, text + bound->from_end, err);
}

/* profctl turns dates and times of day into "@SECONDS". */
static int parse_bound(void *field, const char *text, struct error *err) {
    if (text[0] != '@')
        return parse_time_in_run(field, text, err);
    struct time_bound *bound = field;
    *bound = (struct time_bound){.set = true, .is_clock = true};
    return flag_parse_unix_time(&bound->ns, text, err);
}

static int parse_period(void *field, const char *text, struct error *err) {
    if (flag_parse_duration(field, text, err) < 0 || *(int64_t *)field == 0)
        return error_set(err, -EINVAL, "a time above 0 with a unit, such as 1min or 10s");
    return 0;
}

#define FIELD(parser, name) .parse = (parser), .offset = offsetof(struct question, name)

const struct flag question_options[] = {
    {"top", 0, "N", "the most rows to show; 0 for all", FIELD(flag_parse_count, top)},
    {"sort", 0, "KEY", "what to rank by", FIELD(flag_parse_text, sort)},
    {"by", 0, "WHAT", "what each row stands for", FIELD(flag_parse_text, by)},
    {"every", 0, "TIME", "a row for each zone and period of this length, oldest first",
     FIELD(parse_period, every_ns)},
    {"depth", 0, "N", "the most levels to show", FIELD(flag_parse_count, depth)},
    {"callers", 0, NULL, "turn the tree upside down: under each row are its callers",
     FIELD(flag_parse_switch, callers)},
    {"samples", 0, NULL, "use the sampled stacks alone, and not the zones",
     FIELD(flag_parse_switch, samples)},
    {"blocked", 0, NULL, "use the stacks where threads were blocked, weighted by the time",
     FIELD(flag_parse_switch, blocked)},
    {"last", 0, "N", "how many last events and messages to show", FIELD(flag_parse_positive, last)},
    {"grep", 0, "REGEX", "only messages that match", FIELD(flag_parse_text, grep)},
    {"severity", 0, "LEVEL", "only messages of this severity or worse",
     FIELD(flag_parse_text, severity)},
    {"sql", 0, "QUERY", "the statement to run", FIELD(flag_parse_text, sql)},
    {"timeout", 0, "TIME", "stop after this long", FIELD(flag_parse_duration, timeout_ns)},
    {"run", 0, "N", "only this run; `profctl runs` lists them",
     FIELD(flag_parse_positive, filter.run)},
    {"all", 0, NULL, "every run", FIELD(flag_parse_switch, filter.all_runs)},
    {"process", 0, "PID|GLOB", "only these processes", FIELD(flag_parse_text, filter.process)},
    {"label", 0, "KEY=VALUE", "only processes with this label, in every run; may be repeated",
     .repeats = true, FIELD(flag_parse_text, filter.labels)},
    {"thread", 0, "TID|GLOB", "only these threads or fibers",
     FIELD(flag_parse_text, filter.thread)},
    {"zone", 0, "GLOB", "only these zones or names; an exact name wins over a glob",
     FIELD(flag_parse_text, filter.name)},
    {"category", 0, "GLOB", "only zones of these categories",
     FIELD(flag_parse_text, filter.category)},
    {"where", 0, "KEY=VALUE",
     "only calls with this attribute, and what is inside them; also != < <= > >=; may be repeated",
     .repeats = true, .has_lines = true, FIELD(flag_parse_conditions, filter.where)},
    {"own", 0, NULL, "with --where, not the calls that are just inside a matching one",
     FIELD(flag_parse_switch, own)},
    {"since", 0, "TIME",
     "from this far into the run, or from a clock time such as 07:00 or '2027-01-04 07:00:20'; "
     "-10s counts back from the last run's end",
     FIELD(parse_bound, filter.since)},
    {"until", 0, "TIME", "up to this time, in the same forms", FIELD(parse_bound, filter.until)},
    {"miss", 0, "N", "every process, in the time kept around this deadline miss",
     FIELD(flag_parse_positive, filter.miss)},
    {"kind", 0, "KIND,...", "only these kinds of event", FIELD(flag_parse_text, event_kinds)},
    {"over", 0, "TIME", "only zones, spans and frames that last this long or longer",
     FIELD(flag_parse_duration, over_ns)},
    {"frame", 0, "N", "the frame of this number", FIELD(parse_optional_count, frame)},
    {"at", 0, "TIME", "what was running this far into the run, or at this clock time",
     FIELD(parse_bound, at)},
    {"search", 0, "TEXT", "only names that contain this text or match it as a glob, in any case",
     FIELD(flag_parse_text, search)},
    {"under", 0, "TIME", "only calls that are shorter than this",
     FIELD(parse_optional_duration, under)},
    {"starts-after", 0, "TIME", "only calls that start this far into the run, or later",
     FIELD(parse_time_in_run, starts_after)},
    {"starts-before", 0, "TIME", "only calls that start this far into the run, or earlier",
     FIELD(parse_time_in_run, starts_before)},
    {"at-depth", 0, "N", "only zones that are inside this many others",
     FIELD(parse_optional_count, at_depth)},
    {"process-key", 0, "N", "only the process that has this process_key",
     FIELD(parse_optional_count, process_key)},
    {"thread-key", 0, "N", "only threads or fibers that have this thread_key",
     FIELD(parse_optional_count, thread_key)},
    {0},
};

const struct question_kind *question_kind_named(const char *name) {
    const struct question_kind *const *kind = question_kinds;
    while (*kind && strcmp((*kind)->name, name) != 0)
        kind++;
    return *kind;
}

static int word_place(const char *words, const char *word) {
    g_auto(GStrv) list = g_strsplit(words, " ", -1);
    for (int place = 0; word[0] && list[place]; place++)
        if (strcmp(list[place], word) == 0)
            return place;
    return -1;
}

bool question_kind_takes(const struct question_kind *kind, const char *option) {
    return word_place(kind->options, option) >= 0;
}

int question_choice(const char *option, const char *text, const char *choices, struct error *err) {
    int place = text ? word_place(choices, text) : 0;
    if (place < 0)
        return error_set(err, -EINVAL, "--%s takes one of: %s; not '%s'", option, choices, text);
    return place;
}

int64_t question_limit(const struct question *question) {
    return question->top == 0 ? INT64_MAX : question->top;
}

struct question *question_new(const struct question_kind *kind) {
    struct question *question = g_new(struct question, 1);
    *question = (struct question){.kind = kind, .texts = g_string_chunk_new(256)};
    question->filter.all_runs = kind && kind->spans_all_runs;
    return question;
}

void question_free(struct question *question) {
    if (question)
        g_string_chunk_free(question->texts);
    g_free(question);
}

static int check_range(const struct filter *filter, struct error *err) {
    if (filter->since.set && filter->until.set &&
        filter->since.from_end == filter->until.from_end &&
        filter->since.is_clock == filter->until.is_clock &&
        (filter->since.from_end ? filter->since.ns < filter->until.ns
                                : filter->since.ns > filter->until.ns))
        return error_set(err, -EINVAL, "--since is later than --until");
    return 0;
}

static int normalize_labels(struct question *question, struct error *err) {
    const char *given = question->filter.labels;
    g_autofree char *labels = g_malloc(strlen(given) + 1);
    if (!labels_are_valid(given) || !labels_normalize(given, strlen(given), labels) || !labels[0])
        return error_set(err, -EINVAL, "labels are " LABELS_EXPECTED "; not '%s'", given);
    question->filter.labels = g_string_chunk_insert(question->texts, labels);
    return 0;
}

int question_set_options(struct question *question, GHashTable *options, struct error *err) {
    const struct question_kind *kind = question->kind;
    return question_set_options_of(question, kind ? kind->name : "this command",
                                   kind ? kind->options : NULL, options, err);
}

int question_set_options_of(struct question *question, const char *command, const char *takes,
                            GHashTable *options, struct error *err) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, options);
    for (void *name, *text; g_hash_table_iter_next(&iter, &name, &text);) {
        const struct flag *option = flag_find(question_options, name);
        if (!option || (takes && word_place(takes, name) < 0))
            return error_set(err, -EINVAL, "%s has no option --%s", command, (const char *)name);
        TRY(flag_set(option, question, g_string_chunk_insert(question->texts, text), err));
    }
    if (question->filter.labels)
        TRY(normalize_labels(question, err));
    question->filter.running_at = question->at.is_clock ? question->at.ns : 0;
    return check_range(&question->filter, err);
}

struct interruption {
    const struct table *table;
    bool (*interrupted)(void *data);
    void *data;
};

static bool is_interrupted(void *data) {
    const struct interruption *interruption = data;
    return interruption->table->failure ||
           (interruption->interrupted && interruption->interrupted(interruption->data));
}

int question_answer(const struct question *question, struct database *database, struct table *table,
                    bool (*interrupted)(void *data), void *data, struct error *err) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    struct filter adjusted = question->filter;
    if (question->kind->adjust)
        question->kind->adjust(question, database, &adjusted);
    TRY(catalog_new(&catalog, database, &adjusted, err));
    catalog->status.interrupted = is_interrupted;
    catalog->status.interrupted_data = &(struct interruption){table, interrupted, data};
    if (!question->kind->spans_all_runs)
        warnings_title(catalog, table);
    TRY(question->kind->answer(catalog, question, table, err));
    warnings_add(catalog, warning_rules_of(question->kind), table);
    return catalog_check(catalog, err);
}
