/* tracker_snapshots.h: when a process should get its next tracker snapshots, and storing them.
 * analysis/snapshot_job.h makes them. They only save time: any of them may be missing. */
#pragma once

#include "store/db/database.h"

struct snapshot_plan {
    int64_t process, last_chunk;
    /* The process's last snapshot, which the next ones go on from. Its time is -1 if there is none.
     */
    struct new_snapshot {
        int64_t time;
        uint64_t types;
        bool is_whole;
        struct bytes data;
    } last;
    GArray *places;  /* of struct snapshot_place, in time order */
    bool has_events; /* of last.types, up to the last place */
};

/* A time at which a snapshot may be taken. */
struct snapshot_place {
    int64_t time;
    int64_t bytes; /* of the chunks since the plan's last snapshot, about */
};

/* Returns false, and leaves nothing to clear, if the next snapshot is not worth its cost yet. */
bool tracker_snapshots_plan(struct database *database, int64_t process, struct snapshot_plan *plan);
void snapshot_plan_clear(struct snapshot_plan *plan);
/* Whether another snapshot is worth its room, after one of @snapshot_bytes. */
bool tracker_snapshot_is_due(size_t snapshot_bytes, int64_t chunk_bytes_since);
/* In a write transaction. Returns false, and stores nothing, if earlier events have been stored
 * since the plan was made, or the process has been removed. */
bool tracker_snapshots_add(struct database *database, const struct snapshot_plan *plan,
                           const struct new_snapshot *snapshot);
/* Appends the processes of some windows after *@window, and moves that on. Returns whether there
 * are more. */
bool tracker_snapshots_list_changed(struct database *database, int64_t *window, GArray *processes);
