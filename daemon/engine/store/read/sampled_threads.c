#include "store/read/sampled_threads.h"

#include "base/map.h"

bool process_was_sampled(struct process *process, int64_t *from, int64_t *to) {
    QUERY(row, process->catalog->database,
          "SELECT min(start_ns), max(end_ns) FROM track"
          " WHERE process = ? AND id >= ? AND kind = 'sampled'",
          INTEGER(process->id), INTEGER(TRACK_FIRST_SAMPLED));
    if (!rows_next(&row) || rows_is_null(&row, 0))
        return false;
    if (from)
        *from = rows_integer(&row, 0);
    if (to)
        *to = rows_is_null(&row, 1) ? process->end : rows_integer(&row, 1);
    return true;
}

bool catalog_was_sampled(struct catalog *catalog) {
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        if (process_was_sampled(process, NULL, NULL))
            return true;
    return false;
}

/* The track of its own events, or @sampled_track if it has none. */
static uint32_t sampled_thread_track(struct process *process, uint32_t sampled_track) {
    const struct track_info *sampled = process_track(process, sampled_track);
    uint32_t found = sampled_track;
    MAP_FOR_EACH(const struct track_info, track, process_tracks(process))
        if (track->kind == TRACK_THREAD && track->tid == sampled->tid &&
            (!sampled->end || track->start <= sampled->end) &&
            (!track->end || track->end >= sampled->start))
            found = MIN(found, track->id);
    return found;
}

const struct sampled_thread *sampled_thread_find(GHashTable *memo, struct process *process,
                                                 uint32_t sampled_track) {
    struct sampled_thread *thread =
        map_ensure(memo, map_pair((uint32_t)process->id, sampled_track), sizeof(*thread));
    if (!thread->is_known) {
        uint32_t track = sampled_thread_track(process, sampled_track);
        *thread = (struct sampled_thread){true,
                                          process_picks_track(process, track) ||
                                              process_picks_track(process, sampled_track),
                                          track};
    }
    return thread;
}

bool catalog_lost_samples(struct catalog *catalog) {
    const struct run *asked = NULL;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        if (process->run != asked &&
            EXECUTE(catalog->database,
                    "SELECT 1 FROM process p JOIN loss l ON l.process = p.id WHERE run = ?"
                    " AND kind = 'samples' AND l.end_ns >= ? AND l.start_ns <= ? LIMIT 1",
                    INTEGER(process->run->id), INTEGER(process->since), INTEGER(process->until)))
            return true;
        asked = process->run;
    }
    return false;
}

GArray *sampled_ranges(const GArray *ranges) {
    GArray *sampled = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    ARRAY_FOR_EACH(const struct scan_range, range, ranges)
        if (process_was_sampled(range->process, NULL, NULL))
            g_array_append_vals(sampled, &(struct scan_range){range->process, 0, TRACE_MAX_TIME},
                                1);
    return sampled;
}
