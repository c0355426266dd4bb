/* command.h: profctl's commands and their command lines. A new command is a file and a row in
 * main.c; questions come from the engine's own table. */
#pragma once

#include "base/flags.h"
#include "query/suggestion.h"
#include "table/render.h"

enum { EXIT_ERROR = 2, EXIT_RECORD_FAILED = 125 };

struct command_line {
    GHashTable *values; /* by flag name; "true" for one that takes none */
    char **words;       /* the rest, NULL-terminated */
    int n_words;
    struct suggestion_scope scope; /* for the commands that notes and errors suggest */
};

struct command {
    const char *name, *summary;
    const char *words; /* for --help; NULL if it takes none */
    const char *examples;
    const struct flag *flags;         /* ended by a NULL name */
    const char *engine_options;       /* more flags, by their names in question_options */
    bool words_end_flags;             /* the words are another command, with flags of its own */
    bool resolves_clock_times;        /* by itself, since it reads several stores */
    int failure_status;               /* 0 for EXIT_ERROR */
    void (*add_flags)(GArray *flags); /* more flags, from other tables; may be NULL */
    void (*print_more_help)(void);
    /* Returns the exit status, or -errno. */
    int (*run)(const struct command *command, struct command_line *line, struct error *err);
};

#define FLAG_FORMAT                                                                                \
    { "format", 0, "FORMAT", "table (the default), json, csv, markdown or html" }
#define FLAG_DB                                                                                    \
    { "db", 0, "FILE", "read this store, in place of asking the daemon" }

extern const struct command command_record;
extern const struct command command_status;
extern const struct command command_metrics;
extern const struct command command_enable;
extern const struct command command_disable;
extern const struct command command_export;
extern const struct command command_view;
extern const struct command command_top;
extern const struct command command_tail;
extern const struct command command_import;
extern const struct command command_sample;
extern const struct command command_compare;
extern const struct command command_diff;
extern const struct command command_report;
extern const struct command command_watch;
extern const struct command command_pin;
extern const struct command command_unpin;
extern const struct command command_rm;
extern const struct command command_doctor;

/* @argv starts at the command's name. Returns the exit status, or -errno. */
int command_run(const struct command *command, int argc, char **argv, struct error *err);
/* For --help: a line of a list. */
void command_print_entry(const char *name, const char *text);
/* Removes and returns a flag's value, or NULL. */
const char *command_line_take(struct command_line *line, const char *flag);
/* Takes a flag that has a whole number. If the flag is absent, *@value stays as it is. */
int command_line_take_number(struct command_line *line, const char *flag, int least, int most,
                             int64_t *value, struct error *err);
/* A renderer for standard output in the line's --format, which it takes. */
int command_line_renderer(struct command_line *line, struct renderer **out, struct error *err);
/* Finishes the table. A reader that has closed the pipe is no error. */
int command_print(struct table *table, struct error *err);
