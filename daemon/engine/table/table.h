/* table.h: the one shape of an answer: a title, rows of typed columns, fields and notes. Rows pass
 * to a sink in batches, so a long answer takes constant memory. All text in it is valid UTF-8. */
#pragma once

#include "base/cell.h"
#include "base/cleanup.h"
#include "table/note.h"

#include <stdbool.h>
#include <stdint.h>

/* How people are shown a column's numbers. */
enum unit { UNIT_NONE, UNIT_COUNT, UNIT_DURATION, UNIT_TIME, UNIT_BYTES, UNIT_DATE, UNITS };

/* How the terminal lays a column out. */
enum column_style {
    STYLE_BAR = 1,         /* a bar follows it */
    STYLE_OPTIONAL = 2,    /* left out, rightmost first, if the terminal is narrow */
    STYLE_IF_ANY = 4,      /* left out if every cell is null, zero or empty */
    STYLE_KEEP_END = 8,    /* cut at the start, as suits a path */
    STYLE_FOR_PEOPLE = 16, /* not in JSON or CSV */
    STYLE_WRAP = 32,       /* if it is the last, what does not fit goes on further lines */
    STYLE_LAST_KEY = 64,   /* in JSON and CSV it comes last, so that older keys keep their places */
};

struct column {
    const char *key;
    const char *title; /* NULL keeps it out of the terminal */
    enum unit unit;
    unsigned style;
};

struct field {
    const char *key;
    struct cell value;
};

struct table;

/* Takes the table's present rows. On the @last call its fields and notes are complete too. */
struct sink {
    int (*take)(struct sink *sink, const struct table *table, bool last);
};

struct table {
    struct sink *sink;
    char *title; /* set it before the first row */
    GArray *columns, *cells, *fields;
    GPtrArray *notes; /* of struct note */
    GStringChunk *texts, *row_texts;
    size_t row_text_bytes; /* of the present rows */
    int64_t rows_added;
    int failure; /* the sink's; later rows are dropped */
};

/* Without a @sink it keeps all its rows, and is not to be finished. */
struct table *table_new(struct sink *sink);
void table_free(struct table *table);
DEFINE_CLEANUP(struct table *, table_free)

/* Texts are copied. */
void table_add_columns(struct table *table, const struct column *columns, size_t count);
#define TABLE_COLUMNS(table, ...)                                                                  \
    table_add_columns(table, (const struct column[]){__VA_ARGS__},                                 \
                      sizeof((const struct column[]){__VA_ARGS__}) / sizeof(struct column))
void table_add_row(struct table *table, const struct cell *cells, size_t count);
#define TABLE_ROW(table, ...)                                                                      \
    table_add_row(table, (const struct cell[]){__VA_ARGS__},                                       \
                  sizeof((const struct cell[]){__VA_ARGS__}) / sizeof(struct cell))
void table_set_field(struct table *table, const char *key, struct cell value);
void table_set_title(struct table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Returns the note, which the table owns, for note_set() and note_suggest(). */
struct note *table_note_at(struct table *table, enum note_severity severity, enum note_code code,
                           const char *format, ...) __attribute__((format(printf, 4, 5)));
#define table_note(table, ...) table_note_at(table, NOTE_INFO, __VA_ARGS__)
#define table_note_inexact(table, ...) table_note_at(table, NOTE_INEXACT, __VA_ARGS__)
/* Copies the note, unless the table has the same one. */
void table_add_note(struct table *table, const struct note *note);
bool table_has_note(const struct table *table, enum note_code code);
/* Hands over what is left. Returns the sink's first failure. */
int table_finish(struct table *table);

static inline size_t table_rows(const struct table *table) {
    return table->columns->len ? table->cells->len / table->columns->len : 0;
}

static inline const struct column *table_column(const struct table *table, size_t column) {
    return &g_array_index(table->columns, struct column, column);
}

static inline const struct cell *table_cell(const struct table *table, size_t row, size_t column) {
    return &g_array_index(table->cells, struct cell, row * table->columns->len + column);
}

static inline const char *table_note_text(const struct table *table, size_t index) {
    return ((const struct note *)table->notes->pdata[index])->text;
}

/* By key. What is not there is -1, or a null. */
int table_find_column(const struct table *table, const char *key);
struct cell table_get(const struct table *table, size_t row, const char *key);
struct cell table_get_field(const struct table *table, const char *key);

const char *unit_name(enum unit unit);
