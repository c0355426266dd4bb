#include "store/outlines/slice_outlines.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "trace/event.h"
#include "trace/outline.h"
#include "trace/value_outline.h"

enum { FAN_OUT = 8 };
/* A merged row takes 1/MERGED_SHARE of the bytes of its parts, unless they are small. */
enum { MERGED_SHARE = 4, SMALL_BYTES = 8 << 10 };

#define SELECT_HEADS                                                                               \
    "SELECT id, start_ns, end_ns, tier, level, cost, state IS NOT NULL FROM slice_outline"         \
    " WHERE process = ?1 AND series = ?2"
#define OF_SERIES(series) INTEGER((series)->process), INTEGER((series)->number)

void slice_outline_clear(struct slice_outline *outline) {
    bytes_clear(&outline->tracks);
    bytes_clear(&outline->boxes);
    bytes_clear(&outline->values);
    bytes_clear(&outline->state);
}

static int64_t bounded(const struct rows *rows, int column, int64_t most) {
    return CLAMP(rows_integer(rows, column), 0, most);
}

static struct slice_outline_head next_head(struct rows *rows) {
    if (!rows_next(rows))
        return (struct slice_outline_head){0};
    return (struct slice_outline_head){rows_integer(rows, 0),
                                       bounded(rows, 1, TRACE_MAX_TIME),
                                       bounded(rows, 2, TRACE_MAX_TIME),
                                       (int)bounded(rows, 3, SLICE_OUTLINE_TIERS),
                                       (int)bounded(rows, 4, OUTLINE_MAX_LEVEL),
                                       bounded(rows, 5, INT32_MAX),
                                       rows_integer(rows, 6)};
}

GArray *slice_outlines_list(struct database *database, const struct slice_series *series, int tier,
                            int64_t since, int64_t until) {
    GArray *heads = g_array_new(FALSE, FALSE, sizeof(struct slice_outline_head));
    QUERY(rows, database, SELECT_HEADS " AND tier = ?3 AND end_ns >= ?4 ORDER BY end_ns",
          OF_SERIES(series), INTEGER(tier), INTEGER(since));
    for (struct slice_outline_head head; (head = next_head(&rows)).id && head.start <= until;)
        g_array_append_val(heads, head);
    return heads;
}

struct slice_outline_head slice_outlines_before(struct database *database,
                                                const struct slice_series *series, int64_t time) {
    QUERY(rows, database,
          SELECT_HEADS " AND end_ns = (SELECT end_ns FROM slice_outline"
                       " WHERE process = ?1 AND +series = ?2 AND end_ns < ?3"
                       " ORDER BY end_ns DESC LIMIT 1) ORDER BY +tier LIMIT 1",
          OF_SERIES(series), INTEGER(time));
    return next_head(&rows);
}

struct slice_outline_head slice_outlines_last_state(struct database *database,
                                                    const struct slice_series *series) {
    QUERY(rows, database,
          SELECT_HEADS " AND tier = 0 AND state IS NOT NULL ORDER BY end_ns DESC LIMIT 1",
          OF_SERIES(series));
    return next_head(&rows);
}

bool slice_outlines_read(struct database *database, const struct slice_series *series,
                         const struct slice_outline_head *head, struct slice_outline *outline) {
    /* Not by its id, which SQLite may have given to another row since. */
    QUERY(row, database,
          "SELECT tracks, boxes, plotted, state, last_chunk FROM slice_outline"
          " WHERE process = ? AND series = ? AND tier = ? AND end_ns = ? AND start_ns = ?",
          OF_SERIES(series), INTEGER(head->tier), INTEGER(head->end), INTEGER(head->start));
    bool torn;
    if (!rows_next_unless_torn(&row, &torn))
        return false;
    *outline = (struct slice_outline){*head, rows_integer(&row, 4)};
    struct bytes *blobs[] = {&outline->tracks, &outline->boxes, &outline->values, &outline->state};
    for (int column = 0; column < (int)G_N_ELEMENTS(blobs); column++) {
        struct reader blob = rows_blob(&row, column);
        bytes_add(blobs[column], blob.at, reader_left(&blob));
    }
    return true;
}

