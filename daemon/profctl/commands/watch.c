#include "cli/command.h"
#include "cli/daemon_conn.h"
#include "cli/stops.h"
#include "commands/watch_command.h"
#include "record/child.h"

#include <errno.h>

#define DEFAULT_TIMEOUT_NS INT64_C(60000000000)

static int take_action(const struct command *command, struct command_line *line,
                       struct watch_command *action, struct error *err) {
    *action = (struct watch_command){line->words, DEFAULT_TIMEOUT_NS};
    const char *timeout = command_line_take(line, "timeout");
    if (line->n_words == 0)
        return timeout ? error_set(err, -EINVAL, "--timeout needs a command, after --") : 0;
    if (g_hash_table_contains(line->values, "remove"))
        return error_set(err, -EINVAL, "--remove takes no command");
    /* Otherwise a name with a space, left unquoted, would be run. */
    if (strcmp(line->words[-1], "--") != 0)
        return error_set(err, -EINVAL, "unexpected argument '%s'; put -- before a command",
                         line->words[0]);
    if (timeout)
        TRY(flag_set(flag_find(command->flags, "timeout"), action, timeout, err));
    return child_check(line->words[0], err);
}

static int run_watch(const struct command *command, struct command_line *line, struct error *err) {
    struct watch_command action;
    TRY(take_action(command, line, &action, err));
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    int connected = daemon_conn_new(&conn, NULL, err);
    TRY(connected == -ENOENT ? daemon_conn_start_users_daemon(&conn, err) : connected);
    g_autofree char *path = NULL;
    if (line->n_words) {
        TRY(daemon_conn_locate_store(conn, &path, err));
        action.store_path = path;
        TRY(watch_command_start(&action, err));
    }
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    TRY(daemon_conn_ask(conn, command->name, line->values, table, err));
    if (line->n_words == 0)
        return command_print(table, err);
    action.watch = table_get_field(table, "watch").integer;
    stops_hold();
    TRY(command_print(table, err));
    return watch_command_follow(&action, err);
}

const struct command command_watch = {
    .name = "watch",
    .summary =
        "count deadline misses, and keep the time around them; with no options, list the watches",
    .words = "[-- COMMAND...]",
    .words_end_flags = true,
    .examples = "profctl watch --zone tx_slot --over 500us --keep 2s\n"
                "profctl watch --zone tx_slot --over 1ms -- printenv PROFD_MISS\n"
                "profctl watch --frames --over 33ms --process game\n"
                "profctl watch --remove 1",
    .flags =
        (const struct flag[]){
            {"zone", 0, "GLOB", "the zones to watch, or with --frames the frames of this name"},
            {"frames", 0, NULL, "watch frames; the main ones, unless --zone names others"},
            {"process", 0, "PID|GLOB", "only in these processes"},
            {"where", 0, "KEY=VALUE", "only calls with this attribute, or inside one that has it",
             .repeats = true, .has_lines = true},
            {"over", 0, "TIME", "the deadline"},
            {"keep", 0, "TIME", "the time to keep, half before a miss and half after (2s)"},
            {"every", 0, "TIME", "keep at most one miss in each such period (10s)"},
            {"timeout", 0, "TIME", "end COMMAND, which runs for each kept miss, after this (1min)",
             .parse = flag_parse_duration, .offset = offsetof(struct watch_command, timeout_ns)},
            {"remove", 0, "N", "stop this watch; its misses stay"},
            FLAG_FORMAT,
            {0},
        },
    .run = run_watch,
};
