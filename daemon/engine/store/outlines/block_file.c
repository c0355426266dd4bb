#include "store/outlines/block_file.h"

int block_file_open(struct database **out, struct error *err) {
    CLEANUP(database_free) struct database *file = NULL;
    TRY(database_open_temporary(&file, err));
    /* Nothing has to last, so the one transaction is never committed. */
    database_run_script(file, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192;"
                              "CREATE TABLE block (pool, address, record,"
                              " PRIMARY KEY (pool, address)) WITHOUT ROWID; BEGIN");
    TRY(database_check(file, err));
    *out = STEAL(file);
    return 0;
}

void block_file_put(struct database *file, int64_t pool, uint64_t address, const void *record,
                    size_t size) {
    EXECUTE(file, "INSERT INTO block VALUES (?, ?, ?)", INTEGER(pool), INTEGER(address),
            (struct value){VALUE_BLOB, (int64_t)size, record});
}

static bool read_record(struct database *file, int64_t pool, uint64_t address, void *record,
                        size_t size) {
    QUERY(row, file, "SELECT record FROM block WHERE pool = ? AND address = ?", INTEGER(pool),
          INTEGER(address));
    if (!rows_next(&row))
        return false;
    memcpy(record, rows_blob(&row, 0).at, size);
    return true;
}

bool block_file_take(struct database *file, int64_t pool, uint64_t address, void *record,
                     size_t size) {
    if (!read_record(file, pool, address, record, size))
        return false;
    EXECUTE(file, "DELETE FROM block WHERE pool = ? AND address = ?", INTEGER(pool),
            INTEGER(address));
    return true;
}

bool block_file_first(struct database *file, int64_t pool, uint64_t *address) {
    QUERY(row, file, "SELECT address FROM block WHERE pool = ? LIMIT 1", INTEGER(pool));
    if (!rows_next(&row))
        return false;
    *address = (uint64_t)rows_integer(&row, 0);
    return true;
}

int64_t block_file_remove_pool(struct database *file, int64_t pool) {
    EXECUTE(file, "DELETE FROM block WHERE pool = ?", INTEGER(pool));
    return sqlite3_changes64(file->handle);
}
