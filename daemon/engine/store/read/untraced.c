#include "store/read/untraced.h"

#include "base/map.h"
#include "store/db/schema.h"

void untraced_load(struct process *process) {
    g_hash_table_remove_all(process->gaps);
    QUERY(rows, process->catalog->database,
          "SELECT site, dropped, start_ns, ifnull(" GAP_END ", ?2) FROM gap"
          " WHERE process = ?1 AND start_ns IS NOT NULL",
          INTEGER(process->id), INTEGER(INT64_MAX));
    while (rows_next(&rows)) {
        struct gap gap = {(uint32_t)rows_integer(&rows, 0),
                          rows_integer(&rows, 1) ? UNTRACED_BY_BUDGET : UNTRACED_BY_RULE,
                          rows_integer(&rows, 2), rows_integer(&rows, 3)};
        if (gap.start <= process->until && gap.end > process->since)
            map_set(process->gaps, gap.site, g_memdup2(&gap, sizeof(gap)));
    }
}

enum untraced_cause untraced_cause(const struct process *process, uint32_t site) {
    const struct gap *gap = map_get(process->gaps, site);
    return gap ? gap->cause : UNTRACED_NOT;
}

bool untraced_is_always_off(const struct process *process, uint32_t site) {
    const struct gap *gap = map_get(process->gaps, site);
    return gap && gap->cause == UNTRACED_BY_RULE && gap->start <= process->since &&
           gap->end > process->until;
}

void untraced_find_traced(const struct process *process, GHashTable *names, GHashTable *found) {
    QUERY(rows, process->catalog->database, "SELECT id, name FROM site WHERE process = ?",
          INTEGER(process->id));
    while (rows_next(&rows)) {
        char *name = g_hash_table_lookup(names, rows_text(&rows, 1));
        if (name && !untraced_is_always_off(process, (uint32_t)rows_integer(&rows, 0)))
            g_hash_table_add(found, name);
    }
}
