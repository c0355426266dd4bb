#include "table/table_json.h"

#include "base/map.h"
#include "table/render.h"

void json_text(yajl_gen json, const char *text) {
    g_autofree char *mended =
        text && !g_utf8_validate(text, -1, NULL) ? g_utf8_make_valid(text, -1) : NULL;
    render_json_cell(json, text ? &CELL_STRING(mended ? mended : text) : &CELL_NONE);
}

void json_member(yajl_gen json, const char *key, struct cell value) {
    json_text(json, key);
    if (value.type == CELL_TEXT)
        json_text(json, value.text);
    else
        render_json_cell(json, &value);
}

void json_texts(yajl_gen json, const char *key, const GPtrArray *texts) {
    json_text(json, key);
    yajl_gen_array_open(json);
    POINTERS_FOR_EACH(const char, text, texts)
        json_text(json, text);
    yajl_gen_array_close(json);
}

static void write_column(yajl_gen json, const struct column *column) {
    yajl_gen_map_open(json);
    json_member(json, "key", CELL_STRING(column->key));
    json_member(json, "title", CELL_STRING(column->title));
    json_member(json, "unit", CELL_STRING(unit_name(column->unit)));
    json_member(json, "style", CELL_INT(column->style));
    yajl_gen_map_close(json);
}

static void write_note(yajl_gen json, const struct note *note) {
    yajl_gen_map_open(json);
    json_member(json, "code", CELL_STRING(note_code_name(note->code)));
    json_member(json, "text", CELL_STRING(note->text));
    json_member(json, "sentence", CELL_STRING(note->sentence));
    json_member(json, "inexact", CELL_BOOL(note->severity == NOTE_INEXACT));
    json_text(json, "values");
    yajl_gen_map_open(json);
    ARRAY_FOR_EACH(const struct note_value, value, note->values)
        json_member(json, value->key, CELL_INT(value->number));
    yajl_gen_map_close(json);
    json_texts(json, "command", note->command);
    yajl_gen_map_close(json);
}

void table_write_json(const struct table *table, yajl_gen json) {
    yajl_gen_map_open(json);
    json_member(json, "title", CELL_STRING(table->title ? table->title : ""));
    json_text(json, "columns");
    yajl_gen_array_open(json);
    ARRAY_FOR_EACH(const struct column, column, table->columns)
        write_column(json, column);
    yajl_gen_array_close(json);
    json_text(json, "rows");
    yajl_gen_array_open(json);
    for (size_t row = 0; row < table_rows(table); row++) {
        yajl_gen_array_open(json);
        for (size_t column = 0; column < table->columns->len; column++)
            render_json_cell(json, table_cell(table, row, column));
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
    json_text(json, "fields");
    yajl_gen_map_open(json);
    ARRAY_FOR_EACH(const struct field, field, table->fields)
        json_member(json, field->key, field->value);
    yajl_gen_map_close(json);
    json_text(json, "notes");
    yajl_gen_array_open(json);
    POINTERS_FOR_EACH(const struct note, note, table->notes)
        write_note(json, note);
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}
