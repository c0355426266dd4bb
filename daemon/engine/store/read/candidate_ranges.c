#include "store/read/candidate_ranges.h"

#include "base/map.h"

struct range_search {
    GArray *candidates;
    range_scorer *scorer;
    void *data;
};

static bool choose_track(void *process, uint32_t *track) {
    bool picked = process_picks_track(process, *track);
    *track = 0;
    return picked;
}

static int64_t score_window(const struct range_search *search, struct process *process,
                            int64_t id) {
    CLEANUP(summary_free) struct summary *summary = summary_new();
    QUERY(window, process->catalog->database, "SELECT tallies FROM window WHERE id = ?",
          INTEGER(id));
    bool torn;
    if (!rows_next_unless_torn(&window, &torn) ||
        !summary_load_site_stats(summary, rows_blob(&window, 0),
                                 &(struct track_chooser){choose_track, process}))
        return INT64_MAX;
    int64_t best = -1;
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
        int64_t score = search->scorer(process, stats, search->data);
        best = MAX(best, score);
    }
    return best;
}

/* The window id 0 stands for the chunks that no window covers yet. */
static void add_process(const struct range_search *search, struct process *process) {
    QUERY(windows, process->catalog->database,
          "SELECT id, max(start_ns, ?4), min(end_ns, ?5) FROM ("
          "SELECT id, start_ns, end_ns FROM window"
          " WHERE process = ?1 AND last_chunk <= ?2 AND leaf AND kept = 2"
          " UNION ALL SELECT 0, min(start_ns), max(end_ns) FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ?1 AND id > ?2 AND id <= ?3) WHERE end_ns >= ?4 AND start_ns <= ?5",
          INTEGER(process->id), INTEGER(process->summarised_chunk), INTEGER(process->last_chunk),
          INTEGER(process->since), INTEGER(process->until));
    while (rows_next(&windows)) {
        struct candidate_range candidate = {
            process, rows_integer(&windows, 1), rows_integer(&windows, 2),
            score_window(search, process, rows_integer(&windows, 0))};
        if (candidate.score >= 0)
            g_array_append_val(search->candidates, candidate);
    }
}

static int compare_scores(gconstpointer left, gconstpointer right) {
    const struct candidate_range *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

GArray *candidate_ranges_ranked(struct catalog *catalog, range_scorer *scorer, void *data) {
    struct range_search search = {g_array_new(FALSE, FALSE, sizeof(struct candidate_range)), scorer,
                                  data};
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        add_process(&search, process);
    g_array_sort(search.candidates, compare_scores);
    return search.candidates;
}

GArray *candidate_ranges_gone(struct process *process, int64_t since) {
    GArray *times = g_array_new(FALSE, FALSE, sizeof(int64_t));
    QUERY(gaps, process->catalog->database,
          "WITH leaves AS (SELECT start_ns, end_ns, kept, lag(kept, 1, 2) OVER in_order AS before,"
          "  lead(kept, 1, 2) OVER in_order AS next FROM window WHERE process = ?1 AND leaf"
          "  WINDOW in_order AS (ORDER BY after_chunk))"
          " SELECT (start_ns + end_ns) / 2 AS time FROM leaves"
          " WHERE kept < 2 AND before = 2 AND time >= ?2 UNION ALL"
          " SELECT end_ns FROM leaves WHERE kept < 2 AND next = 2 AND end_ns >= ?2",
          INTEGER(process->id), INTEGER(since));
    while (rows_next(&gaps)) {
        int64_t time = rows_integer(&gaps, 0);
        g_array_append_val(times, time);
    }
    return times;
}
