/* retention.h: choosing what to delete from a store that is over its size or age cap.
 *
 * For size, it deletes from the user who has the most unpinned data. Single events go first, oldest
 * first. Then summaries are coarsened, and then deleted. Events that a miss or a crash protects go
 * last. Pinned runs go only when they alone fill three quarters of the cap.
 *
 * The age cap never deletes anything that a miss, a crash or a pin protects. */
#pragma once

#include "store/db/database.h"
#include "store/retention/policy.h"

struct retention {
    int64_t max_bytes, max_age_ns;         /* 0 for no cap */
    int64_t swept_for_age, swept_for_size; /* in Unix ns */
    bool has_taken_pinned;
    int64_t pinned_uid;   /* the last user whose pinned data was deleted */
    int64_t uid, process; /* what a retention_result is about */
};

enum retention_result {
    RETENTION_DONE,
    RETENTION_MORE,
    /* The next data to delete is retention.uid's, and is in no window yet. */
    RETENTION_NEEDS_WINDOWS,
    /* It is retention.process's, and cannot be deleted while that is recording. */
    RETENTION_NEEDS_CUT_OFF,
};

/* Deletes one thing, if anything has to go. Call it inside a write transaction. */
enum retention_result retention_step(struct retention *retention, struct database *database,
                                     int64_t now_unix_ns);
/* Whether a step may find work. It needs no transaction. */
bool retention_is_due(const struct retention *retention, struct database *database,
                      int64_t now_unix_ns);
/* Inside a write transaction. Returns false if there is no such run. */
bool retention_pin(struct database *database, int64_t run, bool pinned);

/* Whether the store is a file that somebody recorded, imported or exported, and means to keep.
 * Every store counts as such until retention_claim_store() is called. Both leave errors for
 * database_check(). */
bool retention_store_is_recording(struct database *database);
void retention_claim_store(struct database *database);

/* The functions below divide up the cap. This is the size at which deleting starts. */
static inline int64_t retention_file_bytes(int64_t max_bytes) {
    return max_bytes / 10 * 9;
}

static inline int64_t retention_log_bytes(int64_t max_bytes) {
    return max_bytes / 10;
}

/* For pinned runs, when the store is full. */
int64_t retention_pinned_bytes(int64_t max_bytes);

/* The room for the names of all running programs, which cannot be deleted until those programs
 * end. */
int64_t retention_names_bytes(int64_t max_bytes, int64_t pinned_bytes);

/* The largest batch. A window can close only between batches, and a batch has to fit in the WAL. */
static inline int64_t retention_batch_bytes(int64_t max_bytes) {
    return max_bytes / 16;
}

/* A window is kept or deleted whole, so none should be larger than this. */
static inline int64_t retention_window_bytes(int64_t max_bytes) {
    return MIN(max_bytes / 32, 4 << 20);
}
