/* One object, with a row to a line. */
#include "table/render.h"

#include "base/map.h"

#include <math.h>
#include <string.h>

DEFINE_CLEANUP(yajl_gen, yajl_gen_free)

static void print_to_file(void *file, const char *text, size_t length) {
    fwrite(text, 1, length, file);
}

static void write_string(yajl_gen json, const char *text) {
    yajl_gen_string(json, (const unsigned char *)text, strlen(text));
}

void render_json_cell(yajl_gen json, const struct cell *cell) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (cell->type == CELL_INTEGER)
        yajl_gen_integer(json, cell->integer);
    else if (cell->type == CELL_BOOLEAN)
        yajl_gen_bool(json, (int)cell->integer);
    else if (cell->type == CELL_TEXT)
        write_string(json, cell->text);
    else if (cell->type == CELL_REAL && isfinite(cell->real))
        yajl_gen_number(json, digits, strlen(render_real(digits, cell->real)));
    else
        yajl_gen_null(json);
}

/* Each piece is a document of its own to yajl, so that rows can come in batches. */
static void write_piece(yajl_gen json, FILE *out, const char *before, struct cell cell) {
    fputs(before, out);
    render_json_cell(json, &cell);
    yajl_gen_reset(json, NULL);
}

static void write_row(yajl_gen json, const struct table *table, size_t row) {
    yajl_gen_map_open(json);
    for (ssize_t i = -1; (i = render_next_key(table, i)) >= 0;) {
        write_string(json, table_column(table, (size_t)i)->key);
        render_json_cell(json, table_cell(table, row, (size_t)i));
    }
    yajl_gen_map_close(json);
    yajl_gen_reset(json, NULL);
}

static void write_note_data(yajl_gen json, const struct note *note) {
    yajl_gen_map_open(json);
    write_string(json, "code");
    write_string(json, note_code_name(note->code));
    write_string(json, "severity");
    write_string(json, note_severity_name(note->severity));
    write_string(json, "values");
    yajl_gen_map_open(json);
    ARRAY_FOR_EACH(const struct note_value, value, note->values) {
        write_string(json, value->key);
        yajl_gen_integer(json, value->number);
    }
    yajl_gen_map_close(json);
    write_string(json, "command");
    yajl_gen_array_open(json);
    POINTERS_FOR_EACH(const char, argument, note->command)
        write_string(json, argument);
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    yajl_gen_reset(json, NULL);
}

void render_json(struct renderer *renderer, const struct table *table, bool last) {
    FILE *out = renderer->out;
    CLEANUP(yajl_gen_free) yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, print_to_file, out);
    /* So that "</script>" in a name cannot end a page that the output is pasted into. */
    yajl_gen_config(json, yajl_gen_escape_solidus, 1);
    if (!renderer->started)
        fputs("{\"rows\":[", out);
    for (size_t row = 0; row < table_rows(table); row++) {
        fputs(row > 0 || renderer->started ? ",\n" : "\n", out);
        write_row(json, table, row);
    }
    if (!last)
        return;
    fputs("\n]", out);
    ARRAY_FOR_EACH(const struct field, field, table->fields) {
        write_piece(json, out, ",", CELL_STRING(field->key));
        write_piece(json, out, ":", field->value);
    }
    fputs(",\"notes\":[", out);
    for (guint i = 0; i < table->notes->len; i++)
        write_piece(json, out, i ? "," : "", CELL_STRING(table_note_text(table, i)));
    fputs("],\"note_codes\":[", out);
    for (guint i = 0; i < table->notes->len; i++) {
        fputs(i ? "," : "", out);
        write_note_data(json, table->notes->pdata[i]);
    }
    fputs("]}\n", out);
}
