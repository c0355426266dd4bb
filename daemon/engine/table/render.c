#include "table/render.h"

#include "base/text.h"

#include <errno.h>
#include <string.h>

static const struct render_format formats[] = {
    {"table", render_text, .for_people = true},
    {"json", render_json},
    {"csv", render_csv},
    {"markdown", render_markdown, .for_people = true},
    {"html", render_html, .for_people = true},
};

static int take_rows(struct sink *sink, const struct table *table, bool last) {
    struct renderer *renderer = (struct renderer *)sink;
    renderer->format->write(renderer, table, last);
    renderer->started = true;
    return fflush(renderer->out) == 0 && !ferror(renderer->out) ? 0 : -(errno ? errno : EIO);
}

int renderer_new(struct renderer **out, const char *format, FILE *file, struct error *err) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_string_append_printf(names, " %s", formats[i].name);
        if (strcmp(formats[i].name, format) != 0)
            continue;
        *out = g_new(struct renderer, 1);
        **out = (struct renderer){.sink = {take_rows}, .format = &formats[i], .out = file};
        return 0;
    }
    return error_set(err, -EINVAL, "--format takes one of:%s; not '%s'", names->str, format);
}

void renderer_free(struct renderer *renderer) {
    if (renderer)
        g_free(renderer->state);
    g_free(renderer);
}

const char *render_real(char buffer[G_ASCII_DTOSTR_BUF_SIZE], double value) {
    g_strlcpy(buffer, text_real(value).text, G_ASCII_DTOSTR_BUF_SIZE);
    return buffer;
}

static ssize_t find_key(const struct table *table, ssize_t first, unsigned style) {
    for (ssize_t i = first; i < (ssize_t)table->columns->len; i++)
        if ((table_column(table, (size_t)i)->style & (STYLE_FOR_PEOPLE | STYLE_LAST_KEY)) == style)
            return i;
    return -1;
}

ssize_t render_next_key(const struct table *table, ssize_t column) {
    unsigned style = column < 0 ? 0 : table_column(table, (size_t)column)->style & STYLE_LAST_KEY;
    ssize_t next = find_key(table, column + 1, style);
    return next < 0 && !style ? find_key(table, 0, STYLE_LAST_KEY) : next;
}
