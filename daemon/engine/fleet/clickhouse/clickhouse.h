/* clickhouse.h: a client, over HTTP, of one ClickHouse server or of several that can replace one
 * another. One thread owns it. Users' text is never part of a statement: it is sent as the rows of
 * an insert, or as a query's sets.
 *
 * Statements fail with -ENOTCONN if no server answers, -ENOENT if a table is missing, and
 * -EREMOTEIO, with the server's message, for any other refusal. */
#pragma once

#include "fleet/common/http.h"

struct clickhouse;

/* @urls is a comma-separated list. Credentials come from the environment, and are refused in a
 * URL. */
int clickhouse_new(struct clickhouse **out, const char *urls, struct error *err);
void clickhouse_free(struct clickhouse *server);
DEFINE_CLEANUP(struct clickhouse *, clickhouse_free)

unsigned clickhouse_url_count(const struct clickhouse *server);
/* The scheme, host and port of the server that answered last. */
const char *clickhouse_name(const struct clickhouse *server);

int clickhouse_execute(struct clickhouse *server, const char *sql, struct error *err);
int clickhouse_execute_on_each(struct clickhouse *server, const char *sql, struct error *err);
/* How far the server's wall clock is ahead of this machine's, or 0 if they agree to within seconds.
 * Hosts date their rows and questions by the server's clock, so that a wrong one hides nothing. */
int clickhouse_clock_skew(struct clickhouse *server, int64_t *ns, struct error *err);

/* Asks which settings the server needs to make an insert wait. Call it before each round of
 * inserts, since the server may have been upgraded. */
int clickhouse_prepare_inserts(struct clickhouse *server, struct error *err);
/* Returns once every shard has its rows. After a failure, some of the rows may have been stored. */
int clickhouse_insert(struct clickhouse *server, const char *into, struct bytes rows, bool compress,
                      struct error *err);
/* The same for @into_select, a table with a SELECT after it. */
int clickhouse_insert_selected(struct clickhouse *server, const char *into_select,
                               struct error *err);

/* Sets of strings that a query can name, as in `WHERE host IN hosts`. @name must outlive them. */
GArray *clickhouse_sets_new(void);
void clickhouse_add_set(GArray *sets, const char *name, const GPtrArray *strings);
/* @rows, in RowBinary, are good until the next statement. @sets may be NULL. */
int clickhouse_select(struct clickhouse *server, const char *sql, const GArray *sets,
                      struct reader *rows, struct error *err);
/* Fails unless @rows were read to their end, and made sense. */
int clickhouse_check_rows(const struct clickhouse *server, const struct reader *rows,
                          struct error *err);
/* For a query of one column of strings: adds them to @strings, kept in @texts. */
int clickhouse_select_strings(struct clickhouse *server, const char *sql, const GArray *sets,
                              GPtrArray *strings, GStringChunk *texts, struct error *err);
