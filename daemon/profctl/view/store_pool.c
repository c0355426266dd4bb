#include "view/store_pool.h"

#include "store/db/file_lock.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

enum { WRITER_CHECK_US = 5000 };
/* What a reader may keep between requests. */
enum { MAX_KEPT_CATALOGS = 256, MAX_KEPT_NAMES = 20000 };

/* What stat() and the daemon's lock say of the store. All zeroes if there is none. */
struct store_file {
    dev_t device;
    ino_t inode;
    pid_t writer; /* the daemon, or 0 */
};

struct store_pool {
    GMutex mutex; /* for all the rest */
    char *path;
    struct store_file file; /* as it was last seen */
    _Atomic int64_t epoch;  /* grows when that changes */
    GPtrArray *idle;        /* of struct store_reader */

    /* SQLite's data versions differ among connections, so one connection watches for all. */
    struct store_reader *watcher;
    int64_t version;
};

static void reader_free(struct store_reader *reader) {
    if (!reader)
        return;
    g_hash_table_unref(reader->catalogs);
    database_free(reader->database);
    g_free(reader);
}

struct store_pool *store_pool_new(const char *path) {
    struct store_pool *pool = g_new0(struct store_pool, 1);
    g_mutex_init(&pool->mutex);
    pool->path = g_strdup(path);
    pool->idle = g_ptr_array_new_with_free_func((GDestroyNotify)reader_free);
    pool->version = 1;
    return pool;
}

void store_pool_free(struct store_pool *pool) {
    if (!pool)
        return;
    g_ptr_array_unref(pool->idle);
    reader_free(pool->watcher);
    g_free(pool->path);
    g_mutex_clear(&pool->mutex);
    g_free(pool);
}

char *store_pool_path(struct store_pool *pool) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    return g_strdup(pool->path);
}

void store_pool_set_path(struct store_pool *pool, const char *path) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    g_free(pool->path);
    pool->path = g_strdup(path);
}

/* Those that are lent are closed as they come back. */
static void close_readers(struct store_pool *pool) {
    pool->epoch++;
    pool->version++;
    g_ptr_array_set_size(pool->idle, 0);
    reader_free(STEAL(pool->watcher));
}

/* Closes the connections if the path leads to another file, or a daemon has come or gone. */
static void look_at_file(struct store_pool *pool) {
    struct stat status;
    struct store_file file = {0};
    /* A new store is empty until its daemon has made the schema. */
    if (stat(pool->path, &status) == 0 && status.st_size > 0)
        file = (struct store_file){status.st_dev, status.st_ino, file_lock_find_daemon(pool->path)};
    if (file.device == pool->file.device && file.inode == pool->file.inode &&
        file.writer == pool->file.writer)
        return;
    pool->file = file;
    close_readers(pool);
    file_lock_close_deleted(-1);
}

static int open_database(const struct store_pool *pool, struct database **out, struct error *err) {
    if (!pool->file.inode)
        return error_set(err, -ENODATA, "nothing has been recorded in %s", pool->path);
    TRY(database_open_for_reading(out, pool->path, err));
    (*out)->has_no_writer = !pool->file.writer;
    return 0;
}

int store_pool_open(struct store_pool *pool, struct database **out, struct error *err) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    look_at_file(pool);
    return open_database(pool, out, err);
}

static int reader_new(const struct store_pool *pool, struct store_reader **out, struct error *err) {
    struct database *database = NULL;
    TRY(open_database(pool, &database, err));
    *out = g_new(struct store_reader, 1);
    **out = (struct store_reader){database, map_new((GDestroyNotify)catalog_free), 0, pool->epoch};
    return 0;
}

/* Returns whether the store has changed since the reader last looked. */
static bool reader_catch_up(struct store_reader *reader) {
    int64_t before = reader->data_version;
    reader->data_version = EXECUTE(reader->database, "PRAGMA data_version");
    if (reader->data_version != before)
        g_hash_table_remove_all(reader->catalogs);
    return reader->data_version != before;
}

int store_pool_take(struct store_pool *pool, struct store_reader **out, struct error *err) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    look_at_file(pool);
    if (pool->idle->len == 0)
        return reader_new(pool, out, err);
    *out = g_ptr_array_steal_index(pool->idle, pool->idle->len - 1);
    return 0;
}

static bool keeps_too_much(const struct store_reader *reader) {
    guint names = 0;
    MAP_FOR_EACH(const struct catalog, catalog, reader->catalogs) {
        const struct process *process = catalog->processes->pdata[0];
        names += process->single_sites ? g_hash_table_size(process->single_sites) : 0;
        names += process->sites ? process->sites->len : 0;
    }
    return names > MAX_KEPT_NAMES || g_hash_table_size(reader->catalogs) > MAX_KEPT_CATALOGS;
}

void store_pool_give_back(struct store_pool *pool, struct store_reader *reader) {
    if (!reader)
        return;
    /* Not under the mutex, which store_pool_let_writer_finish() holds while it waits for this. */
    if (reader->epoch != pool->epoch) {
        reader_free(reader);
        return;
    }
    if (database_check(reader->database, &(struct error){0}) < 0 || keeps_too_much(reader))
        g_hash_table_remove_all(reader->catalogs);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    if (reader->epoch == pool->epoch)
        g_ptr_array_add(pool->idle, reader);
    else
        reader_free(reader);
}

int store_reader_process(struct store_reader *reader, int64_t id, struct process **out,
                         struct error *err) {
    reader_catch_up(reader);
    struct catalog *catalog = map_get(reader->catalogs, (uint64_t)id);
    if (!catalog) {
        TRY(catalog_new(&catalog, reader->database, &(struct filter){.only_process = id}, err));
        if (catalog->processes->len == 0) {
            catalog_free(catalog);
            return error_set(err, -ENOENT, "there is no process %" PRId64, id);
        }
        map_set(reader->catalogs, (uint64_t)id, catalog);
    }
    scan_status_clear(&catalog->status);
    catalog->status = scan_status_new(reader->database);
    *out = catalog->processes->pdata[0];
    return 0;
}

pid_t store_pool_writer(struct store_pool *pool) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    look_at_file(pool);
    return pool->file.writer;
}

void store_pool_let_writer_finish(struct store_pool *pool) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    close_readers(pool);
    int64_t deadline_us = g_get_monotonic_time() + G_USEC_PER_SEC;
    while (pool->file.writer && file_lock_find_daemon(pool->path) == pool->file.writer &&
           g_get_monotonic_time() < deadline_us)
        g_usleep(WRITER_CHECK_US);
}

int64_t store_pool_version(struct store_pool *pool) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->mutex);
    look_at_file(pool);
    if (!pool->watcher && reader_new(pool, &pool->watcher, &(struct error){0}) < 0)
        return pool->version;
    pool->version += reader_catch_up(pool->watcher);
    if (pool->watcher->database->failure)
        reader_free(STEAL(pool->watcher));
    return pool->version;
}
