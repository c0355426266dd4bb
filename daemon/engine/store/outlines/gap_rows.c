#include "store/outlines/gap_rows.h"

static struct gap_row row_of(const struct rows *rows) {
    int64_t start = CLAMP(rows_integer(rows, 0), 0, TRACE_MAX_TIME);
    return (struct gap_row){start, CLAMP(rows_integer(rows, 1), start, TRACE_MAX_TIME),
                            CLAMP(rows_integer(rows, 2), 0, TRACE_MAX_TIME),
                            (int)rows_integer(rows, 3)};
}

static int loss_kind_of(const char *name) {
    for (int kind = 0; kind < LOSS_KINDS; kind++)
        if (g_str_equal(loss_kind_name((unsigned)kind), name))
            return kind;
    return LOSS_OTHER;
}

/* From the first loss, so that a row is the same whatever the range. */
static void read_losses(GArray *gaps, const struct process *process, int64_t since, int64_t until) {
    QUERY(rows, process->catalog->database,
          "SELECT start_ns, end_ns, count, 0, kind FROM loss WHERE process = ? ORDER BY start_ns",
          INTEGER(process->id));
    while (rows_next(&rows)) {
        struct gap_row loss = row_of(&rows);
        struct gap_row *last =
            gaps->len ? &g_array_index(gaps, struct gap_row, gaps->len - 1) : NULL;
        if (last && loss.start <= last->end) {
            last->end = MAX(last->end, loss.end);
            last->number = MIN(last->number + loss.number, TRACE_MAX_TIME);
            continue;
        }
        if (last && last->end < since)
            g_array_set_size(gaps, 0);
        if (loss.start > until)
            return;
        loss.detail = loss_kind_of(rows_text(&rows, 4));
        g_array_append_val(gaps, loss);
    }
}

GArray *gap_rows_read(const struct process *process, enum gap_sort sort, int64_t since,
                      int64_t until) {
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(struct gap_row));
    if (sort == GAP_LOSS) {
        read_losses(gaps, process, since, until);
        return gaps;
    }
    QUERY(rows, process->catalog->database,
          sort == GAP_MISS
              ? "SELECT start_ns, start_ns + duration_ns AS end_ns, id, 0 FROM miss"
                " WHERE process = ? AND end_ns >= ? AND start_ns <= ? ORDER BY start_ns"
              : "SELECT start_ns, end_ns, 0, kept = 0 FROM window INDEXED BY window_trimmed"
                " WHERE leaf AND kept < 2 AND process = ? AND end_ns >= ? AND start_ns <= ?"
                " ORDER BY start_ns",
          INTEGER(process->id), INTEGER(since), INTEGER(until));
    while (rows_next(&rows)) {
        struct gap_row gap = row_of(&rows);
        g_array_append_val(gaps, gap);
    }
    return gaps;
}

bool gap_rows_exist(const struct process *process) {
    return EXECUTE(process->catalog->database,
                   "SELECT EXISTS (SELECT 1 FROM loss WHERE process = ?1)"
                   " OR EXISTS (SELECT 1 FROM miss WHERE process = ?1)"
                   " OR EXISTS (SELECT 1 FROM window INDEXED BY window_trimmed"
                   "  WHERE leaf AND kept < 2 AND process = ?1)",
                   INTEGER(process->id));
}
