/* call_rows.h: what `calls` and `call` share: their options, and the keys that describe a call. */
#pragma once

#include "query/question.h"
#include "store/read/call_search.h"

#define OPTIONS_OF_CALLS                                                                           \
    OPTIONS_OF_EVENTS "own search over under at starts-after starts-before at-depth process-key "  \
                      "thread-key sort "

/* The search that the question's options ask for. Without --sort, it has @usual_order. */
int call_rows_search(struct call_search *out, const struct catalog *catalog,
                     const struct question *question, enum call_order usual_order,
                     struct error *err);
/* Notes why no call was found, if none was, and which calls are not stored. */
void call_rows_note(struct catalog *catalog, const struct question *question, bool found,
                    struct table *table);

void call_rows_add_columns(struct catalog *catalog, struct table *table);
void call_rows_add(struct table *table, const struct call *call);
