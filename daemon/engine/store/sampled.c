#include "store/sampled.h"

#include "base/map.h"

bool process_was_sampled(struct process *process, int64_t *from, int64_t *to) {
    QUERY(row, process->selection->database,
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

bool selection_was_sampled(struct selection *selection) {
    POINTERS_FOR_EACH(struct process, process, selection->processes)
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

bool selection_lost_samples(struct selection *selection) {
    const struct run *asked = NULL;
    POINTERS_FOR_EACH(const struct process, process, selection->processes) {
        if (process->run != asked &&
            EXECUTE(selection->database,
                    "SELECT 1 FROM process p JOIN loss l ON l.process = p.id WHERE run = ?"
                    " AND kind = 'samples' AND l.end_ns >= ? AND l.start_ns <= ? LIMIT 1",
                    INTEGER(process->run->id), INTEGER(process->since), INTEGER(process->until)))
            return true;
        asked = process->run;
    }
    return false;
}

struct selection *sampled_twin_new(struct selection *selection) {
    struct filter filter = selection->filter;
    filter.thread = NULL;
    struct selection *twin;
    int result = selection_new(&twin, selection->database, &filter, &selection->database->error);
    if (result < 0) {
        selection->database->failure = result;
        return NULL;
    }
    twin->interrupted = selection->interrupted;
    twin->interrupted_data = selection->interrupted_data;
    POINTERS_FOR_EACH(struct process, process, twin->processes) {
        const struct process *original = map_get(selection->processes_by_id, (uint64_t)process->id);
        bool wanted = original && original->until >= 0 && process_was_sampled(process, NULL, NULL);
        process->since = 0;
        process->until = wanted ? TRACE_MAX_TIME : -1;
    }
    return twin;
}

void selection_pass_on_gaps(const struct selection *from, struct selection *to) {
    MAP_FOR_EACH(void, damage, from->damage)
        g_hash_table_add(to->damage, damage);
    if (from->trimmed.set)
        time_range_widen(&to->trimmed, from->trimmed.start, from->trimmed.end);
}

void sampled_twin_free(struct selection *twin, struct selection *selection) {
    if (!twin)
        return;
    /* It reads more than was asked for, and what retention took of the rest is no gap. */
    twin->trimmed.set = false;
    selection_pass_on_gaps(twin, selection);
    selection_free(twin);
}
