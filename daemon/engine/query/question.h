/* question.h: what can be asked of a store. The daemon and `profctl --db` both parse options and
 * answer through here, so they cannot disagree. A new question is a file and a row in question.c.
 */
#pragma once

#include "base/flags.h"
#include "store/read/catalog.h"
#include "table/table.h"

struct question;

struct question_kind {
    const char *name, *summary;
    const char *options;  /* names from question_options, with spaces between */
    const char *argument; /* the option that a bare word on the command line sets, if any */
    const char *examples;
    /* The table has a title already, and is given the losses and warnings afterwards. */
    int (*answer)(struct catalog *catalog, const struct question *question, struct table *table,
                  struct error *err);
    /* May widen the filter before anything is selected. */
    void (*adjust)(const struct question *question, struct database *database,
                   struct filter *filter);
    unsigned inexact_after;  /* 1 << loss_kind for each kind of loss that spoils the answer */
    unsigned notes_mistakes; /* 1 << mistake for each stored kind that bears on it */
    bool spans_all_runs;     /* unless --run is given */
    int rows_on_a_terminal;  /* --top for the table format if it is not given; JSON and CSV get all
                              */
};

struct question {
    const struct question_kind *kind;
    struct filter filter;
    int64_t top;   /* 0 for no limit */
    int64_t depth; /* 0 for no limit */
    int64_t last;  /* 0 for the usual number */
    const char *sort, *by, *grep, *search, *severity, *sql;
    bool callers, samples, blocked, own;
    int64_t timeout_ns;
    const char *event_kinds;
    int64_t over_ns;
    int64_t every_ns; /* 0 for no periods */
    struct optional_number {
        bool set;
        int64_t value;
    } frame, under, at_depth, process_key, thread_key;
    struct time_bound at, starts_after, starts_before;
    GStringChunk *texts;
};

#define OPTIONS_OF_RUNS "run all process label "
#define OPTIONS_OF_EVENTS OPTIONS_OF_RUNS "thread zone category where since until miss "

/* Both end with a NULL name. */
extern const struct question_kind *const question_kinds[];
extern const struct flag question_options[];

const struct question_kind *question_kind_named(const char *name);
bool question_kind_takes(const struct question_kind *kind, const char *option);

/* @kind is NULL for a command, such as export, that only needs the options parsed. */
struct question *question_new(const struct question_kind *kind);
void question_free(struct question *question);
DEFINE_CLEANUP(struct question *, question_free)
/* @options maps names to texts, which are copied. */
int question_set_options(struct question *question, GHashTable *options, struct error *err);
/* The same for @command, which is no question and takes only the options that @takes names. */
int question_set_options_of(struct question *question, const char *command, const char *takes,
                            GHashTable *options, struct error *err);

/* Fills @table, but does not finish it. @interrupted may be NULL. */
int question_answer(const struct question *question, struct database *database, struct table *table,
                    bool (*interrupted)(void *data), void *data, struct error *err);

/* For answers: how many rows to give, and which of @choices (spaces between) @text is. */
int64_t question_limit(const struct question *question);
int question_choice(const char *option, const char *text, const char *choices, struct error *err);
