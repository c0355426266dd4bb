#include "store/read/shipping.h"

#include "base/text.h"

#include <inttypes.h>

int64_t shipping_store_id(struct database *database) {
    return EXECUTE(database, "SELECT id FROM store");
}

/* A process with run 0 is not removed, but still being imported. */
int64_t shipping_count_removed(struct database *database, int64_t after, int64_t last) {
    if (last <= after)
        return 0;
    return EXECUTE(database,
                   "SELECT ifnull(min(id) - 1, ?2) - ?1 FROM process"
                   " WHERE id > ?1 AND id <= ?2 AND run >= 0",
                   INTEGER(after), INTEGER(last));
}

bool shipping_has_unnamed_sites(struct database *database) {
    return EXECUTE(database, "SELECT 1 FROM site WHERE name GLOB '*+0x*' LIMIT 1");
}

int64_t shipping_count_lost_zones(const struct process *process, int64_t *last_time) {
    QUERY(row, process->catalog->database,
          "SELECT sum(count), max(end_ns) FROM loss WHERE process = ? AND kind IN (?, ?)",
          INTEGER(process->id), TEXT(loss_kind_name(LOSS_ZONES)), TEXT(loss_kind_name(LOSS_OTHER)));
    if (!rows_next(&row))
        return 0;
    *last_time = rows_integer(&row, 1);
    return rows_integer(&row, 0);
}

bool shipping_has_ended(const struct process *process) {
    return strcmp(process->state, PROCESS_RUNNING) != 0 &&
           strcmp(process->state, PROCESS_INCOMPLETE) != 0;
}

char *shipping_describe_gap(const struct process *process, const char *what, int64_t start,
                            int64_t end) {
    const struct run *run = process->run;
    return g_strdup_printf(
        "%s %s (pid %" PRId64 ") between %s and %s of run %" PRId64 " before they could be shipped",
        what, process->name, process->pid, text_duration(MAX(start - run->start, 0)).text,
        text_duration(end - run->start).text, run->id);
}
