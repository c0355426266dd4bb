/* sql_views.h: events as SQL tables. They decode chunks through a cursor as rows are asked for, and
 * conditions on run, process, thread and time skip chunks. docs/sql.md has their columns. */
#pragma once

#include "analysis/span_tracker.h"

/* @scope narrows every view. The views report damage to it, and ask it whether the query was
 * interrupted. It must outlive the statements that use the views. If it is NULL, the views cover
 * the whole store. */
int sql_views_register(sqlite3 *handle, struct catalog *scope);

/* The rest is private to sql_views.c, which says what each view holds, and sql_module.c. */

struct view_scan {
    struct catalog *catalog;
    GArray *ranges; /* of struct scan_range, narrowed by the statement's conditions */
    struct cursor *cursor;
    const struct item *item; /* the present row */
    struct site own_site;    /* if it has a name, it replaces the item's site for this row */
    GHashTable *memo;
    struct item spare_item;
    struct context_switches *schedule;
    struct sample_cursor *samples;
    const struct sample *sample;
    struct span_tracker *spans;
    struct interval span; /* the present row of `spans` */
    GArray *open_spans;   /* NULL until the cursor has ended */
    guint next_open_span;
};

/* Every view begins with these; the time is the first of its own columns. */
#define VIEW_COMMON_COLUMNS "run INTEGER, pid INTEGER, tid INTEGER, name TEXT"
#define VIEW_TRAILING_COLUMNS                                                                      \
    "process_key INTEGER, thread_key INTEGER, thread TEXT, file TEXT, line INTEGER, category TEXT"
enum { VIEW_RUN, VIEW_PID, VIEW_TID, VIEW_NAME, VIEW_TIME };
enum {
    TRAILING_PROCESS,
    TRAILING_THREAD,
    TRAILING_THREAD_NAME,
    TRAILING_FILE,
    TRAILING_LINE,
    TRAILING_CATEGORY
};

struct view {
    const char *name;
    const char *own_columns;
    int n_own_columns;
    uint64_t types;
    unsigned cursor_flags;
    /* @column counts from the time. */
    void (*value)(sqlite3_context *out, struct view_scan *scan, int column);
    /* Sets the scan's item, or NULL at the end. NULL takes the cursor's items as they come. */
    void (*next)(struct view_scan *scan);
};

/* Ended by a NULL name. */
const struct view *sql_views(void);

static inline uint32_t item_site(const struct item *item) {
    return EVENT_BIT(item->event.type) & EVENT_BITS_ZONE_ENDS ? item->zone.site : item->event.site;
}

void sql_result_name(sqlite3_context *out, const char *text);
void sql_result_time(sqlite3_context *out, const struct item *item, int64_t time);

/* In sql_samples.c. */
void sql_result_cpu_time(sqlite3_context *out, struct view_scan *scan, enum cpu_state state);
void sql_next_sample(struct view_scan *scan);
void sql_sample_value(sqlite3_context *out, struct view_scan *scan, int column);
void sql_next_switch(struct view_scan *scan);

int sql_percentile_register(sqlite3 *handle);
