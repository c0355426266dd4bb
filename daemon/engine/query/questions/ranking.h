/* ranking.h: the table of `query`, for site_stats from a store or from anywhere else. */
#pragma once

#include "query/profile/profile.h"
#include "query/question.h"

enum sort_key {
    BY_SELF,
    BY_TOTAL,
    BY_COUNT,
    BY_P99,
    BY_MAX,
    BY_P50,
    BY_P90,
    BY_SELF_CPU,
    BY_ON_CPU,
    BY_BLOCKED,
    BY_PREEMPTED
};
enum { RANKED_GROUP_CELLS = 4 };

struct ranked {
    const struct site *site;
    struct site_stats stats;
    int64_t zone_cost, key;
    enum source source;
    bool has_cpu_times, has_self_cpu;
    struct cpu_times cpu;
    int64_t self_cpu;
    struct cell group[RANKED_GROUP_CELLS]; /* for the columns that --by adds */
};

/* Frees a row that came from g_malloc(), with its histograms. */
void ranked_free(void *row);

/* Adds @stats to the row. It may take their histograms. */
void ranked_take_stats(struct ranked *row, const struct process *process, struct site_stats *stats);

/* Returns the question's sort_key. */
int ranking_sort_key(const struct question *question, struct error *err);
/* Returns the values of @rows that have calls or time. The costliest @limit come first, in order,
 * and the rest are unsorted. The caller frees the array. */
GPtrArray *ranking_sort(GHashTable *rows, enum sort_key key, int64_t limit);
/* The caller then adds a column for each of the rows' group cells that it uses. If it has
 * put a column "value_label" first, that shows the first group cell to people. */
void ranking_add_columns(struct table *table, enum sort_key key);
void ranking_add_rows(struct table *table, GPtrArray *rows, int64_t limit);
