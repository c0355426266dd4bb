/* table_json.h: a table as the web pages take it. Unlike render_json(), which is for scripts, it
 * has the titles, units and styles that a page needs to show any table. */
#pragma once

#include "table/table.h"

#include <yajl/yajl_gen.h>

/* Writes one object, with the table's present rows. */
void table_write_json(const struct table *table, yajl_gen json);

/* Bytes that are not UTF-8 become U+FFFD, and NULL becomes null. It also writes keys. */
void json_text(yajl_gen json, const char *text);
void json_member(yajl_gen json, const char *key, struct cell value);
/* A member that is an array of texts. */
void json_texts(yajl_gen json, const char *key, const GPtrArray *texts);
