/* rm, pin and unpin. */
#include "query/run_admin.h"
#include "base/suspension.h"
#include "cli/ask.h"
#include "cli/daemon_conn.h"
#include "store/db/default_path.h"
#include "store/db/file_lock.h"
#include "store/write/writer.h"

#include <errno.h>

/* Carry on if the disk is full, since removing runs is how to make room. */
static int change_store(struct database *database, const char *verb, const char *runs,
                        struct table *table, struct error *err) {
    int result = database_prepare(database, err);
    if (result == 0)
        result = writer_recover(database, err);
    TRY(result == -ENOSPC ? 0 : result);
    database->has_no_writer = true;
    TRY(run_admin_make(database, verb, runs, table, err));
    do {
        if (!database->is_prepared)
            database_prepare(database, err);
        TRY(result = run_admin_tidy(database, err));
    } while (result > 0);
    return 0;
}

static int change_file(const char *path, const char *verb, const char *runs, struct table *table,
                       struct error *err) {
    /* Opening it for writing would create a store that is not there. */
    struct database *existing;
    TRY(ask_open_store(&existing, path, err));
    g_autofree char *found = g_strdup(existing->path);
    database_free(existing);
    CLEANUP(close) int lock = -1;
    TRY(lock = file_lock_take(found, found, 0666, err));
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_unprepared(&database, found, err));
    int result = change_store(database, verb, runs, table, err);
    database_make_portable(database);
    return result;
}

static int run_admin(const struct command *command, struct command_line *line, struct error *err) {
    const char *path = command_line_take(line, "db");
    bool all = command_line_take(line, "all");
    if (all && line->n_words > 0)
        return error_set(err, -EINVAL, "rm takes runs or --all, not both");
    /* The engine reads the word "all" as --all, which is too destructive to do on a guess. */
    if (g_strv_contains((const char *const *)line->words, "all"))
        return error_suggest(err, error_set(err, -EINVAL, "a run is a number, not 'all'"), "runs");
    g_autofree char *runs = all ? g_strdup("all") : g_strjoinv(" ", line->words);
    CLEANUP(table_free) struct table *table = table_new(&ask_discard);
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    int connected = path ? -ENOENT : daemon_conn_new(&conn, NULL, err);
    g_hash_table_insert(line->values, "runs", runs);
    if (connected == -ENOENT) {
        /* Defer Ctrl-Z, because no daemon can start on the file while this holds its lock. */
        suspension_defer();
        int result = change_file(path, command->name, runs, table, err);
        suspension_allow();
        TRY(result);
    } else {
        TRY(connected < 0 ? connected
                          : daemon_conn_ask(conn, command->name, line->values, table, err));
    }
    log_line("%s", table->title ? table->title : "done");
    for (guint i = 0; i < table->notes->len; i++)
        log_line("%s", table_note_text(table, i));
    return 0;
}

#define FLAG_AMENDED_DB                                                                            \
    { "db", 0, "FILE", "change this store, in place of the daemon's" }

const struct command command_rm = {
    .name = "rm",
    .summary = "remove runs from the store",
    .words = "RUN...",
    .examples = "profctl rm 3 4\nprofctl rm --all --db game.profd",
    .flags = (const struct flag[]){{"all", 0, NULL, "every run that is not pinned or running"},
                                   FLAG_AMENDED_DB,
                                   {0}},
    .run = run_admin,
};

const struct command command_pin = {
    .name = "pin",
    .summary = "protect runs from retention and rm; the store's cap still holds",
    .words = "RUN...",
    .examples = "profctl pin 3",
    .flags = (const struct flag[]){FLAG_AMENDED_DB, {0}},
    .run = run_admin,
};

const struct command command_unpin = {
    .name = "unpin",
    .summary = "let retention and rm delete runs again",
    .words = "RUN...",
    .examples = "profctl unpin 3",
    .flags = (const struct flag[]){FLAG_AMENDED_DB, {0}},
    .run = run_admin,
};
