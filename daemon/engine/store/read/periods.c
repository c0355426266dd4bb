#include "store/read/periods.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/chunks.h"
#include "store/read/run_dates.h"
#include "store/where/grouped_totals.h"
#include "trace/replay.h"

/* A window or a chunk, to be read when its first period comes. */
struct piece {
    enum { PIECE_CHUNK, PIECE_WINDOW, PIECE_DIVIDED, PIECE_GAP } kind;
    int level;
    int64_t id, start, end;
    struct chunk_ids chunks;
    int64_t kept;
    bool is_leaf;
    struct summary *summary; /* of a divided window, once it is loaded */
};

/* One process's part of the periods, from one suspend to the next. Its times are the process's own.
 */
struct source {
    struct scan_range range;
    int64_t start, end; /* of the part of the range in which it ran */
    int64_t offset;     /* what turns those into ns since 1970 */
    struct periods periods;
    const struct period_visitor *visitor;
    int64_t first, last;   /* periods */
    GHashTable *pieces;    /* a GArray of them for each period */
    GHashTable *summaries; /* by period; a chunk may add to later ones */
};

static int64_t period_at(const struct source *source, int64_t time) {
    int64_t within = CLAMP(time, source->start, source->end);
    return (within + source->offset - source->periods.origin) / source->periods.length;
}

/* The period's last moment. Events outside the process's own time go to its nearest period. */
static int64_t period_end(const struct source *source, int64_t period) {
    if (period < source->first)
        return source->range.since - 1;
    if (period >= source->last)
        return source->range.until;
    return source->periods.origin + (period + 1) * source->periods.length - source->offset - 1;
}

