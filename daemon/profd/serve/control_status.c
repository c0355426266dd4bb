#include "serve/control.h"

#include "base/map.h"
#include "base/text.h"

#include <sys/stat.h>

static int64_t file_bytes(const char *path, const char *suffix) {
    g_autofree char *name = g_strconcat(path, suffix, NULL);
    struct stat status;
    return stat(name, &status) == 0 ? status.st_size : 0;
}

static void describe_daemon(const struct collector_state *state, struct control *control,
                            int64_t lost) {
    struct table *table = control->table;
    const char *path = control->service->store_path;
    int64_t uptime = clock_now() - control->service->started;
    int64_t bytes = file_bytes(path, "") + file_bytes(path, "-wal");
    int64_t runs = EXECUTE(state->database, "SELECT count(*) FROM run");
    table_set_title(table, "profd %s is running (pid %d, up %s); store %s: %s, %s %s",
                    PROFD_VERSION, getpid(), text_duration(uptime).text, path,
                    text_bytes(bytes).text, text_count(runs).text,
                    text_plural(runs, "run", "runs"));
    const struct field fields[] = {
        {"running", CELL_BOOL(true)}, {"version", CELL_STRING(PROFD_VERSION)},
        {"pid", CELL_INT(getpid())},  {"uptime_ns", CELL_INT(uptime)},
        {"store", CELL_STRING(path)}, {"store_bytes", CELL_INT(bytes)},
        {"runs", CELL_INT(runs)},     {"store_error", CELL_STRING(state->store_trouble)},
        {"lost", CELL_INT(lost)},     {"refused", CELL_INT(state->roster->refusals)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        table_set_field(table, fields[i].key, fields[i].value);
    if (state->store_trouble)
        table_note(table, "The store cannot be written: %s.", state->store_trouble);
    if (state->roster->refusals)
        table_note(table, "Refused %s %s; the last was %s.",
                   text_count(state->roster->refusals).text,
                   text_plural(state->roster->refusals, "connection", "connections"),
                   state->roster->last_refusal);
    if (state->roster->producers->len == 0)
        table_note(table, "No program is recording now.");
}

void control_status(const struct collector_state *state, void *data) {
    struct control *control = data;
    TABLE_COLUMNS(control->table, {"run", "RUN"}, {"pid", "PID"}, {"name", "NAME"},
                  {"threads", "THREADS", UNIT_COUNT}, {"zones", "ZONES", UNIT_COUNT},
                  {"lost", "LOST", UNIT_COUNT}, {"clock", "CLOCK", .style = STYLE_OPTIONAL},
                  {"switched_off", "OFF", .style = STYLE_IF_ANY});
    int64_t lost = 0;
    POINTERS_FOR_EACH(const struct producer, producer, state->roster->producers) {
        QUERY(row, state->database, "SELECT zones, lost, clock FROM processes WHERE process = ?",
              INTEGER(producer->id));
        bool stored = rows_next(&row);
        int64_t threads = 0;
        ARRAY_FOR_EACH(const struct lane_reader, lane, producer->drain->lanes)
            threads += lane->thread != 0;
        /* While the store cannot be written, only the arena has the latest count. */
        int64_t its_lost = (stored ? rows_integer(&row, 1) : 0) +
                           MAX(producer_pending_losses(producer) - producer->losses_stored, 0);
        struct cell cells[] = {CELL_INT(producer->run),
                               CELL_INT(producer->pid),
                               control_cell(control, producer->view->identity.name),
                               CELL_INT(threads),
                               CELL_INT(stored ? rows_integer(&row, 0) : 0),
                               CELL_INT(its_lost),
                               control_cell(control, stored ? rows_text(&row, 2) : ""),
                               control_rules(control, producer)};
        g_array_append_vals(control->cells, cells, G_N_ELEMENTS(cells));
        lost += its_lost;
    }
    describe_daemon(state, control, lost);
    control->result = database_check(state->database, control->err);
}
