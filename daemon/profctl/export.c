#include "formats/export.h"
#include "ask.h"
#include "base/map.h"
#include "link.h"

#include <errno.h>

/* An export is long work, so it is done here and not in the daemon, which is asked only to store
 * what programs have written so far, and to say where. */
static int open_store(struct database **out, const char *path, struct error *err) {
    CLEANUP(link_free) struct link *link = NULL;
    int connected = path ? -ENOENT : link_new(&link, NULL, err);
    if (connected == -ENOENT)
        return ask_open_store(out, path, err);
    TRY(connected);
    CLEANUP(table_free) struct table *status = table_new(&ask_discard);
    TRY(link_ask(link, "status", NULL, status, err));
    return ask_open_store(out, ask_field(status, "store").text, err);
}

static void show_progress(double share) {
    fprintf(stderr, "exporting: %3.0f%%\r", 100 * CLAMP(share, 0, 1));
}

static int run_export(const struct command *command, struct command_line *line, struct error *err) {
    const struct exporter *exporter;
    TRY(export_find(&exporter, command_line_take(line, "format"), err));
    const char *path = command_line_take(line, "output"),
               *store_path = command_line_take(line, "db");
    path = g_strcmp0(path, "-") == 0 ? NULL : path;
    struct question_kind kind = {.name = command->name, .options = command->engine_options};
    CLEANUP(question_free) struct question *question = question_new(&kind);
    TRY(ask_parse(question, line->values, err));
    CLEANUP(database_free) struct database *database = NULL;
    TRY(open_store(&database, store_path, err));

    CLEANUP(table_free) struct table *report = table_new(&ask_discard);
    bool watched = isatty(STDERR_FILENO) && (path || !isatty(STDOUT_FILENO));
    int result = export_run(exporter, database, &question->filter, path, report,
                            watched ? show_progress : NULL, err);
    if (result < 0)
        return result == -EPIPE ? 0 : result;
    log_line("exported %s", report->title);
    POINTERS_FOR_EACH(const char, note, report->notes)
        log_line("%s", note);
    return 0;
}

static void print_formats(void) {
    printf("\nFormats:\n");
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
        printf("  %-11s %s\n", (*exporter)->name, (*exporter)->summary);
}

const struct command command_export = {
    .name = "export",
    .summary = "write a run as a file for another tool",
    .examples = "profctl export --format perfetto -o slow.pftrace.gz --since 10s --until 11s\n"
                "profctl export --format folded | flamegraph.pl > flame.svg\n"
                "profctl export --format sqlite -o plain.db",
    .flags =
        (const struct flag[]){
            {"format", 0, "FORMAT", "one of those below"},
            {"output", 'o', "FILE", "in place of standard output; a name in .gz is compressed"},
            FLAG_DB,
            {0},
        },
    .engine_options = OPTIONS_OF_EVENTS,
    .print_more_help = print_formats,
    .run = run_export,
};
