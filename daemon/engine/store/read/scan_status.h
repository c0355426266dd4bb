/* scan_status.h: everything that reading changes, apart from the catalog that is read. One thread
 * uses a status, for any number of scans. */
#pragma once

#include "base/map.h"
#include "store/db/database.h"

struct time_range {
    bool set;
    int64_t start, end;
};

static inline void time_range_widen(struct time_range *range, int64_t start, int64_t end) {
    *range = (struct time_range){true, range->set ? MIN(range->start, start) : start,
                                 range->set ? MAX(range->end, end) : end};
}

struct scan_status {
    struct database *database; /* the thread's own connection, which keeps the errors */
    GHashTable *damage;        /* the chunks and windows found damaged so far */
    /* Where retention had deleted the single events, as absolute times. */
    struct time_range trimmed;
    /* Long reads call this now and then, and stop if it returns true. It may be NULL. */
    bool (*interrupted)(void *data);
    void *interrupted_data;
};

static inline struct scan_status scan_status_new(struct database *database) {
    return (struct scan_status){.database = database, .damage = map_new(NULL)};
}

static inline void scan_status_clear(struct scan_status *status) {
    g_clear_pointer(&status->damage, g_hash_table_unref);
}

/* For reading outside the time that was asked about, where deleted events do not make the answer
 * inexact. The copy has its own `trimmed`, shares the rest with @status, and must not be
 * cleared. */
static inline struct scan_status scan_status_branch(const struct scan_status *status) {
    struct scan_status branch = *status;
    branch.trimmed.set = false;
    return branch;
}

static inline void scan_note_damage(struct scan_status *status, int64_t id, bool is_window) {
    g_hash_table_add(status->damage, GSIZE_TO_POINTER((uint64_t)id << 1 | is_window));
}

static inline bool scan_is_interrupted(const struct scan_status *status) {
    return status->interrupted && status->interrupted(status->interrupted_data);
}
