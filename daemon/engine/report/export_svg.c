/* The flame graph alone: a picture anywhere, and in a browser one that zooms and searches. */
#include "base/map.h"
#include "query/warnings.h"
#include "report/document.h"
#include "report/flame.h"
#include "table/render.h"
#include "web_assets.h"

enum { WIDTH = 1200, LINE_HEIGHT = 18, LINE_BYTES = 160, MARGIN = 8 };

static void add_notes(GPtrArray *lines, const char *prefix, const struct table *report) {
    POINTERS_FOR_EACH(const struct note, note, report->notes) {
        g_autofree char *whole = g_strconcat(prefix, note->text, NULL);
        const char *rest = whole;
        for (const char *space;
             strlen(rest) > LINE_BYTES && (space = memrchr(rest, ' ', LINE_BYTES));
             rest = space + 1)
            g_ptr_array_add(lines, g_strndup(rest, (size_t)(space - rest)));
        g_ptr_array_add(lines, g_strdup(rest));
    }
}

/* The picture is shared without the export's notes, so its heading must say what data is
 * missing. */
static GPtrArray *heading_of(struct export_job *job, const struct flame *flame) {
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    CLEANUP(table_free) struct table *warnings = table_new(NULL);
    warnings_add(job->catalog, (struct warning_rules){.inexact_after = 1 << LOSS_ZONES}, warnings);
    g_ptr_array_add(lines, g_strdup(job->report->title));
    if (flame->is_of_memory)
        g_ptr_array_add(lines, g_strconcat("Bytes: ", export_flag(job, "heap"), NULL));
    if (flame->base_report) {
        g_ptr_array_add(lines,
                        g_strconcat("Red has more ", flame->is_of_memory ? "bytes" : "self time",
                                    ", and blue less, than in ", flame->base_report->title, NULL));
        add_notes(lines, "Base: ", flame->base_report);
    }
    add_notes(lines, "", warnings);
    add_notes(lines, "", job->report);
    add_notes(lines, "", flame->report);
    return lines;
}

static int write_picture(struct export_job *job, struct error *err) {
    CLEANUP(flame_free) struct flame *flame = NULL;
    TRY(flame_new(&flame, job, err));
    g_autoptr(GPtrArray) heading = heading_of(job, flame);
    CLEANUP(document_free) struct document *document = document_new();
    FILE *out = document->out;
    /* The script uses one more line, for the figures of the box that is pointed at. */
    int top = (int)(heading->len + 1) * LINE_HEIGHT + 2 * MARGIN;
    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"alone\" width=\"%d\" height=\"%d\">\n",
        WIDTH, top + flame_height(flame));
    render_element(out, "<title>", job->report->title, "</title>\n");
    fprintf(out, "<style><![CDATA[\n%s]]></style>\n", asset_picture_css);
    fputs("<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n", out);
    for (guint line = 0; line < heading->len; line++) {
        fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%u\">", line ? "remark" : "heading", MARGIN,
                (line + 1) * LINE_HEIGHT + MARGIN / 2);
        render_element(out, "", heading->pdata[line], "</text>\n");
    }
    flame_write(flame, out, top);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", asset_picture_js);
    document_deliver(document, job->output);
    POINTERS_FOR_EACH(const struct note, note, flame->report->notes)
        table_add_note(job->report, note);
    return 0;
}

const struct exporter exporter_svg = {
    .name = "svg",
    .summary = "a flame graph, which zooms in a browser",
    .write = write_picture,
    .flags = flame_flags,
};
