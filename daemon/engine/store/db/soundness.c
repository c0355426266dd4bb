#include "store/db/soundness.h"

#include <string.h>

struct id_place soundness_find_id(struct database *database) {
    int64_t page = EXECUTE(database, "SELECT rootpage FROM sqlite_master WHERE name = 'store'");
    int64_t page_bytes = EXECUTE(database, "PRAGMA page_size");
    return (struct id_place){EXECUTE(database, "SELECT id FROM store"), (page - 1) * page_bytes,
                             page_bytes};
}

bool soundness_file_has_id(int fd, const struct id_place *place) {
    g_autofree uint8_t *page = g_malloc((size_t)place->page_bytes);
    ssize_t length = pread(fd, page, (size_t)place->page_bytes, place->page_offset);
    /* SQLite stores a number big-endian, and may leave out its first bytes. */
    uint32_t last_bytes = GUINT32_TO_BE((uint32_t)place->id);
    return length > 0 && memmem(page, (size_t)length, &last_bytes, sizeof(last_bytes));
}

bool soundness_check(struct database *database) {
    sqlite3_db_release_memory(database->handle);
    bool is_sound = EXECUTE(database, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)");
    database_check(database, &(struct error){0});
    return is_sound;
}

bool soundness_check_file(const char *path) {
    CLEANUP(database_free) struct database *database = NULL;
    return database_open_without_wal(&database, path, &(struct error){0}) == 0 &&
           soundness_check(database);
}

void soundness_withdraw_views(struct database *database) {
    g_autoptr(GString) script = g_string_new(NULL);
    QUERY(views, database, "SELECT format('%w', name) FROM sqlite_master WHERE type = 'view'");
    while (rows_next(&views))
        g_string_append_printf(script,
                               "DROP VIEW \"%1$s\"; CREATE VIEW \"%1$s\" AS SELECT * FROM"
                               " \"profd has moved this store to a new file; open it again\";",
                               rows_text(&views, 0));
    sqlite3_exec(database->handle, script->str, NULL, NULL, NULL);
}
