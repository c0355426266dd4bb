/* GitHub's Markdown, for a pull request. Nothing in a user's text becomes markup, a link, an emoji
 * or a mention. */
#include "table/render.h"

#include "base/map.h"
#include "base/text.h"

#include <string.h>

/* Whether the character at @at, in @text, could mean more than itself in the middle of a line. */
static bool is_markup(const char *text, const char *at) {
    if (*at == '_')
        return at == text || !g_ascii_isalnum(at[-1]) || !g_ascii_isalnum(at[1]);
    if (*at == ':')
        return at[1] != ' ' && at[1] != '\0';
    if (*at == '.')
        return at - text >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0;
    return strchr("\\`*~[]<>|&$@#", *at);
}

static void write_prose(FILE *out, const char *before, const char *unsafe, const char *after) {
    g_autofree char *text = g_strstrip(text_for_terminal(unsafe));
    const char *after_digits = text + strspn(text, "0123456789");
    fputs(before, out);
    for (const char *at = text; *at; at++) {
        bool starts_a_list = at == after_digits && strchr(at == text ? "+-=" : ".)", *at);
        bool is_escaped = starts_a_list || is_markup(text, at);
        fprintf(out, "%s%c", is_escaped ? "\\" : "", *at);
        /* GitHub finds mentions, references and emoji after it has removed the escapes. An HTML
         * comment breaks them up. */
        if (is_escaped && strchr("@#:", *at))
            fputs("<!-- -->", out);
    }
    fputs(after, out);
}

static bool is_plain(const char *text) {
    for (const char *at = text; *at; at++)
        if (is_markup(text, at) || (*at == ' ' && (at == text || at[1] == ' ')))
            return false;
    return true;
}

/* A code span is the only place where GitHub leaves all text alone, and from which text is copied
 * unchanged. */
static void write_code(FILE *out, const char *text, bool in_cell) {
    size_t longest = 0;
    for (const char *at = text; *at; at++)
        longest = MAX(longest, strspn(at, "`"));
    g_autofree char *fence = g_strnfill(longest + 1, '`');
    const char *padding = longest > 0 || text[0] == ' ' ? " " : "";
    fprintf(out, "%s%s", fence, padding);
    for (const char *at = text; *at; at++)
        fprintf(out, "%s%c", in_cell && *at == '|' ? "\\" : "", *at);
    fprintf(out, "%s%s", padding, fence);
}

/* A @row of -1 is the header. */
static void write_line(const struct renderer *renderer, const struct table *table, ssize_t row) {
    const struct layout *layouts = renderer->state;
    for (size_t i = 0; i < table->columns->len; i++) {
        if (!layouts[i].shown)
            continue;
        const struct column *column = table_column(table, i);
        g_autofree char *text =
            render_cell(row < 0 ? &CELL_STRING(column->title) : table_cell(table, (size_t)row, i),
                        column->unit);
        fputs("| ", renderer->out);
        if (is_plain(text))
            fputs(text, renderer->out);
        else
            write_code(renderer->out, text, true);
        fputc(' ', renderer->out);
    }
    fputs("|\n", renderer->out);
}

static void write_header(const struct renderer *renderer, const struct table *table) {
    const struct layout *layouts = renderer->state;
    fputs(table->title ? "\n" : "", renderer->out);
    write_line(renderer, table, -1);
    for (size_t i = 0; i < table->columns->len; i++)
        if (layouts[i].shown)
            fputs(layouts[i].is_text ? "| :-- " : "| --: ", renderer->out);
    fputs("|\n", renderer->out);
}

static void write_note(FILE *out, const struct note *note) {
    g_autofree char *line = note_command_line(note), *command = text_for_terminal(line);
    g_autofree char *prose = g_strndup(note->text, note_prose_length(note));
    if (note->code == NOTE_COMMAND) {
        fprintf(out, "\n    %s\n", command);
        return;
    }
    write_prose(out, "\n", prose, command[0] ? " " : "\n");
    if (command[0]) {
        write_code(out, command, false);
        fputs(".\n", out);
    }
}

void render_markdown(struct renderer *renderer, const struct table *table, bool last) {
    if (!renderer->started) {
        renderer->state = render_layouts(table, last);
        if (table->title)
            write_prose(renderer->out, "### ", table->title, "\n");
        if (table_rows(table) > 0)
            write_header(renderer, table);
    }
    for (size_t row = 0; row < table_rows(table); row++)
        write_line(renderer, table, (ssize_t)row);
    if (last)
        POINTERS_FOR_EACH(const struct note, note, table->notes)
            write_note(renderer->out, note);
}
