#include "report/document.h"

struct document *document_new(void) {
    struct document *document = g_new0(struct document, 1);
    if (!(document->out = open_memstream(&document->text, &document->length)))
        g_error("out of memory");
    return document;
}

void document_free(struct document *document) {
    if (!document)
        return;
    fclose(document->out);
    free(document->text);
    g_free(document);
}

void document_deliver(struct document *document, struct output *output) {
    if (fflush(document->out) != 0 || ferror(document->out))
        g_error("out of memory");
    bytes_add(&output->pending, document->text, document->length);
}
