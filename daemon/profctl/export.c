#include "formats/export.h"
#include "ask.h"
#include "base/map.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>

struct asked_source {
    struct export_source source;
    GHashTable *options;
    const char *store_path;
};

static int ask_sql(const struct export_source *source, const char *sql, struct table *table,
                   struct error *err) {
    const struct asked_source *asked = (const struct asked_source *)source;
    g_hash_table_insert(asked->options, "sql", (void *)sql);
    return ask_answer(question_kind_named("sql"), asked->options, asked->store_path, table, err);
}

static int run_export(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    const struct exporter *exporter;
    TRY(export_find(&exporter, command_line_take(line, "format"), err));
    const char *path = command_line_take(line, "output");
    if (!path)
        return error_set(err, -EINVAL, "export --format %s needs a file: -o FILE", exporter->name);
    struct asked_source asked = {{ask_sql}, line->values, command_line_take(line, "db")};
    g_hash_table_insert(line->values, "timeout", "365d");

    /* The run is settled first, since a newer one may start between two of the export's queries. */
    CLEANUP(table_free) struct table *first = table_new(&ask_discard);
    TRY(ask_sql(&asked.source, "SELECT 1", first, err));
    if (!first->title)
        return error_set(err, -ENOENT, "there is nothing to export: no run has been recorded");
    g_autofree char *run = g_strdup_printf("%" PRId64, ask_field(first, "run"));
    if (ask_field(first, "run"))
        g_hash_table_insert(line->values, "run", run);

    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    int64_t rows = export_to_file(exporter, &asked.source, path, notes, err);
    if (rows < 0)
        return (int)rows;
    log_line("wrote %s rows to %s from %s", text_count(rows).text, path, first->title);
    POINTERS_FOR_EACH(const char, note, notes)
        log_line("%s", note);
    return 0;
}

const struct command command_export = {
    .name = "export",
    .summary = "write a run as a file for another tool",
    .examples = "profctl export --format sqlite -o plain.db\n"
                "profctl export --format sqlite -o second.db --since 10s --until 11s",
    .flags =
        (const struct flag[]){
            {"format", 0, "FORMAT", "sqlite: each SQL view as a plain table"},
            {"output", 'o', "FILE", "where to write"},
            FLAG_DB,
            {0},
        },
    .engine_options = OPTIONS_OF_EVENTS,
    .run = run_export,
};
