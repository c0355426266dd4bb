#include "store/read/counts.h"

int64_t counts_runs(struct database *database) {
    return EXECUTE(database, "SELECT count(*) FROM run");
}

int64_t counts_threads(const struct process *process, int64_t since, bool with_sampled) {
    return EXECUTE(process->catalog->database,
                   "SELECT count(*) FROM track WHERE process = ?1 AND ifnull(end_ns >= ?2, 1)"
                   " AND (kind = 'thread' OR ?3 AND kind = 'sampled' AND tid NOT IN"
                   " (SELECT tid FROM track WHERE process = ?1 AND kind = 'thread'))",
                   INTEGER(process->id), INTEGER(since), INTEGER(with_sampled));
}

int64_t counts_first_event_time(const struct process *process) {
    return EXECUTE(process->catalog->database,
                   "SELECT ifnull(min(start_ns), ?2) FROM chunk INDEXED BY chunk_by_process"
                   " WHERE process = ?1",
                   INTEGER(process->id), INTEGER(process->end));
}

struct process_counts counts_of_process(struct database *database, int64_t process) {
    QUERY(row, database, "SELECT zones, lost, clock FROM processes WHERE process_key = ?",
          INTEGER(process));
    if (!rows_next(&row))
        return (struct process_counts){0};
    struct process_counts counts = {rows_integer(&row, 0), rows_integer(&row, 1)};
    g_strlcpy(counts.clock, rows_text(&row, 2), sizeof(counts.clock));
    return counts;
}

int64_t counts_all_lost(struct database *database) {
    return EXECUTE(database, "SELECT sum(count) FROM loss");
}

int64_t counts_lost(const struct process *process, int64_t since) {
    return EXECUTE(process->catalog->database,
                   "SELECT sum(count) FROM loss WHERE process = ? AND end_ns >= ?",
                   INTEGER(process->id), INTEGER(since));
}

bool counts_has_lost(const struct process *process, enum loss_kind kind, int64_t until) {
    return EXECUTE(process->catalog->database,
                   "SELECT 1 FROM loss WHERE process = ? AND kind = ? AND start_ns <= ? LIMIT 1",
                   INTEGER(process->id), TEXT(loss_kind_name(kind)), INTEGER(until));
}

static enum loss_kind loss_kind_named(const char *name) {
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++)
        if (strcmp(loss_kind_name(kind), name) == 0)
            return kind;
    return LOSS_OTHER;
}

static GArray *read_losses(struct rows *rows) {
    GArray *losses = g_array_new(FALSE, FALSE, sizeof(struct loss_count));
    while (rows_next(rows)) {
        struct loss_count loss = {
            (uint32_t)rows_integer(rows, 0), loss_kind_named(rows_text(rows, 1)),
            rows_integer(rows, 2),           rows_integer(rows, 3),
            rows_integer(rows, 4),           rows_integer(rows, 5)};
        g_array_append_val(losses, loss);
    }
    return losses;
}

GArray *counts_losses_by_track(const struct process *process, bool with_earlier) {
    QUERY(rows, process->catalog->database,
          "SELECT track, kind, sum(iif(end_ns >= ?2, count, 0)), sum(count), min(start_ns),"
          " max(end_ns) FROM loss WHERE process = ?1 AND (end_ns >= ?2 OR ?4) AND start_ns <= ?3"
          " GROUP BY track, kind ORDER BY 3 DESC, 4 DESC",
          INTEGER(process->id), INTEGER(process->since), INTEGER(process->until),
          INTEGER(with_earlier));
    return read_losses(&rows);
}

GArray *counts_pending_losses(const struct process *process) {
    QUERY(rows, process->catalog->database,
          "SELECT track, kind, count, count, start_ns, end_ns FROM loss"
          " WHERE process = ? AND pending = 1 AND end_ns >= ? AND start_ns <= ? ORDER BY end_ns",
          INTEGER(process->id), INTEGER(process->since), INTEGER(process->until));
    return read_losses(&rows);
}

GArray *counts_mistakes(const struct process *process) {
    GArray *mistakes = g_array_new(FALSE, FALSE, sizeof(struct mistake_count));
    QUERY(rows, process->catalog->database,
          "SELECT site, kind, count FROM mistake WHERE process = ?", INTEGER(process->id));
    while (rows_next(&rows)) {
        struct mistake_count mistake = {(uint32_t)rows_integer(&rows, 0),
                                        (uint32_t)rows_integer(&rows, 1), rows_integer(&rows, 2)};
        g_array_append_val(mistakes, mistake);
    }
    return mistakes;
}
