#include "commands/status.h"

#include "base/text.h"
#include "cli/ask.h"
#include "cli/daemon_conn.h"
#include "metrics/prometheus.h"
#include "store/read/counts.h"

#include <errno.h>

static int describe_store(const char *path, struct table *table, struct error *err) {
    CLEANUP(database_free) struct database *database = NULL;
    int opened = ask_open_store(&database, path, err);
    table_set_field(table, "lost", CELL_INT(0));
    if (opened == -ENOENT && !path) {
        table_note(table, NOTE_EMPTY,
                   "Nothing has been recorded yet. `profctl record -- ./program` starts a daemon.");
        return 0;
    }
    TRY(opened);
    int64_t runs = counts_runs(database);
    struct database_size size = database_size(database);
    int64_t bytes = size.used + size.free;
    int64_t lost = counts_all_lost(database);
    table_set_field(table, "store", CELL_STRING(database->path));
    table_set_field(table, "store_bytes", CELL_INT(bytes));
    table_set_field(table, "runs", CELL_INT(runs));
    table_set_field(table, "lost", CELL_INT(lost));
    table_note(table, NOTE_DETAIL, "Store %s: %s, %s %s, %s lost.", database->path,
               text_bytes(bytes).text, text_count(runs).text, text_plural(runs, "run", "runs"),
               text_count(lost).text);
    return database_check(database, err);
}

int status_ask(const char *path, struct table *table, struct error *err) {
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    int connected = path ? -ENOENT : daemon_conn_new(&conn, NULL, err);
    if (connected == -ENOENT && !path) {
        table_set_title(table, "%s", err->text);
        table_set_field(table, "running", CELL_BOOL(false));
    }
    return connected == -ENOENT ? describe_store(path, table, err)
           : connected < 0      ? connected
                                : daemon_conn_ask(conn, "status", NULL, table, err);
}

static int print_for_prometheus(const char *path, struct error *err) {
    CLEANUP(table_free) struct table *table = table_new(NULL);
    TRY(status_ask(path, table, err));
    g_autoptr(GString) text = g_string_new(NULL);
    prometheus_add_daemon(text, table);
    prometheus_add_processes(text, table);
    return prometheus_print(text, err);
}

static int run_status(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    const char *path = command_line_take(line, "db");
    if (g_strcmp0(g_hash_table_lookup(line->values, "format"), "prometheus") == 0)
        return print_for_prometheus(path, err);
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    TRY(status_ask(path, table, err));
    return command_print(table, err);
}

const struct command command_status = {
    .name = "status",
    .summary = "show the daemon, its store, and the programs that are recording",
    .examples = "profctl status\nprofctl status --format json\n"
                "profctl status --format prometheus > profd.prom",
    .flags = (const struct flag[]){FLAG_DB,
                                   {"format", 0, "FORMAT",
                                    "table (the default), json, csv, markdown, html or prometheus"},
                                   {0}},
    .run = run_status,
};
