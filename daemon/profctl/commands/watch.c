#include "cli/command.h"
#include "cli/daemon_conn.h"

#include <errno.h>

static int run_watch(const struct command *command, struct command_line *line, struct error *err) {
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    int connected = daemon_conn_new(&conn, NULL, err);
    TRY(connected == -ENOENT ? daemon_conn_start_users_daemon(&conn, err) : connected);
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    TRY(daemon_conn_ask(conn, command->name, line->values, table, err));
    return command_print(table, err);
}

const struct command command_watch = {
    .name = "watch",
    .summary =
        "count deadline misses, and keep the time around them; with no options, list the watches",
    .examples = "profctl watch --zone tx_slot --over 500us --keep 2s\n"
                "profctl watch --frames --over 33ms --process game\n"
                "profctl watch --remove 1",
    .flags =
        (const struct flag[]){
            {"zone", 0, "GLOB", "the zones to watch, or with --frames the frames of this name"},
            {"frames", 0, NULL, "watch frames; the main ones, unless --zone names others"},
            {"process", 0, "PID|GLOB", "only in these processes"},
            {"over", 0, "TIME", "the deadline"},
            {"keep", 0, "TIME", "the time to keep, half before a miss and half after (2s)"},
            {"every", 0, "TIME", "keep at most one miss in each such period (10s)"},
            {"remove", 0, "N", "stop this watch; its misses stay"},
            FLAG_FORMAT,
            {0},
        },
    .run = run_watch,
};
