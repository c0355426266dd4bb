/* attributes.h: a zone's or a span's attributes by their keys' names. @extras may be NULL. */
#pragma once

#include "store/read/catalog.h"
#include "trace/zone_extras.h"

/* CELL_NONE if there is no such attribute. A text points into @extras. */
struct cell attributes_find(struct process *process, const struct zone_extras *extras,
                            const char *key);
/* Exports write a zone's other details under these keys. An attribute that has one is written with
 * the prefix, which an import takes off. */
#define RESERVED_KEY_PREFIX "attr."
bool attribute_key_is_reserved(const char *key, size_t length);

/* A double always reads back as one. JSON has no NaN or infinity, so those are strings. */
void attribute_append_json(GString *out, struct cell value);
/* These two return NULL if there are no attributes. The caller frees the text. */
char *attributes_json(struct process *process, const struct zone_extras *extras);
/* As `route="/home" id=70`. */
char *attributes_text(struct process *process, const struct zone_extras *extras);
