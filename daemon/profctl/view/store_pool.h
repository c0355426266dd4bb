/* store_pool.h: the viewer's connections to its store, for any thread. The store may be missing at
 * first, and may be copied or replaced later. Each request reads the file that then has the store's
 * path, and no transaction is held between requests. */
#pragma once

#include "store/read/catalog.h"

struct store_pool;

/* A connection, and what it has read since the store last changed. */
struct store_reader {
    struct database *database;
    GHashTable *catalogs; /* of single processes, by id */
    int64_t data_version;
    int64_t epoch; /* the pool's, when it was opened */
};

struct store_pool *store_pool_new(const char *path);
void store_pool_free(struct store_pool *pool);
DEFINE_CLEANUP(struct store_pool *, store_pool_free)
/* The caller frees it. */
char *store_pool_path(struct store_pool *pool);
void store_pool_set_path(struct store_pool *pool, const char *path);

/* Opens a connection for the caller to free. Fails with -ENODATA if there is no store yet. */
int store_pool_open(struct store_pool *pool, struct database **out, struct error *err);
/* Lends a reader to this thread, or fails in the same way. */
int store_pool_take(struct store_pool *pool, struct store_reader **out, struct error *err);
/* Accepts NULL. */
void store_pool_give_back(struct store_pool *pool, struct store_reader *reader);
/* The process has a catalog to itself, and lasts until the reader is given back. */
int store_reader_process(struct store_reader *reader, int64_t id, struct process **out,
                         struct error *err);

/* The pid of the daemon that writes the store, or 0. */
pid_t store_pool_writer(struct store_pool *pool);
/* A daemon that stops makes the store one file again, which any open connection would prevent. This
 * closes the pool's connections, and holds up requests until the daemon has gone, or for a second.
 */
void store_pool_let_writer_finish(struct store_pool *pool);

/* A number that grows whenever the store may have changed. */
int64_t store_pool_version(struct store_pool *pool);