static int compare_sources(gconstpointer left, gconstpointer right) {
    const struct source *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* Adds none if the process did not run in the picked time. */
static void add_sources(GArray *sources, struct process *process) {
    struct scan_range rest = totals_usual_range(process);
    int64_t start = MAX(rest.since, process->start), end = MIN(rest.until, process->end);
    while (start <= end) {
        int64_t awake_until = run_next_suspend(process->run, start) - 1;
        struct source source = {rest, start, MIN(end, awake_until),
                                run_date_of(process->run, start) - start};
        if (awake_until < end)
            source.range.until = awake_until;
        g_array_append_val(sources, source);
        rest.since = start = awake_until + 1;
    }
}

static void source_clear(void *data) {
    struct source *source = data;
    if (source->pieces) {
        MAP_FOR_EACH(GArray, pieces, source->pieces)
            ARRAY_FOR_EACH(struct piece, piece, pieces)
                summary_free(piece->summary);
    }
    g_clear_pointer(&source->pieces, g_hash_table_unref);
    g_clear_pointer(&source->summaries, g_hash_table_unref);
}

/* In the order of their first periods. */
static GArray *list_sources(const struct catalog *catalog, struct periods periods) {
    GArray *sources = g_array_new(FALSE, FALSE, sizeof(struct source));
    g_array_set_clear_func(sources, source_clear);
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        add_sources(sources, process);
    ARRAY_FOR_EACH(struct source, source, sources) {
        source->periods = periods;
        source->first = period_at(source, source->start);
        source->last = period_at(source, source->end);
    }
    g_array_sort(sources, compare_sources);
    return sources;
}

struct time_range periods_span(const struct catalog *catalog) {
    struct time_range span = {0};
    g_autoptr(GArray) sources = list_sources(catalog, (struct periods){.length = 1});
    ARRAY_FOR_EACH(const struct source, source, sources)
        time_range_widen(&span, source->start + source->offset, source->end + source->offset);
    return span;
}

int64_t periods_count(const struct catalog *catalog, struct periods periods) {
    g_autoptr(GArray) sources = list_sources(catalog, periods);
    int64_t count = 0, next = 0;
    ARRAY_FOR_EACH(const struct source, source, sources) {
        count += MAX(source->last + 1 - MAX(source->first, next), 0);
        next = MAX(next, source->last + 1);
    }
    return count;
}

static struct scan_status *status_of(const struct source *source) {
    return &source->range.process->catalog->status;
}

static void schedule(struct source *source, int64_t period, const struct piece *piece) {
    GArray *pieces = map_get(source->pieces, (uint64_t)period);
    if (!pieces)
        map_set(source->pieces, (uint64_t)period,
                pieces = g_array_new(FALSE, FALSE, sizeof(struct piece)));
    g_array_append_vals(pieces, piece, 1);
}

static void schedule_chunks(struct source *source, struct chunk_ids ids) {
    QUERY(chunks, status_of(source)->database,
          "SELECT id, start_ns FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ? AND end_ns >= ? AND start_ns <= ?",
          INTEGER(source->range.process->id), INTEGER(ids.after), INTEGER(ids.last),
          INTEGER(source->range.since), INTEGER(source->range.until));
    while (rows_next(&chunks))
        schedule(source, period_at(source, rows_integer(&chunks, 1)),
                 &(struct piece){PIECE_CHUNK, .id = rows_integer(&chunks, 0)});
}

/* Returns false if the windows below it must serve instead. */
static bool schedule_window(struct source *source, struct piece window, bool is_thinned) {
    if (window.end < source->range.since || window.start > source->range.until)
        return true;
    int64_t period = period_at(source, window.start);
    bool fits = window.start >= source->range.since && window.end <= period_end(source, period);
    if (!window.is_leaf && (!fits || window.kept == KEPT_NOTHING))
        return false;
    window.kind = window.kept == KEPT_NOTHING ? PIECE_GAP : fits ? PIECE_WINDOW : PIECE_DIVIDED;
    /* The chunks of a thinned window lack its short zones. */
    if (window.kind == PIECE_DIVIDED && window.kept == KEPT_EVENTS && !is_thinned)
        schedule_chunks(source, window.chunks);
    else
        schedule(source, period, &window);
    return true;
}

/* Of windows that start together, the largest comes first. Once a merged one is taken, a new query
 * passes over those below it. */
static void schedule_windows(struct source *source, struct chunk_ids ids, int below_level) {
    for (bool skips = true; skips;) {
        QUERY(rows, status_of(source)->database,
              "SELECT level, id, start_ns, end_ns, after_chunk, last_chunk, kept, leaf, thinned"
              " FROM window WHERE process = ?1 AND after_chunk >= ?2 AND after_chunk < ?3"
              " AND last_chunk <= ?3 AND level < ?4 ORDER BY after_chunk, level DESC",
              INTEGER(source->range.process->id), INTEGER(ids.after), INTEGER(ids.last),
              INTEGER(below_level));
        for (skips = false; !skips && rows_next(&rows);) {
            struct piece window = {
                PIECE_WINDOW,           (int)rows_integer(&rows, 0),
                rows_integer(&rows, 1), rows_integer(&rows, 2),
                rows_integer(&rows, 3), {rows_integer(&rows, 4), rows_integer(&rows, 5)},
                rows_integer(&rows, 6), rows_integer(&rows, 7)};
            if (window.chunks.after < ids.after || window.chunks.last <= ids.after ||
                !schedule_window(source, window, rows_integer(&rows, 8)))
                continue;
            ids.after = window.chunks.last;
            skips = !window.is_leaf;
        }
    }
}

static void source_start(struct source *source, const struct period_visitor *visitor) {
    const struct process *process = source->range.process;
    source->visitor = visitor;
    source->pieces = map_new((GDestroyNotify)g_array_unref);
    source->summaries = map_new((GDestroyNotify)summary_free);
    if (process->catalog->conditions)
        return;
    schedule_windows(source, (struct chunk_ids){0, process->summarised_chunk}, INT_MAX);
    schedule_chunks(source, (struct chunk_ids){process->summarised_chunk, process->last_chunk});
}

static struct summary *summary_of(struct source *source, int64_t period) {
    struct summary *summary = map_get(source->summaries, (uint64_t)period);
    if (!summary)
        map_set(source->summaries, (uint64_t)period, summary = summary_new());
    return summary;
}

static struct summary *summary_at(void *data, int64_t time, int64_t *until) {
    struct source *source = data;
    int64_t period = period_at(source, time);
    *until = period_end(source, period);
    return summary_of(source, period);
}

static void read_chunk(struct source *source, int64_t id) {
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader = chunks_open(status_of(source), id, false);
    for (uint32_t i = 0; reader && i < reader->n_segments; i++) {
        if (!process_picks_track(source->range.process, reader->segments[i].track))
            continue;
        struct zone_tracker zone_tracker;
        zone_tracker_init(&zone_tracker);
        if (!replay_in_parts(&reader->segments[i], &zone_tracker, summary_at, source,
                             source->range.since, source->range.until))
            scan_note_damage(status_of(source), id, false);
        zone_tracker_clear(&zone_tracker);
    }
}

static bool choose_track(void *data, uint32_t *track) {
    const struct source *source = data;
    bool is_picked = process_picks_track(source->range.process, *track);
    *track = 0;
    return is_picked;
}

static bool wants_site(void *data, uint32_t site) {
    const struct source *source = data;
    const struct period_visitor *visitor = source->visitor;
    return !visitor->wants_site || visitor->wants_site(visitor->data, source->range.process, site);
}

static void add_calls(const struct source *source, const struct site_stats *stats) {
    source->visitor->add(source->visitor->data, source->range.process, stats);
}

/* If the window is damaged, this schedules what it was made from instead, and returns false. */
static bool read_window(struct source *source, const struct piece *window, struct summary *into) {
    QUERY(row, status_of(source)->database, "SELECT tallies FROM window WHERE id = ?",
          INTEGER(window->id));
    struct track_chooser chooser = {choose_track, source, wants_site};
    bool torn;
    if (rows_next_unless_torn(&row, &torn) &&
        summary_load_site_stats(into, rows_blob(&row, 0), &chooser))
        return true;
    if (!window->is_leaf)
        schedule_windows(source, window->chunks, window->level);
    else if (window->kept == KEPT_EVENTS && window->kind == PIECE_WINDOW)
        schedule_chunks(source, window->chunks);
    else
        scan_note_damage(status_of(source), window->id, true);
    return false;
}

/* How much of @sum the window has by @time, if its calls came evenly. Differences of these add up
 * to @sum exactly. */
static int64_t sum_by(const struct piece *window, int64_t sum, int64_t time) {
    int64_t length = MAX(window->end - window->start + 1, 1);
    return (int64_t)(((__int128)sum * CLAMP(time - window->start + 1, 0, length) + length / 2) /
                     length);
}

static void add_share(struct source *source, int64_t period, const struct piece *window) {
    int64_t before = period_end(source, period - 1), end = period_end(source, period);
    MAP_FOR_EACH(const struct site_stats, stats, window->summary->site_stats) {
        struct site_stats share = *stats;
        for (int sum = 0; sum < STAT_SUMS; sum++)
            share.sums[sum] =
                sum_by(window, stats->sums[sum], end) - sum_by(window, stats->sums[sum], before);
        if (share.sums[STAT_COUNT] == 0)
            share.finished = share.unfinished = (struct histogram){0};
        add_calls(source, &share);
    }
}

static void read_piece(struct source *source, int64_t number, struct piece piece,
                       struct period *period) {
    if (piece.kind == PIECE_CHUNK)
        return read_chunk(source, piece.id);
    if (piece.kind == PIECE_WINDOW)
        return (void)read_window(source, &piece, summary_of(source, number));
    if (piece.kind == PIECE_DIVIDED) {
        if (!piece.summary)
            read_window(source, &piece, piece.summary = summary_new());
        add_share(source, number, &piece);
        period->coarsest = MAX(period->coarsest, piece.end - piece.start + 1);
    }
    period->has_gap |= piece.kind == PIECE_GAP;
    if (number < period_at(source, piece.end))
        schedule(source, number + 1, &piece);
    else
        summary_free(piece.summary);
}

/* Summaries know nothing of attributes, so under --where no piece is scheduled. */
static void read_matches(struct source *source, int64_t number, struct period *period) {
    struct scan_range range = {source->range.process, period_end(source, number - 1) + 1,
                               period_end(source, number)};
    struct scan_status status = scan_status_branch(status_of(source));
    CLEANUP(summary_free)
    struct summary *summary = totals_of_matches(&status, &range, TOTALS_OF_ENDS).summary;
    period->has_gap |= status.trimmed.set;
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
        add_calls(source, stats);
}

static void read_period(struct source *source, int64_t number, struct period *period) {
    if (source->range.process->catalog->conditions)
        return read_matches(source, number, period);
    /* A damaged window adds more pieces on the way. */
    GArray *pieces = map_get(source->pieces, (uint64_t)number);
    for (guint i = 0; pieces && i < pieces->len; i++) {
        struct piece piece = g_array_index(pieces, struct piece, i);
        if (piece.kind != PIECE_CHUNK || !scan_is_interrupted(status_of(source)))
            read_piece(source, number, piece, period);
    }
    map_remove(source->pieces, (uint64_t)number);
    struct summary *summary = map_get(source->summaries, (uint64_t)number);
    if (!summary)
        return;
    summary_seal(summary);
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
        add_calls(source, stats);
    map_remove(source->summaries, (uint64_t)number);
}

/* Drops the sources of @running that end in this period. Returns whether it has a gap. */
static bool visit_period(GPtrArray *running, struct periods periods, int64_t number,
                         const struct period_visitor *visitor) {
    struct period period = {0};
    struct time_range span = {0};
    for (guint i = running->len; i-- > 0;) {
        struct source *source = running->pdata[i];
        read_period(source, number, &period);
        time_range_widen(&span, source->start + source->offset, source->end + source->offset + 1);
        if (source->last == number)
            source_clear(g_ptr_array_remove_index_fast(running, i));
    }
    int64_t start = periods.origin + number * periods.length;
    period.start = MAX(start, span.start);
    period.end = MIN(start + periods.length, span.end);
    period.is_whole = period.end - period.start == periods.length;
    visitor->end_period(visitor->data, &period);
    return period.has_gap;
}

bool periods_read(struct catalog *catalog, struct periods periods,
                  const struct period_visitor *visitor) {
    enum { PERIODS_BETWEEN_CHECKS = 64 };
    g_autoptr(GArray) sources = list_sources(catalog, periods);
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    struct source *all = (struct source *)sources->data;
    bool has_gap = false;
    database_begin_reading(catalog->database);
    for (int64_t number = 0, next = 0; running->len || next < sources->len; number++) {
        if (running->len == 0)
            number = all[next].first;
        if (number % PERIODS_BETWEEN_CHECKS == 0 && scan_is_interrupted(&catalog->status))
            break;
        for (; next < sources->len && all[next].first == number; next++) {
            source_start(&all[next], visitor);
            g_ptr_array_add(running, &all[next]);
        }
        has_gap |= visit_period(running, periods, number, visitor);
    }
    database_end_reading(catalog->database);
    return has_gap;
}
