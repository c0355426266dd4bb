/* render.h: sinks that write a table for a terminal or for programs. A new format is a file and a
 * row in render.c. */
#pragma once

#include "base/error.h"
#include "table/table.h"

#include <stdio.h>
#include <yajl/yajl_gen.h>

struct renderer {
    struct sink sink;
    const struct render_format *format;
    FILE *out;
    int width; /* of the terminal, or 0 for no limit */
    bool color;
    bool started;
    void *state; /* the format's own; freed with g_free() */
};

struct render_format {
    const char *name;
    void (*write)(struct renderer *renderer, const struct table *table, bool last);
    bool for_people; /* it shows titles and units, where programs get keys and plain numbers */
};

/* Fails if there is no such format. */
int renderer_new(struct renderer **out, const char *format, FILE *file, struct error *err);
void renderer_free(struct renderer *renderer);
DEFINE_CLEANUP(struct renderer *, renderer_free)

void render_text(struct renderer *renderer, const struct table *table, bool last);
void render_json(struct renderer *renderer, const struct table *table, bool last);
void render_json_cell(yajl_gen json, const struct cell *cell);
/* The column that JSON and CSV write after @column, or -1 after the last. Start with -1. */
ssize_t render_next_key(const struct table *table, ssize_t column);
void render_csv(struct renderer *renderer, const struct table *table, bool last);
void render_markdown(struct renderer *renderer, const struct table *table, bool last);
void render_html(struct renderer *renderer, const struct table *table, bool last);

/* Between two pieces of markup, writes any bytes so that they stay text in HTML or XML, in an
 * element or a quoted attribute. */
void render_element(FILE *out, const char *before, const char *text, const char *after);
void render_html_note(FILE *out, const struct note *note);

struct layout {
    int width; /* in terminal cells */
    bool shown, is_text, has_bar;
    double largest;
};

/* Returns a layout for each column, from the table's present rows. Unless those are the @last rows,
 * a column that is empty so far is still shown, since later rows may fill it. */
struct layout *render_layouts(const struct table *table, bool last);
/* As people read it: with its unit, and with control characters spelled out. */
char *render_cell(const struct cell *cell, enum unit unit);
/* Breaks valid UTF-8 at spaces into at least one line. A word wider than @width is left whole. */
char **render_wrap(const char *text, int width);
/* 0 for a text or a null. */
double render_number(const struct cell *cell);
/* The shortest digits that read back as @value. */
const char *render_real(char buffer[G_ASCII_DTOSTR_BUF_SIZE], double value);
