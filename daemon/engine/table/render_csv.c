/* RFC 4180, with LF. Notes go to standard error, where they cannot be taken for rows. */
#include "table/render.h"

#include "base/map.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static void write_text(FILE *out, const char *text, bool to_terminal) {
    g_autofree char *safe = to_terminal ? text_for_terminal(text) : NULL;
    text = safe ? safe : text;
    /* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
    bool formula = text[0] && strchr("=+-@\t\r", text[0]);
    bool quoted = formula || strpbrk(text, ",;\t\"\r\n");
    fputs(formula ? "\"'" : quoted ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void write_cell(FILE *out, const struct cell *cell, bool to_terminal) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (cell->type == CELL_INTEGER)
        fprintf(out, "%" PRId64, cell->integer);
    else if (cell->type == CELL_BOOLEAN)
        fputs(cell->integer ? "true" : "false", out);
    else if (cell->type == CELL_REAL)
        fputs(render_real(digits, cell->real), out);
    else if (cell->type == CELL_TEXT)
        write_text(out, cell->text, to_terminal);
}

/* A @row of -1 is the header. */
static void write_line(FILE *out, const struct table *table, ssize_t row, bool to_terminal) {
    const char *separator = "";
    for (ssize_t i = -1; (i = render_next_key(table, i)) >= 0;) {
        const struct column *column = table_column(table, (size_t)i);
        fputs(separator, out);
        write_cell(out,
                   row < 0 ? &CELL_STRING(column->key) : table_cell(table, (size_t)row, (size_t)i),
                   to_terminal);
        separator = ",";
    }
    fputc('\n', out);
}

void render_csv(struct renderer *renderer, const struct table *table, bool last) {
    bool to_terminal = isatty(fileno(renderer->out));
    for (ssize_t row = renderer->started ? 0 : -1; row < (ssize_t)table_rows(table); row++)
        write_line(renderer->out, table, row, to_terminal);
    fflush(renderer->out);
    for (guint i = 0; last && i < table->notes->len; i++)
        log_line("%s", table_note_text(table, i));
}
