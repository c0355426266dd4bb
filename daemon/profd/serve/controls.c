#include "serve/controls.h"

#include "base/map.h"
#include "base/text.h"
#include "proto/rules.h"
#include "proto/ticks.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

/* Controls run on the collector's thread, which must never wait for a viewer. So rows are set aside
 * and given to the table afterwards. */
struct control {
    const struct service *service;
    const char *name;
    GHashTable *options;
    struct table *table;
    GArray *cells;
    GStringChunk *texts;
    struct error *err;
    int result;
};

static const char *option_text(const struct control *control, const char *name) {
    const char *text = g_hash_table_lookup(control->options, name);
    return text ? text : "";
}

static int64_t option_number(const struct control *control, const char *name) {
    return g_ascii_strtoll(option_text(control, name), NULL, 10);
}

static struct cell kept_text(struct control *control, const char *text) {
    return CELL_STRING(g_string_chunk_insert(control->texts, text));
}

static struct cell rules_of(struct control *control, const struct producer *producer) {
    char rules[ARENA_RULES_BYTES];
    arena_view_copy_rules(producer->view, rules);
    g_autoptr(GString) list = g_string_new(NULL);
    for (const char *rule = rules; *rule; rule += strlen(rule) + 1)
        if (list->len || rule[0] == '-')
            g_string_append_printf(list, "%s%s%s", list->len ? ", " : "",
                                   rule[0] == '+' ? "not " : "", rule + 1);
    return kept_text(control, list->str);
}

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

static void run_status(const struct collector_state *state, void *data) {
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
                               kept_text(control, producer->view->identity.name),
                               CELL_INT(threads),
                               CELL_INT(stored ? rows_integer(&row, 0) : 0),
                               CELL_INT(its_lost),
                               kept_text(control, stored ? rows_text(&row, 2) : ""),
                               rules_of(control, producer)};
        g_array_append_vals(control->cells, cells, G_N_ELEMENTS(cells));
        lost += its_lost;
    }
    describe_daemon(state, control, lost);
    control->result = database_check(state->database, control->err);
}

static bool picks_producer(const struct control *control, const struct producer *producer) {
    const char *pattern = option_text(control, "process"), *name = producer->view->identity.name;
    int64_t run = option_number(control, "run");
    return (!run || run == producer->run) &&
           (!pattern[0] || option_number(control, "process") == producer->pid ||
            rules_match(pattern, strlen(pattern), name, strlen(name)));
}

static void run_switch(const struct collector_state *state, void *data) {
    struct control *control = data;
    const char *pattern = option_text(control, "pattern");
    bool off = strcmp(control->name, "disable") == 0, known = false;
    if (!pattern[0]) {
        control->result =
            error_set(control->err, -EINVAL, "%s needs a category or a zone's name", control->name);
        return;
    }
    TABLE_COLUMNS(control->table, {"run", "RUN"}, {"pid", "PID"}, {"name", "NAME"},
                  {"switched_off", "OFF"});
    POINTERS_FOR_EACH(struct producer, producer, state->roster->producers) {
        if (!picks_producer(control, producer))
            continue;
        if (!producer_add_rule(producer, pattern, off))
            control->result =
                error_set(control->err, -ENOSPC,
                          "pid %d has %d bytes of rules already; `profctl enable '*'` clears them",
                          producer->pid, ARENA_RULES_BYTES);
        QUERY(sites, state->database, "SELECT name, category FROM site WHERE process = ?",
              INTEGER(producer->id));
        while (!known && rows_next(&sites))
            for (int column = 0; column < 2; column++)
                known |= rules_match(pattern, strlen(pattern), rows_text(&sites, column),
                                     strlen(rows_text(&sites, column)));
        struct cell cells[] = {CELL_INT(producer->run), CELL_INT(producer->pid),
                               kept_text(control, producer->view->identity.name),
                               rules_of(control, producer)};
        g_array_append_vals(control->cells, cells, G_N_ELEMENTS(cells));
    }
    if (control->cells->len == 0)
        control->result =
            error_set(control->err, -ESRCH,
                      "no running program matches; set PROFD_OFF to start one with zones off");
    else if (!known)
        table_note(control->table,
                   "No zone or category recorded so far matches '%s'; later ones may.", pattern);
}

static void run_start(const struct collector_state *state, void *data) {
    struct control *control = data;
    g_autofree char *command = g_utf8_make_valid(option_text(control, "command"), -1);
    database_begin_writing(state->database);
    int64_t run = writer_start_run(
        state->database, &(struct run_start){(uint64_t)option_number(control, "token"), command,
                                             clock_now(), (int64_t)clock_ns(CLOCK_REALTIME), true});
    control->result = database_commit(state->database, control->err);
    table_set_field(control->table, "run", CELL_INT(run));
    table_set_field(control->table, "refused", CELL_INT(state->roster->refusals));
}

static void run_end(const struct collector_state *state, void *data) {
    struct control *control = data;
    if (state->store_trouble) {
        control->result =
            error_set(control->err, -EIO, "cannot write the store: %s", state->store_trouble);
        return;
    }
    int64_t token = option_number(control, "token");
    database_begin_writing(state->database);
    writer_end_run(state->database,
                   &(struct run_end){(uint64_t)token,
                                     MIN(option_number(control, "time"), clock_now()),
                                     (int)option_number(control, "pid"),
                                     (int)option_number(control, "exit_status"),
                                     (int)option_number(control, "signal")});
    control->result = database_commit(state->database, control->err);
    if (state->roster->refusals > option_number(control, "refused"))
        table_note(control->table, "The daemon refused %s.", state->roster->last_refusal);
}

int controls_run(const struct service *service, const char *name, GHashTable *options,
                 struct table *table, struct error *err) {
    static const struct {
        const char *name;
        void (*run)(const struct collector_state *state, void *control);
    } controls[] = {
        {"status", run_status},   {"enable", run_switch}, {"disable", run_switch},
        {"start_run", run_start}, {"end_run", run_end},
    };
    size_t which = 0;
    while (which < G_N_ELEMENTS(controls) && strcmp(controls[which].name, name) != 0)
        which++;
    if (which == G_N_ELEMENTS(controls))
        return error_set(err, -EINVAL, "profd %s cannot answer '%s'", PROFD_VERSION, name);
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    struct control control = {service, name, options, table, cells, texts, err, 0};
    collector_call(service->collector, controls[which].run, &control);
    TRY(control.result);
    for (guint at = 0; at < cells->len; at += table->columns->len)
        table_add_row(table, &g_array_index(cells, struct cell, at), table->columns->len);
    return 0;
}
