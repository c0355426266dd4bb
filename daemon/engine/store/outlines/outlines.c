#include "store/outlines/outlines.h"

#include "base/map.h"
#include "store/read/chunks.h"
#include "trace/zone_outline.h"

/* A leaf's outline may take 1/9 of the window's other bytes, and a merged one 1/6 of the outlines
 * below it. All levels together then add 2/15 to a store at most. */
enum { LEAF_SHARE = 9, MERGED_SHARE = 6, SHRUNK_SHARE = 8, LEAST_BUDGET = 400 };
/* With 2^12 buckets to a window, any finer view is narrower than a window, and quick to decode. */
enum { MAX_BUCKETS_SHIFT = 12 };

#define SELECT_WINDOWS                                                                             \
    "SELECT w.id, w.process, after_chunk, last_chunk, start_ns, end_ns, w.level, kept, leaf,"      \
    " thinned, bytes, length(tallies) + length(tree), ifnull(o.level, -1), reach_ns,"              \
    " length(data) FROM window w LEFT JOIN outline o ON o.process = w.process AND o.id = w.id"

static struct spare_key spare_key_of(const struct outline_source *source,
                                     const struct outlined_window *window) {
    return (struct spare_key){source->database->followed_store, window->last_chunk, window->level};
}

static int64_t read_time(const struct rows *row, int column) {
    int64_t time = rows_integer(row, column);
    return CLAMP(time, 0, TRACE_MAX_TIME);
}

static struct outlined_window read_window(const struct outline_source *source, struct rows *rows) {
    if (!rows_next(rows))
        return (struct outlined_window){0};
    int64_t outline_level = rows_integer(rows, 12);
    struct outlined_window window = {
        .id = rows_integer(rows, 0),
        .process = rows_integer(rows, 1),
        .after_chunk = rows_integer(rows, 2),
        .last_chunk = rows_integer(rows, 3),
        .start = read_time(rows, 4),
        .end = read_time(rows, 5),
        .level = (int)rows_integer(rows, 6),
        .kept = (enum kept)rows_integer(rows, 7),
        .is_leaf = rows_integer(rows, 8),
        .is_thinned = rows_integer(rows, 9),
        .event_bytes = rows_integer(rows, 10),
        .summary_bytes = rows_integer(rows, 11),
        .outline = {(int)CLAMP(outline_level, -1, OUTLINE_MAX_LEVEL), read_time(rows, 13),
                    rows_integer(rows, 14)},
    };
    if (window.outline.level < 0 && source->spares)
        spare_outlines_find(source->spares, spare_key_of(source, &window), &window.outline, NULL);
    return window;
}

struct outlined_window outlines_find_window(const struct outline_source *source, int64_t id) {
    QUERY(row, source->database, SELECT_WINDOWS " WHERE w.id = ?", INTEGER(id));
    return read_window(source, &row);
}

GArray *outlines_list_windows(const struct outline_source *source,
                              const struct outlined_window *above) {
    GArray *windows = g_array_new(FALSE, FALSE, sizeof(struct outlined_window));
    database_begin_reading(source->database);
    for (int64_t after = above->after_chunk; after < above->last_chunk;) {
        QUERY(row, source->database,
              SELECT_WINDOWS " WHERE w.process = ?1 AND after_chunk = ?2 AND last_chunk > ?2"
                             " AND last_chunk <= ?3 AND w.level < ?4 ORDER BY w.level DESC LIMIT 1",
              INTEGER(above->process), INTEGER(after), INTEGER(above->last_chunk),
              INTEGER(above->level));
        struct outlined_window window = read_window(source, &row);
        if (!window.id)
            break;
        g_array_append_val(windows, window);
        after = window.last_chunk;
    }
    database_end_reading(source->database);
    return windows;
}

bool outlines_load(const struct outline_source *source, const struct outlined_window *window,
                   struct outline *outline) {
    QUERY(row, source->database, "SELECT data FROM outline WHERE process = ? AND id = ?",
          INTEGER(window->process), INTEGER(window->id));
    bool torn;
    if (rows_next_unless_torn(&row, &torn))
        return outline_load(outline, rows_blob(&row, 0));
    CLEANUP(bytes_clear) struct bytes data = {0};
    return source->spares &&
           spare_outlines_find(source->spares, spare_key_of(source, window),
                               &(struct outline_head){0}, &data) &&
           outline_load(outline, reader_of(data.data, data.length));
}

bool outlines_load_summary(struct database *database, const struct outlined_window *window,
                           struct summary *summary, bool tree,
                           const struct track_chooser *chooser) {
    QUERY(row, database,
          tree ? "SELECT tallies, tree FROM window WHERE id = ?"
               : "SELECT tallies FROM window WHERE id = ?",
          INTEGER(window->id));
    bool torn;
    return rows_next_unless_torn(&row, &torn) &&
           summary_load_site_stats(summary, rows_blob(&row, 0), chooser) &&
           (!tree || summary_load_tree(summary, rows_blob(&row, 1), chooser));
}

static void fit(const struct outlined_window *window, struct outline *outline, int64_t budget,
                struct stored_outline *out) {
    int whole_level = (int)g_bit_storage((gulong)MAX(window->end - window->start, 0));
    whole_level = MIN(whole_level, OUTLINE_MAX_LEVEL);
    outline_coarsen(outline, whole_level - MAX_BUCKETS_SHIFT);
    int level = outline_save(outline, (size_t)MAX(budget, LEAST_BUDGET), whole_level, &out->data);
    out->head = (struct outline_head){level, MIN(outline_start(outline), window->start),
                                      (int64_t)out->data.length};
}

