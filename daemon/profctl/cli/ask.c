#include "cli/ask.h"

#include "cli/daemon_conn.h"
#include "cli/permission_help.h"
#include "fleet/clickhouse/fleet.h"
#include "query/answers.h"
#include "store/db/default_path.h"
#include "store/db/file_lock.h"

#include <errno.h>

int ask_open_store(struct database **out, const char *path, struct error *err) {
    g_autofree char *own = path ? NULL : store_default_path();
    if (own && !g_file_test(own, G_FILE_TEST_EXISTS))
        return error_set(
            err, -ENOENT,
            "no daemon is running, and nothing has been recorded in %s; try `profctl record -- "
            "./program`, or name a file with --db",
            own);
    if (path && access(path, R_OK) != 0 && errno == EACCES)
        return permission_refusal(path, err);
    bool has_writer = file_lock_is_held(path ? path : own);
    TRY(database_open_for_reading(out, path ? path : own, err));
    (*out)->has_no_writer = !has_writer;
    return 0;
}

static int locate_store(char **path, struct error *err) {
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    TRY(daemon_conn_new(&conn, NULL, err));
    return daemon_conn_locate_store(conn, path, err);
}

int ask_open_current_store(struct database **out, const char *path, struct error *err) {
    g_autofree char *daemons = NULL;
    int located = path ? -ENOENT : locate_store(&daemons, err);
    if (located != -ENOENT)
        TRY(located);
    return ask_open_store(out, daemons ? daemons : path, err);
}

int ask_to_settle(struct error *err) {
    g_autofree char *path = NULL;
    return locate_store(&path, err);
}

static int ignore_rows(struct sink *sink, const struct table *table, bool last) {
    (void)sink, (void)table, (void)last;
    return 0;
}

struct sink ask_discard = {ignore_rows};

static const struct flag *const usual_flags = (const struct flag[]){FLAG_DB, FLAG_FORMAT, {0}};
static const struct flag *const flags_of_query = (const struct flag[]){
    FLAG_DB,
    FLAG_FORMAT,
    {"clickhouse", 0, "URL", "rank a fleet; --by then takes host, process, label or a label's key"},
    {"host", 0, "GLOB", "with --clickhouse, only these machines"},
    {0},
};

static int take_fleet(struct fleet_filter *fleet, struct command_line *line, const char *path,
                      struct error *err) {
    *fleet = (struct fleet_filter){command_line_take(line, "clickhouse"),
                                   command_line_take(line, "host")};
    if (fleet->url && path)
        return error_set(err, -EINVAL, "--db and --clickhouse each say what to read; give one");
    if (!fleet->url && fleet->host)
        return error_set(err, -EINVAL, "--host needs --clickhouse");
    return 0;
}

int ask_question(const struct question_kind *kind, GHashTable *options, const char *path,
                 struct table *table, struct error *err) {
    CLEANUP(question_free) struct question *question = question_new(kind);
    TRY(question_set_options(question, options, err));
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    int connected = path ? -ENOENT : daemon_conn_new(&conn, NULL, err);
    if (connected != -ENOENT)
        return connected < 0 ? connected : daemon_conn_ask(conn, kind->name, options, table, err);
    CLEANUP(database_free) struct database *database = NULL;
    TRY(ask_open_store(&database, path, err));
    return question_answer(question, database, table, NULL, NULL, err);
}

static int answer(const struct question_kind *kind, struct command_line *line, const char *path,
                  struct table *table, struct error *err) {
    struct fleet_filter fleet = {0};
    if (kind == &question_query)
        TRY(take_fleet(&fleet, line, path, err));
    if (!fleet.url)
        return ask_question(kind, line->values, path, table, err);
    CLEANUP(question_free) struct question *question = question_new(kind);
    TRY(question_set_options(question, line->values, err));
    return fleet_rank(&fleet, question, table, err);
}

static int run_question(const struct command *command, struct command_line *line,
                        struct error *err) {
    const struct question_kind *kind = question_kind_named(command->name);
    const char *path = command_line_take(line, "db");
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    if (line->n_words > 0)
        g_hash_table_insert(line->values, (void *)kind->argument, line->words[0]);
    g_autofree char *usual_top = g_strdup_printf("%d", kind->rows_on_a_terminal);
    if (kind->rows_on_a_terminal && renderer->format->for_people &&
        !g_hash_table_contains(line->values, "top"))
        g_hash_table_insert(line->values, "top", usual_top);

    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    int result = answer(kind, line, path, table, err);
    suggestions_complete(table->notes, &line->scope);
    return result < 0 && !table->failure ? result : command_print(table, err);
}

int ask_run(const struct question_kind *kind, int argc, char **argv, struct error *err) {
    struct command command = {.name = kind->name,
                              .summary = kind->summary,
                              .examples = kind->examples,
                              .flags = kind == &question_query ? flags_of_query : usual_flags,
                              .engine_options = kind->options,
                              .run = run_question};
    if (kind->argument)
        command.words = flag_find(question_options, kind->argument)->value;
    return command_run(&command, argc, argv, err);
}
