/* packed_table.h: a table as the viewer socket's replies, and back. docs/protocol.md has the
 * format. */
#pragma once

#include "table/table.h"

#include <msgpack.h>

void packed_table_write(msgpack_packer *packer, const struct table *table, bool last);
/* Adds a reply to @table. Returns 1 if it was the last, 0 if more follow, -1 if it is malformed. */
int packed_table_read(struct table *table, const msgpack_object *reply);

void packed_cell_write(msgpack_packer *packer, const struct cell *cell);
void packed_entry_write(msgpack_packer *packer, const char *key, struct cell cell);
/* Its text, if any, is kept in @texts. */
struct cell packed_cell_read(GStringChunk *texts, const msgpack_object *object);
/* Valid UTF-8, or "" for anything but a string. The caller frees it. */
char *packed_text(const msgpack_object *object);

/* The two entries "notes" and "note_codes" of a reply. Reading appends to @notes. */
void packed_notes_write(msgpack_packer *packer, const GPtrArray *notes);
void packed_notes_read(GPtrArray *notes, const msgpack_object *reply);
