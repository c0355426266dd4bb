#include "table/packed_table.h"

#include "base/map.h"
#include "proto/message.h"

void packed_cell_write(msgpack_packer *packer, const struct cell *cell) {
    if (cell->type == CELL_INTEGER)
        msgpack_pack_int64(packer, cell->integer);
    else if (cell->type == CELL_REAL)
        msgpack_pack_double(packer, cell->real);
    else if (cell->type == CELL_BOOLEAN)
        (cell->integer ? msgpack_pack_true : msgpack_pack_false)(packer);
    else
        message_pack_text(packer, cell->type == CELL_TEXT ? cell->text : NULL);
}

void packed_entry_write(msgpack_packer *packer, const char *key, struct cell cell) {
    message_pack_text(packer, key);
    packed_cell_write(packer, &cell);
}

static void start_list(msgpack_packer *packer, const char *key, size_t count) {
    message_pack_text(packer, key);
    msgpack_pack_array(packer, count);
}

void packed_notes_write(msgpack_packer *packer, const GPtrArray *notes) {
    start_list(packer, "notes", notes->len);
    POINTERS_FOR_EACH(const struct note, note, notes)
        message_pack_text(packer, note->text);
    start_list(packer, "note_codes", notes->len);
    POINTERS_FOR_EACH(const struct note, note, notes) {
        msgpack_pack_map(packer, 5);
        packed_entry_write(packer, "code", CELL_STRING(note_code_name(note->code)));
        packed_entry_write(packer, "severity", CELL_STRING(note_severity_name(note->severity)));
        packed_entry_write(packer, "sentence", CELL_STRING(note->sentence));
        message_pack_text(packer, "values");
        msgpack_pack_map(packer, note->values->len);
        ARRAY_FOR_EACH(const struct note_value, value, note->values)
            packed_entry_write(packer, value->key, CELL_INT(value->number));
        start_list(packer, "command", note->command->len);
        POINTERS_FOR_EACH(const char, argument, note->command)
            message_pack_text(packer, argument);
    }
}

void packed_table_write(msgpack_packer *packer, const struct table *table, bool last) {
    msgpack_pack_map(packer, last ? 7 : 4);
    packed_entry_write(packer, "done", CELL_BOOL(last));
    packed_entry_write(packer, "title", CELL_STRING(table->title));
    start_list(packer, "columns", table->columns->len);
    ARRAY_FOR_EACH(const struct column, column, table->columns) {
        msgpack_pack_map(packer, 4);
        packed_entry_write(packer, "key", CELL_STRING(column->key));
        packed_entry_write(packer, "title", CELL_STRING(column->title));
        packed_entry_write(packer, "unit", CELL_STRING(unit_name(column->unit)));
        packed_entry_write(packer, "style", CELL_INT(column->style));
    }
    start_list(packer, "rows", table_rows(table));
    for (size_t row = 0; row < table_rows(table); row++) {
        msgpack_pack_array(packer, table->columns->len);
        for (size_t column = 0; column < table->columns->len; column++)
            packed_cell_write(packer, table_cell(table, row, column));
    }
    if (!last)
        return;
    message_pack_text(packer, "fields");
    msgpack_pack_map(packer, table->fields->len);
    ARRAY_FOR_EACH(const struct field, field, table->fields)
        packed_entry_write(packer, field->key, field->value);
    packed_notes_write(packer, table->notes);
}

static const char *read_text(GStringChunk *texts, const msgpack_object *object) {
    if (object->type != MSGPACK_OBJECT_STR)
        return NULL;
    return g_string_chunk_insert_len(texts, object->via.str.size ? object->via.str.ptr : "",
                                     object->via.str.size);
}

