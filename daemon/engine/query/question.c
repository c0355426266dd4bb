#include "query/question.h"

#include "query/answers.h"
#include "query/caveats.h"

#include "proto/quantity.h"

#include <errno.h>

const struct question_kind *const question_kinds[] = {
    &question_runs,       &question_processes, &question_query,
    &question_tree,       &question_explain,   &question_samples,
    &question_memory,     &question_locks,     &question_frames,
    &question_plots,      &question_messages,  &question_fibers,
    &question_flows,      &question_misses,    &question_mistakes,
    &question_postmortem, &question_sql,       NULL,
};

static int parse_text(void *field, const char *text, struct error *err) {
    (void)err;
    *(const char **)field = text;
    return 0;
}

static int parse_switch(void *field, const char *text, struct error *err) {
    (void)err;
    *(bool *)field = strcmp(text, "false") != 0 && strcmp(text, "0") != 0;
    return 0;
}

static int parse_number(void *field, const char *text, int64_t least, struct error *err) {
    if (!g_ascii_string_to_signed(text, 10, least, INT64_MAX, field, NULL))
        return error_set(err, -EINVAL, "a whole number from %d up", (int)least);
    return 0;
}

static int parse_count(void *field, const char *text, struct error *err) {
    return parse_number(field, text, 0, err);
}

static int parse_optional_count(void *field, const char *text, struct error *err) {
    struct optional_number *number = field;
    number->set = true;
    return parse_count(&number->value, text, err);
}

static int parse_positive(void *field, const char *text, struct error *err) {
    return parse_number(field, text, 1, err);
}

static int parse_duration(void *field, const char *text, struct error *err) {
    if (!quantity_parse_time(text, strlen(text), field))
        return error_set(err, -EINVAL, "a time with a unit, such as 1.5s or 200ms");
    return 0;
}

static int parse_bound(void *field, const char *text, struct error *err) {
    struct time_bound *bound = field;
    *bound = (struct time_bound){.set = true, .from_end = text[0] == '-'};
    return parse_duration(&bound->ns, text + bound->from_end, err);
}

#define FIELD(name) offsetof(struct question, name)

const struct question_option question_options[] = {
    {"top", "N", "the most rows to show; 0 for all", parse_count, FIELD(top)},
    {"sort", "KEY", "what to rank by", parse_text, FIELD(sort)},
    {"by", "WHAT", "what each row stands for", parse_text, FIELD(by)},
    {"depth", "N", "the most levels to show", parse_count, FIELD(depth)},
    {"last", "N", "how many last events and messages to show", parse_positive, FIELD(last)},
    {"grep", "REGEX", "only messages that match", parse_text, FIELD(grep)},
    {"severity", "LEVEL", "only messages of this severity or worse", parse_text, FIELD(severity)},
    {"sql", "QUERY", "the statement to run", parse_text, FIELD(sql)},
    {"timeout", "TIME", "stop after this long", parse_duration, FIELD(timeout_ns)},
    {"run", "N", "only this run; `profctl runs` lists them", parse_positive, FIELD(filter.run)},
    {"all", NULL, "every run", parse_switch, FIELD(filter.all_runs)},
    {"process", "PID|GLOB", "only these processes", parse_text, FIELD(filter.process)},
    {"thread", "TID|GLOB", "only these threads or fibers", parse_text, FIELD(filter.thread)},
    {"zone", "GLOB", "only these zones or names; an exact name wins over a glob", parse_text,
     FIELD(filter.name)},
    {"category", "GLOB", "only zones of these categories", parse_text, FIELD(filter.category)},
    {"since", "TIME", "from this far into the run; -10s counts back from the last run's end",
     parse_bound, FIELD(filter.since)},
    {"until", "TIME", "up to this far into the run", parse_bound, FIELD(filter.until)},
    {"miss", "N", "every process, in the time kept around this deadline miss", parse_positive,
     FIELD(filter.miss)},
    {"kind", "KIND,...", "only these kinds of event", parse_text, FIELD(event_kinds)},
    {"over", "TIME", "only zones, spans and frames that last this long or longer", parse_duration,
     FIELD(over_ns)},
    {"frame", "N", "the frame of this number", parse_optional_count, FIELD(frame)},
    {"at", "TIME", "what was running this far into the run", parse_bound, FIELD(at)},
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
    question->filter.all_runs = kind->spans_all_runs;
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
        (filter->since.from_end ? filter->since.ns < filter->until.ns
                                : filter->since.ns > filter->until.ns))
        return error_set(err, -EINVAL, "--since is later than --until");
    return 0;
}

int question_set(struct question *question, const char *name, const char *text, struct error *err) {
    const struct question_option *option = question_options;
    while (option->name && strcmp(option->name, name) != 0)
        option++;
    if (!option->name || !question_kind_takes(question->kind, name))
        return error_set(err, -EINVAL, "%s has no option --%s", question->kind->name, name);
    struct error expected;
    text = g_string_chunk_insert(question->texts, text);
    if (option->parse((char *)question + option->offset, text, &expected) < 0)
        return error_set(err, -EINVAL, "--%s takes %s, not '%s'", name, expected.text, text);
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
    CLEANUP(selection_free) struct selection *selection = NULL;
    struct filter adjusted = question->filter;
    if (question->kind->adjust)
        question->kind->adjust(question, database, &adjusted);
    TRY(selection_new(&selection, database, &adjusted, err));
    selection->status.interrupted = is_interrupted;
    selection->status.interrupted_data = &(struct interruption){table, interrupted, data};
    if (!question->kind->spans_all_runs)
        caveats_title(selection, table);
    TRY(question->kind->answer(selection, question, table, err));
    caveats_add(selection, question->kind, table);
    return selection_check(selection, err);
}
