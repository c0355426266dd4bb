/* hint.h: the parts of commands that an answer suggests, ready to paste. Callers free them. */
#pragma once

#include "store/read/selection.h"
#include "table/table.h"

/* @word, quoted only if a shell needs that. */
char *hint_word(const char *word);
/* "--db FILE --run N" for the run of @process, without --db if the store is the usual one. */
char *hint_flags_of_run(const struct process *process);

/* What the user asked about, where that is not the newest run of the usual store. */
struct hint_scope {
    const char *store, *run; /* as given to --db and --run, or NULL */
    bool all_runs;
    const char *process, *thread; /* as given; they may have picked another run than the newest */
};

/* @text, with each `profctl ...` in it that reads a store made to read the same as the user did. */
char *hint_aim(const char *text, const struct hint_scope *scope);
void hint_aim_notes(GPtrArray *notes, const struct hint_scope *scope);
