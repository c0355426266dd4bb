/* commands.h: the commands that a report shows. They are run long after the page was made, so each
 * names the store, the run and the filters. */
#pragma once

#include "export/export.h"

/* Returns options for question_set_options(), to be changed with options_set(). They are the job's
 * filters, narrowed to @run unless that is NULL. */
GHashTable *options_of_run(const struct export_job *job, const struct run *run);
/* The same, narrowed to the job's run if it has only one. */
GHashTable *options_of_job(const struct export_job *job);
/* Copies @value. NULL takes the option out. */
void options_set(GHashTable *options, const char *name, const char *value);

/* " --zone 'a*' --since 1s", of the options that @takes names, with spaces between. */
char *options_text(GHashTable *options, const char *takes);
/* "profctl ", @words as they are, the job's --db, and options_text(). */
char *command_text(const struct export_job *job, const char *words, GHashTable *options,
                   const char *takes);
/* Completes the commands that @notes suggest. */
void commands_complete(const struct export_job *job, GPtrArray *notes);
