/* The report: one page that needs no other file and no network. */
#include "base/map.h"
#include "base/text.h"
#include "query/question.h"
#include "query/warnings.h"
#include "report/commands.h"
#include "report/document.h"
#include "report/sections.h"
#include "table/render.h"
#include "web_assets.h"

/* The content security policy lets only this script run, and lets nothing load, even if a user's
 * name did get into the markup unescaped. */
static void write_head(const char *title, FILE *out) {
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src '%s'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
            asset_report_js_script_hash);
    render_element(out, "<title>", title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n</head>\n", asset_report_css);
}

static void write_fact(FILE *out, const char *label, const char *value, bool is_bad) {
    fprintf(out, "<div%s><dt>%s</dt>", is_bad ? " class=\"bad\"" : "", label);
    render_element(out, "<dd>", value, "</dd></div>\n");
}

static void write_facts_of_run(const struct run *run, FILE *out) {
    g_autofree char *date = render_cell(&CELL_INT(run->unix_start), UNIT_DATE);
    g_autofree char *ending = run->signal ? g_strdup_printf("signal %d", run->signal)
                                          : g_strdup_printf("status %d", run->exit_status);
    write_fact(out, "Run", text_count(run->id).text, false);
    write_fact(out, "Started", date, false);
    write_fact(out, "Lasted", text_duration(run->end - run->start).text, false);
    if (run->finished)
        write_fact(out, "Ended with", ending, run->signal || run->exit_status);
}

static void write_facts(struct catalog *catalog, FILE *out) {
    int64_t zones = 0, lost = warnings_count_lost(catalog);
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        zones += process->zones;
    fputs("<dl class=\"facts\">\n", out);
    if (catalog->runs->len == 1)
        write_facts_of_run(catalog->runs->pdata[0], out);
    write_fact(out, "Processes", text_count(catalog->processes->len).text, false);
    write_fact(out, "Zones", text_count(zones).text, false);
    write_fact(out, "Lost", text_count(lost).text, lost > 0);
    fputs("</dl>\n", out);
}

/* The page is read long after the command line that made it, so it lists its filters. */
static void write_filters(const struct export_job *job, FILE *out) {
    g_autoptr(GHashTable) options = options_of_run(job, NULL);
    options_set(options, "run", NULL);
    options_set(options, "all", NULL);
    g_autofree char *flags = options_text(options, OPTIONS_OF_EVENTS);
    if (flags[0])
        render_element(out, "<p class=\"note\">Limited to <code>", flags + 1, "</code></p>\n");
}

static void write_top(const struct export_job *job, FILE *out) {
    GPtrArray *runs = job->catalog->runs;
    const struct run *run = runs->pdata[0];
    g_autofree char *name = runs->len > 1 ? g_strdup_printf("%u runs", runs->len)
                                          : g_strdup(run->name[0] ? run->name : run->command);
    render_element(out, "<body>\n<header>\n<h1>", name, "</h1>\n");
    write_facts(job->catalog, out);
    write_filters(job, out);
    CLEANUP(table_free) struct table *warnings = table_new(NULL);
    warnings_add(job->catalog,
                 (struct warning_rules){.inexact_after = (1 << LOSS_KINDS) - 1,
                                        .notes_mistakes = (1 << MISTAKES) - 1},
                 warnings);
    POINTERS_FOR_EACH(const struct note, note, job->report->notes)
        table_add_note(warnings, note);
    commands_complete(job, warnings->notes);
    POINTERS_FOR_EACH(const struct note, note, warnings->notes)
        render_html_note(out, note);
    fputs("</header>\n", out);
}

static int write_page(struct export_job *job, struct error *err) {
    job->shows_samples_apart = true;
    /* The top of the page is written last, because only reading the data finds what is damaged or
     * trimmed. */
    CLEANUP(document_free) struct document *body = document_new();
    TRY(sections_write(job, body->out, err));
    fprintf(body->out, "<script>%s</script>\n</body>\n</html>\n", asset_report_js);
    CLEANUP(document_free) struct document *top = document_new();
    write_head(job->report->title, top->out);
    write_top(job, top->out);
    document_deliver(top, job->output);
    document_deliver(body, job->output);
    return 0;
}

const struct exporter exporter_html = {
    .name = "html",
    .summary = "the page that `profctl report` writes",
    .write = write_page,
    .is_binary = true,
    .flags = flame_flags,
};
