/* hint.h: the parts of commands that an answer suggests, ready to paste. Callers free them. */
#pragma once

#include "store/selection.h"

/* @word, quoted only if a shell needs that. */
char *hint_word(const char *word);
/* "--db FILE --run N" for the run of @process, without --db if the store is the usual one. */
char *hint_flags_of_run(const struct process *process);
