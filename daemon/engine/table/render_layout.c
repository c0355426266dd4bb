/* What the renderers for people share: how a cell reads, and which columns are worth showing. */
#include "table/render.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static char *format_date(int64_t unix_ns) {
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(unix_ns / 1000000000);
    return date ? g_date_time_format(date, "%F %T") : g_strdup("-");
}

char *render_cell(const struct cell *cell, enum unit unit) {
    if (cell->type == CELL_NULL)
        return g_strdup("-");
    if (cell->type == CELL_TEXT)
        return text_for_terminal(cell->text);
    if (cell->type == CELL_BOOLEAN)
        return g_strdup(cell->integer ? "yes" : "no");
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (cell->type == CELL_REAL)
        return unit == UNIT_NONE ? g_strdup(render_real(digits, cell->real))
                                 : g_strdup_printf("%.6g", cell->real);
    switch (unit) {
    case UNIT_COUNT:
        return g_strdup(text_count(cell->integer).text);
    case UNIT_DURATION:
        return g_strdup(text_duration(cell->integer).text);
    case UNIT_TIME:
        return g_strdup_printf("%.6f s", (double)cell->integer / 1e9);
    case UNIT_BYTES:
        return g_strdup(text_bytes(cell->integer).text);
    case UNIT_DATE:
        return format_date(cell->integer);
    default:
        return g_strdup_printf("%" PRId64, cell->integer);
    }
}

/* The length of the word at @text. A command in backticks is one word, so that it can be copied. */
static size_t measure_word(const char *text, int width) {
    size_t length = strcspn(text, " ");
    const char *opening = memchr(text, '`', length);
    const char *closing = opening ? strchr(opening + 1, '`') : NULL;
    size_t whole = closing ? (size_t)(closing - text) + strcspn(closing, " ") : length;
    return whole <= (size_t)width ? whole : length;
}

char **render_wrap(const char *text, int width) {
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GString) line = g_string_new(NULL);
    while (*text) {
        g_autofree char *word = g_strndup(text, measure_word(text, width));
        if (line->len && text_width(line->str) + 1 + text_width(word) > width) {
            g_strv_builder_add(lines, line->str);
            g_string_truncate(line, 0);
        }
        g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
        text += strlen(word);
        text += *text == ' ';
    }
    g_strv_builder_add(lines, line->str);
    return g_strv_builder_end(lines);
}

double render_number(const struct cell *cell) {
    return cell->type == CELL_REAL   ? cell->real
           : cell->type == CELL_TEXT ? 0
                                     : (double)cell->integer;
}

static struct layout measure(const struct table *table, size_t index, bool last) {
    const struct column *column = table_column(table, index);
    if (!column->title)
        return (struct layout){0};
    g_autofree char *title = text_for_terminal(column->title);
    struct layout layout = {.width = text_width(title),
                            .shown = !last || !(column->style & STYLE_IF_ANY),
                            .has_bar = column->style & STYLE_BAR};
    for (size_t row = 0; row < table_rows(table); row++) {
        const struct cell *cell = table_cell(table, row, index);
        g_autofree char *text = render_cell(cell, column->unit);
        layout.width = MAX(layout.width, text_width(text));
        layout.is_text |= cell->type == CELL_TEXT;
        layout.shown |= cell->type == CELL_TEXT ? cell->text[0] != '\0' : render_number(cell) != 0;
        layout.largest = MAX(layout.largest, render_number(cell));
    }
    return layout;
}

struct layout *render_layouts(const struct table *table, bool last) {
    struct layout *layouts = g_new0(struct layout, table->columns->len + 1);
    for (size_t i = 0; i < table->columns->len; i++)
        layouts[i] = measure(table, i, last);
    return layouts;
}
