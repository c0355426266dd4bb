/* A row for each window and site, with the threads added up.
 *
 * A window is identified by the chunk after which it starts. The open window is shipped too, with
 * its open zones counted as `query` counts them. Later versions of it, and finally the closed
 * window, replace its rows. The last window of an incomplete process is shipped as open. */
#include "fleet/clickhouse/upload.h"

#include "base/map.h"
#include "fleet/clickhouse/tables.h"
#include "store/read/shipping.h"
#include "store/read/untraced.h"

#include <inttypes.h>

/* Above every open window's version. A closed window adds its level. */
#define VERSION_CLOSED (INT64_C(1) << 62)

static int64_t closed_version(const struct shipped_window *window) {
    return VERSION_CLOSED + 1 + window->level;
}

static void add_histogram(struct bytes *row, const struct histogram *histogram) {
    row_add_integer(row, histogram->min, 8);
    row_add_integer(row, histogram->max, 8);
    uint32_t used = 0;
    for (uint32_t i = 0; i < histogram->length; i++)
        used += histogram->counts[i] != 0;
    bytes_add_unsigned(row, used);
    for (uint32_t i = 0; i < histogram->length; i++)
        if (histogram->counts[i])
            row_add_integer(row, histogram_bucket_middle(histogram->first + i), 8);
    bytes_add_unsigned(row, used);
    for (uint32_t i = 0; i < histogram->length; i++)
        if (histogram->counts[i])
            row_add_integer(row, (int64_t)histogram->counts[i], 8);
}

/* A site that PROFD_OFF kept off from the start has no figures to be partial. */
static bool spoils(const struct gap *gap, const struct shipped_window *window) {
    return gap && gap->start <= window->end && gap->end > window->start &&
           (gap->start > 0 || gap->end < INT64_MAX);
}

static int64_t zone_cost_in(const struct shipped_window *window, const struct process *process,
                            uint32_t site) {
    const struct gap *gap = map_get(process->gaps, site);
    return !spoils(gap, window)               ? process->zone_cost
           : gap->cause == UNTRACED_BY_BUDGET ? WINDOW_DROPPED
                                              : WINDOW_SWITCHED_OFF;
}

static void add_rows(struct upload *upload, struct process *process,
                     const struct shipped_window *window, int64_t version) {
    if (window->is_damaged)
        upload_note_gap_in_process(upload, process, SHIPPING_DAMAGED, window->start, window->end);
    /* Other hosts may still record the site, so its gap needs a row even where it has no calls. */
    MAP_FOR_EACH(const struct gap, gap, process->gaps)
        if (spoils(gap, window))
            summary_stats(window->summary, 0, gap->site);
    const struct process_checkpoint *checkpoint = upload_checkpoint(upload, process);
    struct bytes *row = &upload->next.windows;
    MAP_FOR_EACH(const struct site_stats, stats, window->summary->site_stats) {
        const struct site *site = process_site(process, stats->site);
        row_add_integer(row, checkpoint->store, 8);
        row_add_integer(row, process->id, 4);
        row_add_integer(row, window->after, 8);
        row_add_integer(row, stats->site, 4);
        row_add_integer(row, version, 8);
        row_add_integer(row, seconds_of(checkpoint, window->start), 4);
        upload_add_end_time(upload, row, seconds_of(checkpoint, window->end));
        row_add_string(row, upload->to->host);
        row_add_integer(row, process->pid, 4);
        row_add_string(row, process->name);
        row_add_string(row, process->labels);
        row_add_string(row, site->name);
        row_add_string(row, site->file);
        row_add_integer(row, site->line, 4);
        row_add_string(row, site->category);
        row_add_integer(row, zone_cost_in(window, process, stats->site), 8);
#define ADD_SUM(sum, name) row_add_integer(row, stats->sums[sum], 8);
        STAT_COLUMNS(ADD_SUM)
        add_histogram(row, &stats->finished);
        add_histogram(row, &stats->unfinished);
        upload->next.count.summaries++;
    }
}

/* Erases the windows that start from chunk @first up to @end, and are older than @version, by
 * replacing their rows with empty ones. An empty row keeps the old row's time, so that no time
 * filter sees the old row alone. */
static int erase_windows(struct upload *upload, const struct process *process, int64_t first,
                         int64_t end, int64_t version, struct error *err) {
    TRY(upload_send(upload, err));
    g_autofree char *rows = g_strdup_printf(
        "profd_windows (store, process, after_chunk, site, version, end_time, host, program, name)"
        " SELECT store, process, after_chunk, site, toUInt64(%" PRId64 "), end_time, host, program,"
        " name FROM profd_windows WHERE store = %" PRIu64 " AND process = %" PRId64
        " AND after_chunk >= %" PRId64 " AND after_chunk < %" PRId64 " AND version < %" PRId64,
        version, (uint64_t)upload_checkpoint(upload, process)->store, process->id, first, end,
        version);
    return clickhouse_insert_selected(upload->to->server, rows, err);
}

