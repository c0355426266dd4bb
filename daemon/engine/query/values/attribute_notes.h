/* attribute_notes.h: the notes on an answer that picks or groups calls by their attributes. */
#pragma once

#include "store/read/catalog.h"
#include "table/table.h"

/* If no call has @key, notes that, with the keys that there are. Returns whether it did. */
bool attribute_notes_of_key(struct catalog *catalog, const char *key, struct table *table);
/* Makes the answer inexact if a call had more attributes than it may keep. */
void attribute_notes_of_dropped(struct catalog *catalog, struct table *table);
/* Under --where: notes keys that no call has, and spans that have no inside. */
void attribute_notes_of_filter(struct catalog *catalog, struct table *table);
