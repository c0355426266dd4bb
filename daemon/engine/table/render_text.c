/* A table for people. The first batch of rows settles the layout. */
#include "table/render.h"

#include "base/map.h"
#include "base/text.h"

#include <string.h>

enum { GAP = 2, BAR_WIDTH = 10, LONG_TEXT = 60, ROOMY_TEXT = 28, NARROWEST_TEXT = 8 };

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define CYAN "\033[36m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

/* The line's width if no text were wider than @text_limit. */
static int line_width(const struct layout *layouts, size_t count, int text_limit) {
    int width = -GAP;
    for (const struct layout *layout = layouts; layout < layouts + count; layout++)
        if (layout->shown)
            width += GAP + (layout->is_text ? MIN(layout->width, text_limit) : layout->width) +
                     (layout->has_bar ? BAR_WIDTH + 1 : 0);
    return width;
}

/* Optional text goes first, then other optional columns, then the bars. */
static void fit(const struct table *table, struct layout *layouts, int width) {
    size_t count = table->columns->len;
    for (size_t i = count; i-- > 0 && line_width(layouts, count, LONG_TEXT) > width;)
        layouts[i].shown &= !(layouts[i].is_text && table_column(table, i)->style & STYLE_OPTIONAL);
    for (size_t i = count; i-- > 0 && line_width(layouts, count, ROOMY_TEXT) > width;)
        layouts[i].shown &= !(table_column(table, i)->style & STYLE_OPTIONAL);
    for (size_t i = 0; i < count && line_width(layouts, count, ROOMY_TEXT * 2 / 3) > width; i++)
        layouts[i].has_bar = false;
    int limit = width;
    while (limit > NARROWEST_TEXT && line_width(layouts, count, limit) > width)
        limit--;
    for (size_t i = 0; i < count; i++)
        if (layouts[i].is_text)
            layouts[i].width = MIN(layouts[i].width, limit);
}

static void append_bar(GString *line, double share, bool color) {
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int rest = share > 0 ? (int)(MIN(share, 1) * BAR_WIDTH * 8 + 0.5) : 0;
    g_string_append(line, color ? " " CYAN : " ");
    for (int cell = 0; cell < BAR_WIDTH; cell++, rest -= 8)
        g_string_append(line, eighths[CLAMP(rest, 0, 8)]);
    g_string_append(line, color ? PLAIN : "");
}

static void write_styled(const struct renderer *renderer, const char *style, const char *text) {
    fprintf(renderer->out, "%s%s%s\n", renderer->color ? style : "", text,
            renderer->color && style[0] ? PLAIN : "");
}

static bool is_last_shown(const struct layout *layouts, size_t count, size_t column) {
    while (++column < count)
        if (layouts[column].shown)
            return false;
    return true;
}

static void append_spaces(GString *line, int count) {
    for (; count > 0; count--)
        g_string_append_c(line, ' ');
}

static void append_wrapped(GString *line, const char *text, int width) {
    int indent = text_width(line->str);
    g_auto(GStrv) parts = render_wrap(text, width);
    for (char **part = parts; *part; part++) {
        g_autofree char *clipped = text_clip(*part, width, FALSE);
        if (part != parts)
            g_string_append_printf(line, "\n%*s", indent, "");
        g_string_append(line, clipped);
    }
}

/* A @row of -1 is the header. */
static void write_line(const struct renderer *renderer, const struct table *table, ssize_t row) {
    const struct layout *layouts = renderer->state;
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < table->columns->len; i++) {
        const struct column *column = table_column(table, i);
        const struct layout *layout = &layouts[i];
        if (!layout->shown)
            continue;
        const struct cell *cell =
            row < 0 ? &CELL_STRING(column->title) : table_cell(table, (size_t)row, i);
        g_autofree char *whole = render_cell(cell, column->unit);
        if (renderer->width && column->style & STYLE_WRAP &&
            is_last_shown(layouts, table->columns->len, i)) {
            append_spaces(line, GAP);
            append_wrapped(line, whole, layout->width);
            break;
        }
        g_autofree char *text =
            renderer->width && layout->is_text
                ? text_clip(whole, layout->width, column->style & STYLE_KEEP_END)
                : g_strdup(whole);
        int padding = MAX(layout->width - text_width(text), 0);
        append_spaces(line, (line->len ? GAP : 0) + (layout->is_text ? 0 : padding));
        g_string_append(line, text);
        append_spaces(line, layout->is_text ? padding : 0);
        if (layout->has_bar)
            append_bar(line, render_number(cell) / layout->largest, renderer->color && row >= 0);
    }
    write_styled(renderer, row < 0 ? BOLD : "", g_strchomp(line->str));
}

/* Breaks at spaces to fit the terminal. */
static void write_paragraph(const struct renderer *renderer, const char *style, const char *text,
                            bool wraps) {
    g_autofree char *safe = text_for_terminal(text);
    if (!renderer->width || !wraps)
        return write_styled(renderer, style, safe);
    g_auto(GStrv) lines = render_wrap(safe, renderer->width);
    for (char **line = lines; *line; line++)
        write_styled(renderer, style, *line);
}

void render_text(struct renderer *renderer, const struct table *table, bool last) {
    if (!renderer->started) {
        struct layout *layouts = renderer->state = render_layouts(table, last);
        if (renderer->width)
            fit(table, layouts, renderer->width);
        if (table->title)
            write_paragraph(renderer, BOLD, table->title, true);
        if (table_rows(table) > 0)
            write_line(renderer, table, -1);
    }
    for (size_t row = 0; row < table_rows(table); row++)
        write_line(renderer, table, (ssize_t)row);
    for (guint i = 0; last && i < table->notes->len; i++) {
        const struct note *note = table->notes->pdata[i];
        const char *style = note->severity == NOTE_INEXACT ? YELLOW
                            : table->rows_added            ? FAINT
                                                           : "";
        write_paragraph(renderer, style, note->text, note->code != NOTE_COMMAND);
    }
}