static void insert(struct database *database, const struct slice_series *series,
                   const struct slice_outline *outline) {
    const struct slice_outline_head *head = &outline->head;
    EXECUTE(database,
            "INSERT INTO slice_outline VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
            " iif(?, ifnull(?, x''), NULL), ?, ?, ?)",
            OF_SERIES(series), INTEGER(series->types), INTEGER(head->tier), INTEGER(head->start),
            INTEGER(head->end), INTEGER(outline->last_chunk), INTEGER(head->level),
            INTEGER(head->cost), INTEGER(head->has_state), BLOB(outline->state),
            BLOB(outline->tracks), BLOB(outline->boxes), BLOB(outline->values));
}

/* Returns false if fewer than FAN_OUT rows wait below @tier, or one is damaged. */
static bool merge_into(struct database *database, const struct slice_series *series, int tier) {
    int64_t since = EXECUTE(database,
                            "SELECT max(end_ns) + 1 FROM slice_outline"
                            " WHERE process = ? AND series = ? AND tier = ?",
                            OF_SERIES(series), INTEGER(tier));
    g_autoptr(GArray) parts = slice_outlines_list(database, series, tier - 1, since, INT64_MAX);
    if (parts->len < FAN_OUT)
        return false;
    CLEANUP(outline_free) struct outline *boxes = outline_new(0);
    CLEANUP(value_outline_free) struct value_outline *values = value_outline_new();
    CLEANUP(slice_outline_clear) struct slice_outline merged = {{.start = INT64_MAX, .tier = tier}};
    size_t box_bytes = 0, value_bytes = 0;
    ARRAY_FOR_EACH(const struct slice_outline_head, head, g_array_set_size(parts, FAN_OUT)) {
        CLEANUP(slice_outline_clear) struct slice_outline part = {0};
        if (!slice_outlines_read(database, series, head, &part) ||
            !outline_load(boxes, reader_of(part.boxes.data, part.boxes.length)) ||
            !value_outline_load(values, reader_of(part.values.data, part.values.length)))
            return false;
        box_bytes += part.boxes.length;
        value_bytes += part.values.length;
        merged.head.start = MIN(merged.head.start, head->start);
        merged.head.end = head->end;
        merged.last_chunk = part.last_chunk;
        merged.tracks.length = 0;
        bytes_add(&merged.tracks, part.tracks.data, part.tracks.length);
    }
    int level = outline_save(boxes, MAX(box_bytes / MERGED_SHARE, (size_t)SMALL_BYTES),
                             OUTLINE_MAX_LEVEL, &merged.boxes);
    value_outline_save(values, MAX(value_bytes / MERGED_SHARE, (size_t)SMALL_BYTES),
                       &merged.values);
    merged.head.level = MAX(level, values->level);
    insert(database, series, &merged);
    return true;
}

void slice_outlines_add(struct database *database, const struct slice_series *series,
                        const struct slice_outline *outline) {
    EXECUTE(database, "DELETE FROM slice_outline WHERE process = ? AND +series = ? AND end_ns >= ?",
            OF_SERIES(series), INTEGER(outline->head.start));
    insert(database, series, outline);
    for (int tier = 1; tier < SLICE_OUTLINE_TIERS && merge_into(database, series, tier);)
        tier++;
}

void slice_outlines_delete_from(struct database *database, int64_t process, uint64_t types,
                                int64_t time) {
    EXECUTE(database, "DELETE FROM slice_outline WHERE process = ? AND end_ns >= ? AND types & ?",
            INTEGER(process), INTEGER(time), INTEGER(types));
}

void slice_outlines_coarsen(struct database *database, int64_t process, int64_t since,
                            int64_t until) {
    /* The last state stays, since the series goes on from there. */
    EXECUTE(
        database,
        "DELETE FROM slice_outline WHERE id IN (SELECT part.id FROM slice_outline merged"
        " CROSS JOIN slice_outline part ON part.process = ?1 AND +part.series = merged.series"
        "  AND part.end_ns BETWEEN merged.start_ns AND merged.end_ns AND part.tier < merged.tier"
        " WHERE merged.process = ?1 AND merged.end_ns BETWEEN ?2 AND ?3 AND merged.tier > 0"
        " AND merged.end_ns - merged.start_ns <= ?3 - ?2"
        " AND NOT EXISTS (SELECT 1 FROM chunk INDEXED BY chunk_by_time"
        "  WHERE start_ns BETWEEN merged.start_ns AND merged.end_ns AND process = ?1)"
        " AND EXISTS (SELECT 1 FROM slice_outline WHERE process = ?1"
        "  AND series = merged.series AND tier = 0 AND end_ns > merged.end_ns))",
        INTEGER(process), INTEGER(since), INTEGER(until));
}

