/* document.h: a stream in memory, for the exports that are markup and have a bounded size. Like
 * GLib's containers, it ends the program if memory runs out. */
#pragma once

#include "export/output.h"
#include "table/table_json.h"

#include <stdio.h>

struct document {
    FILE *out;
    char *text;
    size_t length;
};

struct document *document_new(void);
void document_free(struct document *document);
DEFINE_CLEANUP(struct document *, document_free)
/* Adds all that has been written to it to @output. */
void document_deliver(struct document *document, struct output *output);

/* Writes JSON to @out that can stand in an element, or between single quotes, in HTML and XML. */
yajl_gen json_in_markup_new(FILE *out);
