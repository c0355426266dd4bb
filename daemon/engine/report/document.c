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

/* These characters can only be inside a string, where JSON lets them be spelled as escapes. An XML
 * parser stops at U+FFFE and U+FFFF. */
static void print_in_markup(void *out, const char *text, size_t length) {
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (strchr("<>&'", *at) || (character | 1) == 0xffff)
            fprintf(out, "\\u%04x", character);
        else
            fwrite(at, 1, (size_t)(g_utf8_next_char(at) - at), out);
    }
}

yajl_gen json_in_markup_new(FILE *out) {
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, print_in_markup, out);
    return json;
}