void slice_outlines_forget(struct database *database, int64_t process, int64_t since,
                           int64_t until) {
    EXECUTE(database,
            "DELETE FROM slice_outline WHERE process = ?1 AND end_ns >= ?2 AND start_ns <= ?3"
            " AND (tier > 0 OR start_ns >= ?2 AND end_ns <= ?3)",
            INTEGER(process), INTEGER(since), INTEGER(until));
}

struct slice_series_times slice_series_times(struct database *database, int64_t process) {
    QUERY(row, database,
          "SELECT start_ns, end_ns, state IN ('" PROCESS_RUNNING "', '" PROCESS_INCOMPLETE "')"
          " FROM process WHERE id = ? AND run > 0",
          INTEGER(process));
    if (!rows_next(&row))
        return (struct slice_series_times){0};
    return (struct slice_series_times){rows_integer(&row, 0), rows_integer(&row, 1),
                                       rows_integer(&row, 2)};
}

struct slice_stretch slice_series_measure(struct database *database,
                                          const struct slice_series *series, int64_t since,
                                          int64_t until, int64_t bytes) {
    /* The index has all processes' chunks, so this starts no earlier than it must. */
    int64_t first = since
                        ?: EXECUTE(database,
                                   "SELECT ifnull(min(start_ns), ?) FROM chunk INDEXED BY "
                                   "chunk_by_process WHERE process = ?",
                                   INTEGER(INT64_MAX), INTEGER(series->process));
    QUERY(
        chunks, database,
        "SELECT start_ns, " CHUNK_BYTES_READ("?2") " FROM chunk c INDEXED BY chunk_by_time"
                                                   " WHERE start_ns BETWEEN ?3 AND ?4 AND process "
                                                   "= ?1 AND types & ?2 ORDER BY start_ns",
        INTEGER(series->process), INTEGER(series->types), INTEGER(first), INTEGER(until));
    struct slice_stretch stretch = {until};
    for (; rows_next(&chunks); stretch.bytes += rows_integer(&chunks, 1))
        if (stretch.bytes >= bytes && rows_integer(&chunks, 0) > first)
            return (struct slice_stretch){rows_integer(&chunks, 0) - 1, stretch.bytes, true};
    return stretch;
}

int64_t slice_series_first_time_after(struct database *database, const struct slice_series *series,
                                      int64_t last_chunk) {
    return EXECUTE(database,
                   "SELECT iif(EXISTS (SELECT 1 FROM process WHERE id = ?2 AND run > 0),"
                   " ifnull(min(start_ns), ?1), -1) FROM chunk INDEXED BY chunk_by_process"
                   " WHERE process = ?2 AND id > ?3 AND types & ?4",
                   INTEGER(INT64_MAX), INTEGER(series->process), INTEGER(last_chunk),
                   INTEGER(series->types));
}

bool slice_series_is_trimmed(struct database *database, const struct slice_series *series,
                             int64_t since, int64_t until) {
    return EXECUTE(database,
                   "SELECT 1 FROM window INDEXED BY window_trimmed WHERE leaf AND kept < 2"
                   " AND process = ? AND end_ns >= ? AND start_ns <= ? LIMIT 1",
                   INTEGER(series->process), INTEGER(since), INTEGER(until));
}

int64_t slice_series_last_late_end(struct database *database, const struct slice_series *series,
                                   int64_t time) {
    return EXECUTE(database,
                   "SELECT max(end_ns) FROM chunk INDEXED BY chunk_by_time WHERE start_ns BETWEEN"
                   " (SELECT min(start_ns) FROM chunk WHERE process = ?1 AND end_ns > ?2)"
                   " AND (SELECT end_ns FROM process WHERE id = ?1)"
                   " AND process = ?1 AND reach_ns <= ?2 AND types & ?3",
                   INTEGER(series->process), INTEGER(time), INTEGER(EVENT_BIT(EVENT_LATE_END)));
}