static struct note *read_note(const msgpack_object *text, const msgpack_object *data) {
    g_autofree char *severity = packed_text(message_get(data, "severity"));
    g_autofree char *code = packed_text(message_get(data, "code"));
    g_autofree char *sentence = packed_text(code[0] ? message_get(data, "sentence") : text);
    struct note *note = note_new(note_severity_named(severity), note_code_named(code), sentence);
    msgpack_object_map values = message_map(message_get(data, "values"));
    for (uint32_t i = 0; i < values.size; i++) {
        g_autofree char *key = packed_text(&values.ptr[i].key);
        note_set(note, key, message_integer(&values.ptr[i].val));
    }
    msgpack_object_array command = message_list(message_get(data, "command"));
    for (uint32_t i = 1; i < command.size; i++) {
        g_autofree char *argument = packed_text(&command.ptr[i]);
        note_suggest(note, argument);
    }
    return note;
}

void packed_notes_read(GPtrArray *notes, const msgpack_object *reply) {
    msgpack_object_array texts = message_list(message_get(reply, "notes"));
    msgpack_object_array data = message_list(message_get(reply, "note_codes"));
    for (uint32_t i = 0; i < texts.size; i++)
        g_ptr_array_add(
            notes, read_note(&texts.ptr[i], i < data.size ? &data.ptr[i] : &(msgpack_object){0}));
}

struct cell packed_cell_read(GStringChunk *texts, const msgpack_object *object) {
    switch (object->type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return CELL_INT(object->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return CELL_DOUBLE(object->via.f64);
    case MSGPACK_OBJECT_BOOLEAN:
        return CELL_BOOL(object->via.boolean);
    case MSGPACK_OBJECT_STR:
        return CELL_STRING(read_text(texts, object));
    default:
        return CELL_NONE;
    }
}

static bool read_columns(struct table *table, GStringChunk *texts, msgpack_object_array list) {
    for (uint32_t i = 0; i < list.size; i++) {
        const char *unit = read_text(texts, message_get(&list.ptr[i], "unit"));
        struct column column = {
            .key = read_text(texts, message_get(&list.ptr[i], "key")),
            .title = read_text(texts, message_get(&list.ptr[i], "title")),
            .style = (unsigned)message_integer(message_get(&list.ptr[i], "style")),
        };
        for (enum unit each = 0; each < UNITS; each++)
            column.unit = g_strcmp0(unit, unit_name(each)) == 0 ? each : column.unit;
        if (!column.key)
            return false;
        table_add_columns(table, &column, 1);
    }
    return true;
}

int packed_table_read(struct table *table, const msgpack_object *reply) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(16384);
    const char *title = read_text(texts, message_get(reply, "title"));
    if (title)
        table_set_title(table, "%s", title);
    if (table->columns->len == 0 &&
        !read_columns(table, texts, message_list(message_get(reply, "columns"))))
        return -1;
    g_autofree struct cell *cells = g_new(struct cell, table->columns->len + 1);
    msgpack_object_array rows = message_list(message_get(reply, "rows"));
    for (uint32_t i = 0; i < rows.size; i++) {
        msgpack_object_array row = message_list(&rows.ptr[i]);
        if (row.size != table->columns->len)
            return -1;
        for (uint32_t column = 0; column < row.size; column++)
            cells[column] = packed_cell_read(texts, &row.ptr[column]);
        table_add_row(table, cells, row.size);
    }
    msgpack_object_map fields = message_map(message_get(reply, "fields"));
    for (uint32_t i = 0; i < fields.size; i++)
        if (fields.ptr[i].key.type == MSGPACK_OBJECT_STR)
            table_set_field(table, read_text(texts, &fields.ptr[i].key),
                            packed_cell_read(texts, &fields.ptr[i].val));
    packed_notes_read(table->notes, reply);
    const msgpack_object *done = message_get(reply, "done");
    return done->type == MSGPACK_OBJECT_BOOLEAN ? done->via.boolean : -1;
}

char *packed_text(const msgpack_object *object) {
    bool has_text = object->type == MSGPACK_OBJECT_STR && object->via.str.size > 0;
    return has_text ? g_utf8_make_valid(object->via.str.ptr, object->via.str.size) : g_strdup("");
}
