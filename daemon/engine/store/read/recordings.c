#include "store/read/recordings.h"

#include "store/read/run_choice.h"

int64_t recording_of_run(struct database *database, int64_t run) {
    return EXECUTE(database, "SELECT ifnull(recording, id) FROM run WHERE id = ?", INTEGER(run));
}

int64_t recording_next_run(struct database *database, int64_t recording, int64_t after) {
    return EXECUTE(database, "SELECT min(id) FROM run WHERE id > ?1 AND ?2 IN (id, recording)",
                   INTEGER(after), INTEGER(recording));
}

int64_t recordings_newest_run(struct database *database, const char *process) {
    int64_t match =
        process ? run_choice_newest_match(database, &(struct filter){.process = process}, INT64_MAX)
                : 0;
    return EXECUTE(database,
                   "SELECT max(id) FROM run WHERE ?1 = 0"
                   " OR command = (SELECT command FROM run WHERE id = ?1)"
                   " OR NOT EXISTS (SELECT 1 FROM process WHERE run = run.id)",
                   INTEGER(match));
}

int64_t recordings_count_other_runs(struct database *database, int64_t recording) {
    return EXECUTE(database, "SELECT count(*) FROM run WHERE ifnull(recording, id) != ?",
                   INTEGER(recording));
}

GArray *recordings_of_other_commands(struct database *database, int64_t recording) {
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    QUERY(rows, database,
          "SELECT max(id) FROM run GROUP BY command"
          " HAVING NOT max(ifnull(recording, id) = ?) ORDER BY 1 DESC",
          INTEGER(recording));
    while (rows_next(&rows))
        g_array_append_vals(runs, &(int64_t){rows_integer(&rows, 0)}, 1);
    return runs;
}
