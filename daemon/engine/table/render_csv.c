/* RFC 4180, with LF. Notes go to standard error, where they cannot be taken for rows. */
#include "table/render.h"

#include "base/map.h"
#include "base/text.h"

#include <string.h>

static void add_text(GString *line, const char *text, bool to_terminal) {
    g_autofree char *safe = to_terminal ? text_for_terminal(text) : NULL;
    text = safe ? safe : text;
    /* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
    bool formula = text[0] && strchr("=+-@\t\r", text[0]);
    bool quoted = formula || strpbrk(text, ",;\t\"\r\n");
    if (quoted)
        g_string_append(line, formula ? "\"'" : "\"");
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *text);
    }
    if (quoted)
        g_string_append_c(line, '"');
}

static void add_cell(GString *line, const struct cell *cell, bool to_terminal) {
    if (cell->type == CELL_INTEGER)
        g_string_append(line, text_integer(cell->integer).text);
    else if (cell->type == CELL_BOOLEAN)
        g_string_append(line, cell->integer ? "true" : "false");
    else if (cell->type == CELL_REAL)
        g_string_append(line, text_real(cell->real).text);
    else if (cell->type == CELL_TEXT)
        add_text(line, cell->text, to_terminal);
}

/* A @row of -1 is the header. */
static void add_row(GString *line, const struct table *table, ssize_t row, bool to_terminal) {
    ssize_t first = render_next_key(table, -1);
    for (ssize_t i = first; i >= 0; i = render_next_key(table, i)) {
        const struct column *column = table_column(table, (size_t)i);
        if (i != first)
            g_string_append_c(line, ',');
        add_cell(line,
                 row < 0 ? &CELL_STRING(column->key) : table_cell(table, (size_t)row, (size_t)i),
                 to_terminal);
    }
    g_string_append_c(line, '\n');
}

void render_csv(struct renderer *renderer, const struct table *table, bool last) {
    bool to_terminal = isatty(fileno(renderer->out));
    g_autoptr(GString) line = g_string_new(NULL);
    for (ssize_t row = renderer->started ? 0 : -1; row < (ssize_t)table_rows(table); row++) {
        add_row(g_string_truncate(line, 0), table, row, to_terminal);
        fwrite(line->str, 1, line->len, renderer->out);
    }
    fflush(renderer->out);
    for (guint i = 0; last && i < table->notes->len; i++)
        log_line("%s", table_note_text(table, i));
}
