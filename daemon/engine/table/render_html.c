/* A fragment of a page: the title, a table and the notes. For scripts, a number's cell also has its
 * plain value, a heading its unit and style, and a row its whole name. */
#include "table/render.h"

#include "base/map.h"
#include "base/text.h"

#include <math.h>

enum { LONGEST_CELL = 400 };

static void write_as_text(FILE *out, const char *text) {
    g_autofree char *visible = text_for_terminal(text);
    g_autoptr(GString) valid = g_string_new(visible);
    /* U+FFFE and U+FFFF are valid UTF-8, but an XML parser stops at them. */
    g_string_replace(valid, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(valid, "\xef\xbf\xbf", "\\uffff", 0);
    g_autofree char *escaped = g_markup_escape_text(valid->str, -1);
    fputs(escaped, out);
}

void render_element(FILE *out, const char *before, const char *text, const char *after) {
    fputs(before, out);
    write_as_text(out, text);
    fputs(after, out);
}

void render_html_note(FILE *out, const struct note *note) {
    g_autofree char *command = note_command_line(note);
    if (note->code == NOTE_COMMAND) {
        render_element(out, "<pre>", command, "</pre>\n");
        return;
    }
    g_autofree char *prose = g_strndup(note->text, note_prose_length(note));
    g_auto(GStrv) pieces = g_strsplit(prose, "`", -1);
    fprintf(out, "<p class=\"note%s\">", note->severity == NOTE_INEXACT ? " inexact" : "");
    for (char **piece = pieces; *piece; piece++) {
        bool is_quoted = (piece - pieces) % 2;
        if (is_quoted && piece[1] && g_str_has_prefix(*piece, "profctl "))
            render_element(out, "<code>", *piece, "</code>");
        else
            render_element(out, is_quoted ? "`" : "", *piece, is_quoted && piece[1] ? "`" : "");
    }
    if (command[0])
        render_element(out, " <code>", command, "</code>.");
    fputs("</p>\n", out);
}

static void write_cell(FILE *out, const struct cell *cell, enum unit unit,
                       const struct layout *layout) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    double number = render_number(cell);
    fputs(layout->is_text ? "<td class=\"text\"" : "<td", out);
    if (cell->type != CELL_TEXT && cell->type != CELL_NULL && isfinite(number))
        fprintf(out, " data-value=\"%s\"", render_real(digits, number));
    if (layout->has_bar && number > 0 && isfinite(layout->largest))
        fprintf(out, " style=\"--bar:%.1f%%\"", MIN(number / layout->largest, 1) * 100);
    g_autofree char *whole = render_cell(cell, unit);
    g_autofree char *text = text_clip(whole, LONGEST_CELL, FALSE);
    render_element(out, ">", text, "</td>");
}

static void write_header(FILE *out, const struct table *table, const struct layout *layouts) {
    fputs("<div class=\"table\"><table>\n<thead><tr>", out);
    for (size_t i = 0; i < table->columns->len; i++) {
        const struct column *column = table_column(table, i);
        if (!layouts[i].shown)
            continue;
        fprintf(out, "<th%s data-unit=\"%s\" data-style=\"%u\"",
                layouts[i].is_text ? " class=\"text\"" : "", unit_name(column->unit),
                column->style);
        render_element(out, ">", column->title, "</th>");
    }
    fputs("</tr></thead>\n<tbody>\n", out);
}

void render_html(struct renderer *renderer, const struct table *table, bool last) {
    FILE *out = renderer->out;
    if (!renderer->started) {
        renderer->state = render_layouts(table, last);
        if (table->title)
            render_element(out, "<h3>", table->title, "</h3>\n");
        if (table_rows(table) > 0)
            write_header(out, table, renderer->state);
    }
    const struct layout *layouts = renderer->state;
    for (size_t row = 0; row < table_rows(table); row++) {
        struct cell name = table_get(table, row, "name");
        if (name.type == CELL_TEXT)
            render_element(out, "<tr data-name=\"", name.text, "\">");
        else
            fputs("<tr>", out);
        for (size_t i = 0; i < table->columns->len; i++)
            if (layouts[i].shown)
                write_cell(out, table_cell(table, row, i), table_column(table, i)->unit,
                           &layouts[i]);
        fputs("</tr>\n", out);
    }
    if (!last)
        return;
    if (table->rows_added > 0)
        fputs("</tbody></table></div>\n", out);
    POINTERS_FOR_EACH(const struct note, note, table->notes)
        render_html_note(out, note);
}
