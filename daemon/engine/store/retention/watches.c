#include "store/retention/watches.h"

enum { MAX_MISSES_LISTED = 10000 };

#define CONDITIONS_OF(watch)                                                                       \
    "ifnull((SELECT conditions FROM watch_condition c WHERE c.id = " watch "), '')"

static void watch_clear(void *data) {
    struct watch *watch = data;
    g_free((char *)watch->rule.name);
    g_free((char *)watch->rule.process);
    g_free((char *)watch->rule.where);
}

GArray *watches_load(struct database *database) {
    GArray *watches = g_array_new(FALSE, FALSE, sizeof(struct watch));
    g_array_set_clear_func(watches, watch_clear);
    QUERY(rows, database,
          "SELECT id, of_frames, name, of_process, over_ns, keep_ns, every_ns, configured, seen,"
          " missed, worst_ns, (SELECT max(start_unix_ns) FROM miss INDEXED BY miss_kept"
          " WHERE keep_end_ns IS NOT NULL AND watch = w.id), " CONDITIONS_OF(
              "w.id") " FROM watch w WHERE active ORDER BY id");
    while (rows_next(&rows)) {
        struct watch watch = {
            .id = rows_integer(&rows, 0),
            .rule = {rows_integer(&rows, 1), g_strdup(rows_text(&rows, 2)),
                     g_strdup(rows_text(&rows, 3)), rows_integer(&rows, 4), rows_integer(&rows, 5),
                     rows_integer(&rows, 6), g_strdup(rows_text(&rows, 12))},
            .configured = rows_integer(&rows, 7),
            .seen = rows_integer(&rows, 8),
            .missed = rows_integer(&rows, 9),
            .worst = rows_integer(&rows, 10),
            .last_kept_unix_ns = rows_integer(&rows, 11),
        };
        g_array_append_val(watches, watch);
    }
    return watches;
}

int64_t watches_add(struct database *database, const struct watch_rule *rule, bool configured) {
#define RULE_COLUMNS "(of_frames, name, of_process, over_ns, keep_ns, every_ns, configured)"
#define RULE_VALUES                                                                                \
    INTEGER(rule->of_frames), TEXT(rule->name ? rule->name : ""),                                  \
        TEXT(rule->process ? rule->process : ""), INTEGER(rule->over), INTEGER(rule->keep),        \
        INTEGER(rule->every), INTEGER(configured)
    int64_t id =
        EXECUTE(database,
                "UPDATE watch SET active = 1 WHERE " RULE_COLUMNS
                " = (?, ?, ?, ?, ?, ?, ?) AND " CONDITIONS_OF("watch.id") " = ? RETURNING id",
                RULE_VALUES, TEXT(rule->where ?: ""));
    if (id)
        return id;
    id = EXECUTE(database,
                 "INSERT INTO watch " RULE_COLUMNS " VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
                 RULE_VALUES);
    if (rule->where && rule->where[0])
        EXECUTE(database, "INSERT INTO watch_condition VALUES (?, ?)", INTEGER(id),
                TEXT(rule->where));
    return id;
}

bool watches_remove(struct database *database, int64_t id) {
    return EXECUTE(database,
                   "UPDATE watch SET active = 0 WHERE id = ? AND active AND NOT configured"
                   " RETURNING 1",
                   INTEGER(id));
}

void watches_configure(struct database *database, const struct watch_rule *rules, size_t count) {
    EXECUTE(database, "UPDATE watch SET active = 0 WHERE configured AND active");
    for (size_t i = 0; i < count; i++)
        watches_add(database, &rules[i], true);
}

void watches_store_counts(struct database *database, const struct watch *watch) {
    EXECUTE(database, "UPDATE watch SET seen = ?, missed = ?, worst_ns = ? WHERE id = ?",
            INTEGER(watch->seen), INTEGER(watch->missed), INTEGER(watch->worst),
            INTEGER(watch->id));
}

void watches_add_miss(struct database *database, const struct watch *watch, const struct miss *miss,
                      bool kept) {
    int64_t id =
        EXECUTE(database,
                "INSERT INTO miss VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7,"
                " iif(?8, ?5 - ?9, NULL), iif(?8, ?5 + ?6 + ?9, NULL)) RETURNING id",
                INTEGER(watch->id), INTEGER(miss->process), INTEGER(miss->track),
                INTEGER(miss->site), INTEGER(miss->start), INTEGER(miss->duration),
                INTEGER(miss->start_unix_ns), INTEGER(kept), INTEGER(watch->rule.keep / 2));
    /* Delete an old miss, unless it still protects some events. */
    EXECUTE(database,
            "DELETE FROM miss WHERE id IN (?1, ?1 / 2) AND (keep_end_ns IS NULL OR NOT EXISTS"
            " (SELECT 1 FROM window WHERE process = miss.process AND leaf AND kept = 2"
            "  AND start_ns <= keep_end_ns AND end_ns >= keep_start_ns))",
            INTEGER(id - MAX_MISSES_LISTED));
}

