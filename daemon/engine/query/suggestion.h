/* suggestion.h: the flags that make a suggested command read what the user asked about. */
#pragma once

#include "store/read/catalog.h"
#include "table/note.h"

/* What the user asked about, where that is not the newest run of the usual store. */
struct suggestion_scope {
    const char *store, *run; /* as given to --db and --run, or NULL */
    bool all_runs;
    const char *process, *thread; /* as given; they may have picked another run than the newest */
    const char *labels, *since, *until; /* so may these, and they say which part of it */
};

/* @options maps names to texts, which must outlive the scope. */
struct suggestion_scope suggestion_scope_of(GHashTable *options);
/* A note that has the command that @err suggests, completed. The caller frees it. */
struct note *suggestion_of_error(const struct error *err, const struct suggestion_scope *scope);
/* Adds the flags of @scope that the note's command takes and lacks. */
void suggestion_complete(struct note *note, const struct suggestion_scope *scope);
void suggestions_complete(GPtrArray *notes, const struct suggestion_scope *scope);
/* Adds --since and --until for these times of @process, rounded outwards to microseconds. */
void suggestion_add_range(struct note *note, const struct process *process, int64_t start,
                          int64_t end);
/* Adds --run for the run of @process, after --db unless the store is the usual one. */
void suggestion_add_run(struct note *note, const struct process *process);
