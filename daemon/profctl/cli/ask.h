/* ask.h: the commands that ask a question, of the daemon or of a file. */
#pragma once

#include "cli/command.h"
#include "query/question.h"

int ask_run(const struct question_kind *kind, int argc, char **argv, struct error *err);
/* Opens @path, or the user's store if that is NULL; then it fails with -ENOENT if there is none. */
int ask_open_store(struct database **out, const char *path, struct error *err);
/* The same for long work, which is not the daemon's to do. Without a @path it asks the daemon, if
 * there is one, to store what programs have written so far, and to say where. */
int ask_open_current_store(struct database **out, const char *path, struct error *err);
/* Returns once the daemon has stored what programs have written, and named their functions. Fails
 * with -ENOENT if there is no daemon. */
int ask_to_settle(struct error *err);

/* For answers that are wanted for their title, fields and notes alone. */
extern struct sink ask_discard;