void watches_visit_misses(struct database *database,
                          void (*visit)(const struct stored_miss *miss, void *data), void *data) {
    QUERY(rows, database,
          "SELECT m.id, watch, over_ns, m.process, track, site, start_ns, duration_ns,"
          " start_unix_ns, keep_end_ns IS NOT NULL, NOT EXISTS (SELECT 1 FROM window w"
          "  INDEXED BY window_trimmed WHERE leaf AND kept < 2 AND w.process = m.process"
          "  AND w.end_ns >= m.start_ns AND w.start_ns <= m.start_ns + duration_ns)"
          " FROM miss m JOIN watch ON watch.id = watch ORDER BY m.id DESC");
    while (rows_next(&rows)) {
        struct miss miss = {rows_integer(&rows, 3),           (uint32_t)rows_integer(&rows, 4),
                            (uint32_t)rows_integer(&rows, 5), rows_integer(&rows, 6),
                            rows_integer(&rows, 7),           rows_integer(&rows, 8)};
        visit(&(struct stored_miss){rows_integer(&rows, 0), rows_integer(&rows, 1),
                                    rows_integer(&rows, 2), miss, rows_integer(&rows, 9),
                                    rows_integer(&rows, 10)},
              data);
    }
}

int64_t watches_count_listed(struct database *database, int64_t watch) {
    return EXECUTE(database, "SELECT count(*) FROM miss WHERE watch = ?", INTEGER(watch));
}

bool watches_find_miss(struct database *database, int64_t id, GStringChunk *texts,
                       struct miss_place *out) {
    QUERY(row, database,
          "SELECT r.id, m.process, m.track, m.start_ns - r.start_ns, w.of_frames, s.name"
          " FROM miss m JOIN watch w ON w.id = m.watch"
          " JOIN process p ON p.id = m.process JOIN run r ON r.id = p.run"
          " JOIN site s ON s.process = m.process AND s.id = m.site WHERE m.id = ?",
          INTEGER(id));
    if (!rows_next(&row))
        return false;
    *out = (struct miss_place){
        rows_integer(&row, 0), rows_integer(&row, 1),
        rows_integer(&row, 2), rows_integer(&row, 3),
        rows_integer(&row, 4), g_string_chunk_insert(texts, rows_text(&row, 5))};
    return true;
}

static void miss_report_clear(void *data) {
    struct miss_report *report = data;
    g_free(report->name);
    g_free(report->process);
    g_free(report->thread);
}

GArray *watches_report_kept(struct database *database, int64_t watch, int64_t after, int limit,
                            int64_t *n_older) {
    GArray *reports = g_array_new(FALSE, FALSE, sizeof(struct miss_report));
    g_array_set_clear_func(reports, miss_report_clear);
    QUERY(rows, database,
          "SELECT m.id, w.id, w.missed, p.run, p.pid, t.tid, m.start_unix_ns, m.duration_ns,"
          " w.over_ns, s.name, p.name, t.name FROM miss m NOT INDEXED"
          " CROSS JOIN watch w ON w.id = m.watch CROSS JOIN process p ON p.id = m.process"
          " LEFT JOIN site s ON s.process = m.process AND s.id = m.site"
          " LEFT JOIN track t ON t.process = m.process AND t.id = m.track"
          " WHERE m.id > ? AND ? IN (0, m.watch) AND keep_end_ns IS NOT NULL AND p.run > 0"
          " ORDER BY m.id DESC",
          INTEGER(after), INTEGER(watch));
    while (reports->len < (guint)limit && rows_next(&rows)) {
        struct miss_report report = {
            rows_integer(&rows, 0),         rows_integer(&rows, 1),
            rows_integer(&rows, 2),         rows_integer(&rows, 3),
            rows_integer(&rows, 4),         rows_integer(&rows, 5),
            rows_integer(&rows, 6),         rows_integer(&rows, 7),
            rows_integer(&rows, 8),         g_strdup(rows_text(&rows, 9)),
            g_strdup(rows_text(&rows, 10)), g_strdup(rows_text(&rows, 11))};
        g_array_prepend_val(reports, report);
    }
    for (*n_older = 0; reports->len == (guint)limit && rows_next(&rows);)
        ++*n_older;
    return reports;
}

int64_t watches_last_judged_chunk(struct database *database) {
    return EXECUTE(database, "SELECT watched_chunk FROM store");
}

void watches_skip_stored(struct database *database) {
    EXECUTE(database, "UPDATE store SET watched_chunk = (SELECT ifnull(max(id), 0) FROM chunk)");
}
