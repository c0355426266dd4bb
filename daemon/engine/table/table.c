#include "table/table.h"

#include "base/map.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

enum { BATCH_ROWS = 2048, BATCH_TEXT_BYTES = 4 << 20 };

struct table *table_new(struct sink *sink) {
    struct table *table = g_new0(struct table, 1);
    table->sink = sink;
    table->columns = g_array_new(FALSE, FALSE, sizeof(struct column));
    table->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    table->fields = g_array_new(FALSE, FALSE, sizeof(struct field));
    table->notes = notes_new();
    table->texts = g_string_chunk_new(1024);
    table->row_texts = g_string_chunk_new(16384);
    return table;
}

void table_free(struct table *table) {
    if (!table)
        return;
    g_free(table->title);
    g_array_unref(table->columns);
    g_array_unref(table->cells);
    g_array_unref(table->fields);
    g_ptr_array_unref(table->notes);
    g_string_chunk_free(table->texts);
    g_string_chunk_free(table->row_texts);
    g_free(table);
}

static const char *keep_text(GStringChunk *texts, const char *text) {
    if (!text)
        return NULL;
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_string_chunk_insert(texts, mended ?: text);
}

static struct cell keep_cell(GStringChunk *texts, struct cell cell) {
    if (cell.type == CELL_TEXT && !(cell.text = keep_text(texts, cell.text)))
        cell.type = CELL_NULL;
    return cell;
}

void table_add_columns(struct table *table, const struct column *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct column column = columns[i];
        column.key = keep_text(table->texts, column.key);
        column.title = keep_text(table->texts, column.title);
        g_array_append_val(table->columns, column);
    }
}

static void hand_over(struct table *table, bool last) {
    if (!table->failure)
        table->failure = table->sink->take(table->sink, table, last);
    g_array_set_size(table->cells, 0);
    g_string_chunk_clear(table->row_texts);
    table->row_text_bytes = 0;
}

void table_add_row(struct table *table, const struct cell *cells, size_t count) {
    assert(count == table->columns->len);
    if (table->sink &&
        (table_rows(table) == BATCH_ROWS || table->row_text_bytes > BATCH_TEXT_BYTES))
        hand_over(table, false);
    g_array_append_vals(table->cells, cells, (guint)count);
    for (guint i = table->cells->len - (guint)count; i < table->cells->len; i++) {
        struct cell *cell = &g_array_index(table->cells, struct cell, i);
        *cell = keep_cell(table->row_texts, *cell);
        table->row_text_bytes += cell->type == CELL_TEXT ? strlen(cell->text) : 0;
    }
    table->rows_added++;
}

void table_set_field(struct table *table, const char *key, struct cell value) {
    value = keep_cell(table->texts, value);
    ARRAY_FOR_EACH(struct field, field, table->fields) {
        if (strcmp(field->key, key) == 0) {
            field->value = value;
            return;
        }
    }
    struct field field = {keep_text(table->texts, key), value};
    g_array_append_val(table->fields, field);
}

void table_set_title(struct table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *title = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(table->title);
    table->title = g_utf8_make_valid(title, -1);
}

struct note *table_note_at(struct table *table, enum note_severity severity, enum note_code code,
                           const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct note *note = note_new(severity, code, sentence);
    g_ptr_array_add(table->notes, note);
    return note;
}

void table_add_note(struct table *table, const struct note *note) {
    notes_add_once(table->notes, note);
}

bool table_has_note(const struct table *table, enum note_code code) {
    POINTERS_FOR_EACH(const struct note, note, table->notes)
        if (note->code == code)
            return true;
    return false;
}

int table_finish(struct table *table) {
    hand_over(table, true);
    return table->failure;
}

int table_find_column(const struct table *table, const char *key) {
    for (guint column = 0; column < table->columns->len; column++)
        if (g_strcmp0(table_column(table, column)->key, key) == 0)
            return (int)column;
    return -1;
}

struct cell table_get(const struct table *table, size_t row, const char *key) {
    int column = table_find_column(table, key);
    return column < 0 ? CELL_NONE : *table_cell(table, row, (size_t)column);
}

struct cell table_get_field(const struct table *table, const char *key) {
    ARRAY_FOR_EACH(const struct field, field, table->fields)
        if (strcmp(field->key, key) == 0)
            return field->value;
    return CELL_NONE;
}

const char *unit_name(enum unit unit) {
    static const char *const names[UNITS] = {"",        "count", "duration_ns",
                                             "time_ns", "bytes", "unix_ns"};
    return names[unit];
}