static void fit_leaf(const struct outlined_window *window, struct outline *outline,
                     struct stored_outline *out) {
    fit(window, outline, (window->event_bytes + window->summary_bytes) / LEAF_SHARE, out);
}

/* What is intact of a damaged chunk is all that decoding would draw, so damage is no failure. */
static void make_from_chunks(struct database *database, const struct outlined_window *window,
                             struct stored_outline *out) {
    CLEANUP(outline_free) struct outline *outline = outline_new_limited();
    struct scan_status status = scan_status_new(database);
    g_autoptr(GArray) chunks = chunks_list_zone_ends(
        database, window->process, (struct chunk_ids){window->after_chunk, window->last_chunk}, 0,
        TRACE_MAX_TIME);
    ARRAY_FOR_EACH(const struct chunk_times, chunk, chunks) {
        CLEANUP(chunk_reader_free)
        struct chunk_reader *reader = chunks_open(&status, chunk->id, false);
        for (uint32_t i = 0; reader && i < reader->n_segments; i++)
            zone_outline_add_segment(outline, &reader->segments[i],
                                     &(struct zone_choice){0, TRACE_MAX_TIME});
    }
    scan_status_clear(&status);
    fit_leaf(window, outline, out);
}

static bool make_from_parts(const struct outline_source *source,
                            const struct outlined_window *window, struct stored_outline *out) {
    g_autoptr(GArray) parts = outlines_list_windows(source, window);
    int level = 0;
    int64_t bytes = 0;
    ARRAY_FOR_EACH(const struct outlined_window, part, parts) {
        level = MAX(level, part->outline.level);
        bytes += part->outline.bytes;
    }
    /* The budget leaves no room for the parts' own level, unless they are very small. */
    CLEANUP(outline_free) struct outline *outline = outline_new(level);
    if (bytes > LEAST_BUDGET * MERGED_SHARE)
        outline->level = MIN(level + 1, OUTLINE_MAX_LEVEL);
    ARRAY_FOR_EACH(const struct outlined_window, part, parts)
        if (!outlines_load(source, part, outline) &&
            (part->outline.level >= 0 || part->kept == KEPT_EVENTS))
            return false;
    fit(window, outline, bytes / MERGED_SHARE, out);
    return parts->len > 0;
}

bool outlines_make(const struct outline_source *source, const struct outlined_window *window,
                   struct stored_outline *out) {
    if (!window->is_leaf)
        return make_from_parts(source, window, out);
    make_from_chunks(source->database, window, out);
    return true;
}

int outlines_keep_spare(const struct outline_source *source, const struct outlined_window *window,
                        const struct stored_outline *stored, struct error *err) {
    return spare_outlines_add(source->spares, spare_key_of(source, window), stored, err);
}

GArray *outlines_list_missing(struct database *database) {
    GArray *windows = g_array_new(FALSE, FALSE, sizeof(struct unoutlined_window));
    QUERY(rows, database,
          "SELECT w.id, bytes FROM window w JOIN process p ON p.id = w.process WHERE kept = 2"
          " AND run > 0 AND NOT EXISTS (SELECT 1 FROM outline WHERE process = p.id AND id = w.id)"
          " ORDER BY w.process DESC, last_chunk, level");
    while (rows_next(&rows)) {
        struct unoutlined_window window = {rows_integer(&rows, 0), rows_integer(&rows, 1)};
        g_array_append_val(windows, window);
    }
    return windows;
}

void outlines_put(struct database *database, const struct outlined_window *window,
                  const struct stored_outline *stored) {
    EXECUTE(database,
            "INSERT INTO outline SELECT process, id, ?, ?, ifnull(?, x'') FROM window WHERE id = ?"
            " AND last_chunk = ? AND level = ? AND kept = ? ON CONFLICT DO NOTHING",
            INTEGER(stored->head.level), INTEGER(stored->head.reach), BLOB(stored->data),
            INTEGER(window->id), INTEGER(window->last_chunk), INTEGER(window->level),
            INTEGER(window->kept));
}

void outlines_add(struct database *database, int64_t id, struct outline *outline) {
    const struct outline_source source = {database};
    struct outlined_window window = outlines_find_window(&source, id);
    CLEANUP(stored_outline_clear) struct stored_outline stored = {0};
    if (outline)
        fit_leaf(&window, outline, &stored);
    if (outline || make_from_parts(&source, &window, &stored))
        outlines_put(database, &window, &stored);
}

void outlines_shrink(struct database *database, int64_t id) {
    const struct outline_source source = {database};
    struct outlined_window window = outlines_find_window(&source, id);
    CLEANUP(outline_free) struct outline *outline = outline_new(0);
    CLEANUP(stored_outline_clear) struct stored_outline stored = {0};
    bool intact = outlines_load(&source, &window, outline);
    if (intact)
        fit(&window, outline, window.outline.bytes / SHRUNK_SHARE, &stored);
    EXECUTE(database, "DELETE FROM outline WHERE process = ? AND id = ?", INTEGER(window.process),
            INTEGER(id));
    if (intact && stored.head.bytes <= MAX(window.outline.bytes / 2, LEAST_BUDGET))
        outlines_put(database, &window, &stored);
}