/* Returns whether the server has a window that starts at @chunk or later. Rows may have arrived
 * without their checkpoint, so this asks profd_windows. *@known caches the answer, and is -1 at
 * first. */
static int has_window_from(struct upload *upload, const struct process *process, int64_t chunk,
                           int64_t *known, struct error *err) {
    if (*known < 0) {
        TRY(upload_wait(upload, err));
        g_autofree char *sql =
            g_strdup_printf("SELECT max(after_chunk + 1) FROM profd_windows"
                            " WHERE store = %" PRIu64 " AND process = %" PRId64,
                            (uint64_t)upload_checkpoint(upload, process)->store, process->id);
        struct reader rows;
        TRY(clickhouse_select(upload->to->server, sql, NULL, &rows, err));
        *known = row_integer(&rows, 8);
        TRY(clickhouse_check_rows(upload->to->server, &rows, err));
    }
    return chunk < *known;
}

static int skip_taken(struct upload *upload, struct process *process,
                      const struct shipped_window *window, int64_t *known, struct error *err) {
    int64_t first = upload_checkpoint(upload, process)->windows_chunk;
    int has_rows;
    TRY(has_rows = has_window_from(upload, process, first, known, err));
    /* Erase the rows of an open window that will never close, or its open zones would be counted
     * again in a later window. */
    if (has_rows)
        TRY(erase_windows(upload, process, first, window->last, VERSION_CLOSED, err));
    upload_note_gap_in_process(upload, process, SHIPPING_FORGOTTEN, window->start, window->end);
    return 0;
}

/* Retention merges old windows, and some of those that it merged may have been shipped. */
static int erase_parts(struct upload *upload, struct process *process,
                       const struct shipped_window *window, int64_t *known, struct error *err) {
    int has_parts = upload_checkpoint(upload, process)->windows_chunk > window->after;
    if (!has_parts)
        TRY(has_parts = has_window_from(upload, process, window->after + 1, known, err));
    return has_parts ? erase_windows(upload, process, window->after + 1, window->last,
                                     closed_version(window), err)
                     : 0;
}

/* The store may be a copy, made while the process ran. The original then closes the last window
 * later, and with more in it, which must replace what the copy has shipped. */
static bool may_be_open_elsewhere(const struct process *process,
                                  const struct shipped_window *window) {
    return strcmp(process->state, PROCESS_INCOMPLETE) == 0 && window->last == process->last_chunk &&
           window->kept != KEPT_NOTHING && window->level == 0;
}

/* A version number that grows whenever the open window changes. */
static int64_t open_version(const struct process *process) {
    return process->end + shipping_newest_chunk(process) + process->summarised_chunk + 1;
}

/* Adds to the window's summary the chunks after the last closed window, and the open zones. */
static int ship_open(struct upload *upload, struct process *process, struct shipped_window *window,
                     struct error *err) {
    shipping_add_open_window(process, true, window);
    add_rows(upload, process, window, open_version(process));
    upload_checkpoint(upload, process)->open_window = open_version(process);
    return database_check(process->catalog->database, err);
}

static int ship_closed(struct upload *upload, struct process *process, struct error *err) {
    struct process_checkpoint *checkpoint = upload_checkpoint(upload, process);
    for (int64_t known = -1; checkpoint->windows_chunk < process->summarised_chunk;) {
        CLEANUP(summary_free) struct summary *summary = summary_new();
        struct shipped_window window = {.summary = summary};
        shipping_read_closed_window(process, checkpoint->windows_chunk, &window);
        TRY(database_check(process->catalog->database, err));
        if (may_be_open_elsewhere(process, &window))
            return ship_open(upload, process, &window, err);
        if (window.kept == KEPT_NOTHING)
            TRY(skip_taken(upload, process, &window, &known, err));
        else if (window.level > 0)
            TRY(erase_parts(upload, process, &window, &known, err));
        add_rows(upload, process, &window, closed_version(&window));
        checkpoint->windows_chunk = window.last;
        TRY(upload_move_checkpoint(upload, checkpoint, err));
    }
    return 0;
}

bool ship_windows_is_ahead(const struct process_checkpoint *checkpoint,
                           const struct process *process) {
    return checkpoint->open_window > open_version(process) ||
           checkpoint->windows_chunk > process->summarised_chunk;
}

bool ship_windows_is_due(const struct process_checkpoint *checkpoint,
                         const struct process *process) {
    return checkpoint->open_window < open_version(process);
}

int ship_windows(struct upload *upload, struct process *process, struct error *err) {
    struct process_checkpoint *checkpoint = upload_checkpoint(upload, process);
    if (ship_windows_is_due(checkpoint, process))
        TRY(ship_closed(upload, process, err));
    /* A window that retention merged meanwhile may reach past the catalog. */
    if (checkpoint->windows_chunk > process->summarised_chunk ||
        !ship_windows_is_due(checkpoint, process))
        return 0;
    CLEANUP(summary_free) struct summary *summary = summary_new();
    struct shipped_window window = {
        .after = process->summarised_chunk, .start = process->end, .summary = summary};
    return ship_open(upload, process, &window, err);
}
