/* ask.h: the commands that ask a question, of the daemon or of a file. */
#pragma once

#include "cli/command.h"
#include "query/question.h"

int ask_run(const struct question_kind *kind, int argc, char **argv, struct error *err);
/* Asks the daemon, or else reads the store at @path or the user's. It does not finish @table. */
int ask_question(const struct question_kind *kind, GHashTable *options, const char *path,
                 struct table *table, struct error *err);
/* Opens @path, or the user's store if @path is NULL. Fails with -ENOENT if the user has no
 * store. */
int ask_open_store(struct database **out, const char *path, struct error *err);
/* Like ask_open_store(), for long work that profctl does itself. Without a @path, it first asks the
 * daemon, if there is one, to commit what programs have written and to say where its store is. */
int ask_open_current_store(struct database **out, const char *path, struct error *err);
/* Returns once the daemon has stored what programs have written, and named their functions. Fails
 * with -ENOENT if there is no daemon. */
int ask_to_settle(struct error *err);

/* A sink that drops the rows, for callers that want only an answer's title, fields and notes. */
extern struct sink ask_discard;
