/* enable and disable. */
#include "cli/command.h"
#include "cli/daemon_conn.h"

#include <errno.h>

static int run_switch(const struct command *command, struct command_line *line, struct error *err) {
    if (line->n_words == 0)
        return error_set(err, -EINVAL, "%s needs a category or a zone's name", command->name);
    const char *run = g_hash_table_lookup(line->values, "run");
    if (run && !g_ascii_string_to_signed(run, 10, 1, INT64_MAX, NULL, NULL))
        return error_set(err, -EINVAL, "--run takes a whole number from 1 up, not '%s'", run);
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    g_hash_table_insert(line->values, "pattern", line->words[0]);
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    TRY(daemon_conn_new(&conn, NULL, err));
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    TRY(daemon_conn_ask(conn, command->name, line->values, table, err));
    return command_print(table, err);
}

static const struct flag flags[] = {
    {"run", 0, "N", "only this run's programs, in place of all that are running"},
    {"process", 0, "PID|GLOB", "only these processes"},
    FLAG_FORMAT,
    {0},
};

const struct command command_enable = {
    .name = "enable",
    .summary = "record a category or a zone again, in running programs",
    .words = "CATEGORY-OR-ZONE",
    .examples = "profctl enable physics\nprofctl enable '*'",
    .flags = flags,
    .run = run_switch,
};

const struct command command_disable = {
    .name = "disable",
    .summary = "stop recording a category or a zone, in running programs",
    .words = "CATEGORY-OR-ZONE",
    .examples = "profctl disable physics\nprofctl disable 'draw_*' --process game",
    .flags = flags,
    .run = run_switch,
};
