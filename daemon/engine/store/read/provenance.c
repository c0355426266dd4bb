#include "store/read/provenance.h"

#include "base/map.h"
#include "store/db/file_lock.h"
#include "store/db/schema.h"
#include "store/read/run_dates.h"

#include "proto/ticks.h"
#include "proto/time_namespace.h"

/* SAME_OFFSET_NS: offsets that differ by less come from the same setting of the wall clock.
 * STORING_DELAY_NS: a working daemon stores a window within this time. */
#define SAME_OFFSET_NS INT64_C(1000000000)
#define STORING_DELAY_NS INT64_C(60000000000)

/* Arenas and runs get random numbers when they start. A sampled process has no arena. */
GHashTable *provenance_fingerprints(struct database *database) {
    GHashTable *fingerprints = map_new(NULL);
    QUERY(rows, database,
          "SELECT p.id, ifnull(arena, token) | 1 FROM process p JOIN run r ON r.id = p.run");
    while (rows_next(&rows))
        map_set(fingerprints, (uint64_t)rows_integer(&rows, 0),
                GSIZE_TO_POINTER(rows_integer(&rows, 1)));
    return fingerprints;
}

static int64_t present_offset(void) {
    return (int64_t)(clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC)) +
           time_namespace_offset_ns();
}

/* The last window was stored between its own end and the process's end, which bounds the offset at
 * that moment. For an incomplete process use the window before, because a later daemon may have
 * stored the last one. */
static int64_t offset_at_end(const struct process *process, int64_t by_run) {
    QUERY(window, process->catalog->database,
          "SELECT stored_unix_ns, end_ns FROM window WHERE process = ? AND leaf"
          " ORDER BY after_chunk DESC LIMIT 1 OFFSET ?",
          INTEGER(process->id), INTEGER(strcmp(process->state, PROCESS_INCOMPLETE) == 0));
    if (!rows_next(&window))
        return by_run;
    int64_t stored = rows_integer(&window, 0);
    int64_t offset = CLAMP(by_run, stored - process->end, stored - rows_integer(&window, 1));
    return ABS(offset - by_run) > STORING_DELAY_NS ? offset : by_run;
}

int64_t provenance_slept(const struct process *process) {
    return run_slept_by(process->run,
                        strcmp(process->state, PROCESS_RUNNING) == 0 ? INT64_MAX : process->end);
}

int64_t provenance_unix_offset(const struct process *process) {
    int64_t by_run = process->run->unix_start - process->run->start + provenance_slept(process);
    int64_t present = present_offset();
    if (ABS(present - by_run) < SAME_OFFSET_NS || process->run->imported)
        return by_run;
    /* Only a process that is still being recorded is known to be of this boot. */
    bool is_live = strcmp(process->state, PROCESS_RUNNING) == 0 &&
                   file_lock_is_held(process->catalog->database->path);
    return is_live ? present : offset_at_end(process, by_run);
}

bool provenance_may_be_fork(const struct process *process) {
    return EXECUTE(process->catalog->database,
                   "SELECT count(*) > 0 AND NOT max(p.pid = ?3 OR r.pid IS ?3)"
                   " FROM process p JOIN run r ON r.id = p.run WHERE p.run = ?1 AND p.id < ?2",
                   INTEGER(process->run->id), INTEGER(process->id), INTEGER(process->pid));
}
