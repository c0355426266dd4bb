#include "store/write/sampled_writer.h"

#include "store/db/schema.h"
#include "store/outlines/slice_outlines.h"
#include "trace/event.h"

int64_t sampled_writer_newest_process(struct database *database) {
    return EXECUTE(database, "SELECT max(id) FROM process");
}

GArray *sampled_writer_list_recording(struct database *database, int64_t after) {
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(struct recording_process));
    QUERY(rows, database,
          "SELECT p.id, p.start_ns, p.pid, inner_pid, token FROM process p JOIN run r"
          " ON r.id = p.run WHERE p.id > ? AND +arena IS NOT NULL ORDER BY p.id",
          INTEGER(after));
    while (rows_next(&rows)) {
        struct recording_process process = {rows_integer(&rows, 0), rows_integer(&rows, 1),
                                            rows_integer(&rows, 2), rows_integer(&rows, 3),
                                            (uint64_t)rows_integer(&rows, 4)};
        g_array_append_val(processes, process);
    }
    return processes;
}

int64_t sampled_writer_last_track(struct database *database, int64_t process) {
    return EXECUTE(database, "SELECT max(id) FROM track WHERE process = ?", INTEGER(process));
}

bool sampled_writer_find(struct database *database, int64_t process, int64_t *run,
                         bool *is_running) {
    QUERY(row, database, "SELECT run, state = '" PROCESS_RUNNING "' FROM process WHERE id = ?",
          INTEGER(process));
    if (!rows_next(&row))
        return false;
    *run = rows_integer(&row, 0);
    *is_running = rows_integer(&row, 1);
    return true;
}

static void move_process(struct database *database, int64_t from, int64_t to) {
    /* No reader looks past a process's end. */
    EXECUTE(
        database,
        "UPDATE process SET unsummarised_bytes = unsummarised_bytes + moved_bytes,"
        " end_ns = max(end_ns, moved_end) FROM (SELECT ifnull(sum(length(data)), 0) moved_bytes,"
        " ifnull(max(end_ns), 0) moved_end FROM chunk WHERE process = ?1) WHERE id = ?2",
        INTEGER(from), INTEGER(to));
    slice_outlines_delete_from(database, to, EVENT_BIT(EVENT_SAMPLE), 0);
    static const char *const steps[] = {
        "UPDATE chunk SET process = ?2 WHERE process = ?1",
        "UPDATE extract SET process = ?2 WHERE process = ?1",
        "UPDATE OR REPLACE track SET process = ?2 WHERE process = ?1",
        "UPDATE loss SET process = ?2 WHERE process = ?1",
        "UPDATE sample_frame SET process = ?2 WHERE process = ?1",
        "DELETE FROM outline WHERE process = ?1 AND ?2",
        "DELETE FROM window WHERE process = ?1 AND ?2",
        "DELETE FROM tracker_snapshot WHERE process = ?1 AND ?2",
        "DELETE FROM slice_outline WHERE process = ?1 AND ?2",
        "DELETE FROM progress WHERE process = ?1 AND ?2",
        "DELETE FROM process WHERE id = ?1 AND ?2",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        EXECUTE(database, steps[i], INTEGER(from), INTEGER(to));
}

bool sampled_writer_merge(struct database *database, int64_t from, int64_t to, int64_t start) {
    if (EXECUTE(database, "SELECT 1 FROM track WHERE process = ? AND kind = 'sampled'",
                INTEGER(to)))
        return false;
    if (from)
        move_process(database, from, to);
    EXECUTE(database,
            "UPDATE process SET start_ns = min(start_ns,"
            " max(?2, (SELECT start_ns FROM run WHERE id = run))) WHERE id = ?1",
            INTEGER(to), INTEGER(start));
    return true;
}

void sampled_writer_extend_tracks(struct database *database, int64_t process, uint32_t first_track,
                                  int64_t old_end, int64_t end) {
    EXECUTE(database,
            "UPDATE track SET end_ns = ?3 WHERE process = ?1 AND id >= ?2 AND kind = 'sampled'"
            " AND (end_ns IS NULL OR end_ns = ?4)",
            INTEGER(process), INTEGER(first_track), INTEGER(end), INTEGER(old_end));
}
