#include "export/export.h"
#include "base/map.h"
#include "cli/ask.h"
#include "cli/daemon_conn.h"
#include "report/flame.h"

#include <errno.h>

static const struct exporter *const exporters[] = {
    &exporter_tracy,      &exporter_perfetto,
    &exporter_chrome,     &exporter_spall,
    &exporter_folded,     &exporter_svg,
    &exporter_speedscope, &exporter_pprof,
    &exporter_html,       &exporter_profd,
    &exporter_sqlite,     &exporter_clickhouse,
    &exporter_otlp,       NULL,
};

static int find_exporter(const struct exporter **out, const char *format, struct error *err) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
        g_string_append_printf(names, " %s", (*exporter)->name);
        *out = *exporter;
        if (g_strcmp0((*exporter)->name, format) == 0)
            return 0;
    }
    if (!format)
        return error_set(err, -EINVAL, "export needs a --format, one of:%s", names->str);
    return error_set(err, -EINVAL, "--format takes one of:%s; not '%s'", names->str, format);
}

static int wait_for_commit(void *conn, int timeout_ms) {
    return daemon_conn_wait_for_commit(conn, timeout_ms);
}

static void show_progress(double share) {
    fprintf(stderr, "exporting: %3.0f%%\r", 100 * CLAMP(share, 0, 1));
}

/* Two formats may have a flag of the same name, which is listed once. */
static void add_flags(GArray *flags) {
    static const struct flag common[] = {
        {"format", 0, "FORMAT", "one of those below"},
        {"output", 'o', "FILE", "write this file, gzipped if its name ends in .gz"},
        {"follow", 0, NULL, "go on with new events, until the run ends or Ctrl-C"},
        FLAG_DB,
    };
    g_array_append_vals(flags, common, G_N_ELEMENTS(common));
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
        for (const struct flag *own = (*exporter)->flags; own && own->name; own++)
            if (!flag_find((const struct flag *)flags->data, own->name))
                g_array_append_vals(flags, own, 1);
}

/* Moves the flags that depend on the format from @line to @taken. */
static int take_flags(const struct exporter *chosen, struct command_line *line, GHashTable *taken,
                      struct error *err) {
    g_autoptr(GArray) flags = g_array_new(TRUE, TRUE, sizeof(struct flag));
    add_flags(flags);
    ARRAY_FOR_EACH(const struct flag, flag, flags) {
        const char *value = command_line_take(line, flag->name);
        if (!value)
            continue;
        g_hash_table_insert(taken, (void *)flag->name, (void *)value);
        if (exporter_takes(chosen, flag->name))
            continue;
        g_autoptr(GString) takers = g_string_new(NULL);
        for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
            if (exporter_takes(*exporter, flag->name))
                g_string_append_printf(takers, " %s", (*exporter)->name);
        return error_set(err, -EINVAL, "--format %s takes no --%s; these do:%s", chosen->name,
                         flag->name, takers->str);
    }
    return 0;
}

static int run_export(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    const struct exporter *exporter;
    TRY(find_exporter(&exporter, command_line_take(line, "format"), err));
    const char *store_path = command_line_take(line, "db");
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    TRY(take_flags(exporter, line, taken, err));
    const char *path = g_hash_table_lookup(taken, "output");
    path = g_strcmp0(path, "-") == 0 ? NULL : path;
    CLEANUP(question_free) struct question *question = question_new(NULL);
    TRY(question_set_options(question, line->values, err));
    CLEANUP(database_free) struct database *database = NULL;
    TRY(ask_open_current_store(&database, store_path, err));

    CLEANUP(table_free) struct table *report = table_new(&ask_discard);
    bool watched =
        isatty(STDERR_FILENO) && (path || exporter->delivers_itself || !isatty(STDOUT_FILENO));
    struct export_job job = {.report = report,
                             .scope = line->scope,
                             .filters = line->values,
                             .show_progress = watched ? show_progress : NULL,
                             .settle = store_path ? NULL : ask_to_settle,
                             .flags = taken,
                             .follow = g_hash_table_contains(taken, "follow")};
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    if (job.follow && !store_path && !exporter_keeps_place(exporter, true) &&
        daemon_conn_new(&conn, NULL, err) == 0) {
        TRY(daemon_conn_follow(conn, err));
        job.wait_for_commit = wait_for_commit;
        job.daemon = conn;
    }
    int result = export_run(exporter, database, &question->filter, path, job, err);
    if (result < 0)
        return result == -EPIPE && !exporter->delivers_itself ? 0 : result;
    suggestions_complete(report->notes, &line->scope);
    log_line("exported %s", report->title);
    POINTERS_FOR_EACH(const struct note, note, report->notes)
        log_line("%s", note->text);
    return 0;
}

static void print_formats(void) {
    printf("\nFormats:\n");
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
        g_autoptr(GString) takes = g_string_new((*exporter)->can_follow ? "takes --follow" : "");
        for (const struct flag *own = (*exporter)->flags; own && own->name; own++)
            g_string_append_printf(takes, "%s --%s", takes->len ? "" : "takes", own->name);
        command_print_entry((*exporter)->name, (*exporter)->summary);
        if (takes->len)
            command_print_entry("", takes->str);
    }
}

const struct command command_export = {
    .name = "export",
    .summary = "export a run for another tool",
    .examples = "profctl export --format perfetto -o slow.pftrace.gz --since 10s --until 11s\n"
                "profctl export --format perfetto --open\n"
                "profctl export --format tracy --follow\n"
                "profctl export --format clickhouse --url http://HOST:8123 --follow\n"
                "profctl export --format otlp --zone request --over 50ms --zones -o slow.jsonl\n"
                "profctl export --format folded | flamegraph.pl > flame.svg\n"
                "profctl export --format sqlite -o plain.db",
    .add_flags = add_flags,
    .engine_options = OPTIONS_OF_EVENTS,
    .print_more_help = print_formats,
    .run = run_export,
};
