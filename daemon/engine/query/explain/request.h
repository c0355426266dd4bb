/* request.h: what `explain --where` is about: the longest matching call, and the other calls that
 * belong to the same request. Those are its parts: the calls that match too, on any thread, and the
 * zones that its flows lead to. Each part is held against its own namesakes. */
#pragma once

#include "query/explain/slow_paths.h"
#include "query/question.h"

struct request {
    int64_t n_matching;    /* calls that have the chosen one's name */
    bool is_among_matches; /* there are enough of those to say what is usual */
    bool has_inside;       /* the chosen call; see scopes.h */
    GArray *parts;         /* of struct instance, the longest first */
    int64_t n_parts_left_out;
};

/* Leaves @baseline empty if nothing matches. Errors are left for catalog_check(). */
struct request request_find(struct baseline *baseline, struct catalog *catalog,
                            const struct question *question);
void request_clear(struct request *request);
/* In place of rows_add(), for a request that has parts. @paths are the chosen call's. */
void request_add_rows(const struct request *request, struct breakdown *breakdown,
                      const struct baseline *baseline, const struct slow_paths *paths,
                      int64_t limit, struct table *table);
void request_note(const struct request *request, const struct baseline *baseline,
                  struct table *table);
