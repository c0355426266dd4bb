/* retention.h: choosing what leaves a store that is past its size or age. For size, it takes from
 * the user who has most that is not pinned. Single events go first, oldest first; then summaries
 * grow coarser, and go. What a miss or a crash holds goes last. Pinned runs go only when they
 * themselves fill three quarters of the cap. Nothing that is held goes for age. */
#pragma once

#include "store/db/database.h"
#include "store/retention/policy.h"

struct retention {
    int64_t max_bytes, max_age_ns;         /* 0 for no cap */
    int64_t swept_for_age, swept_for_size; /* in Unix ns */
    bool has_taken_pinned;
    int64_t pinned_uid;   /* the last user whose pinned data was taken */
    int64_t uid, process; /* what a retention_result is about */
};

enum retention_result {
    RETENTION_DONE,
    RETENTION_MORE,
    RETENTION_NEEDS_WINDOWS, /* what should go next is retention.uid's, and is not summarised yet */
    RETENTION_NEEDS_CUT_OFF, /* it is retention.process's, and cannot go while that is recorded */
};

/* Takes one thing out, if any has to go. Call it inside a write transaction. */
enum retention_result retention_step(struct retention *retention, struct database *database,
                                     int64_t now_unix_ns);
/* Whether a step may find work. It needs no transaction. */
bool retention_is_due(const struct retention *retention, struct database *database,
                      int64_t now_unix_ns);
/* Inside a write transaction. Returns false if there is no such run. */
bool retention_pin(struct database *database, int64_t run, bool pinned);

/* Whether the store is a file that somebody recorded, imported or exported, and means to keep. Each
 * is until it is claimed. Both leave errors for database_check(). */
bool retention_store_is_recording(struct database *database);
void retention_claim_store(struct database *database);

/* The cap is shared out: */
static inline int64_t retention_file_bytes(int64_t max_bytes) {
    return max_bytes / 10 * 9;
}

static inline int64_t retention_log_bytes(int64_t max_bytes) {
    return max_bytes / 10;
}

/* For pinned runs, when the store is full. */
int64_t retention_pinned_bytes(int64_t max_bytes);

/* For the names of all running programs, which cannot be taken until those programs end. */
int64_t retention_names_bytes(int64_t max_bytes, int64_t pinned_bytes);

/* A window closes only between batches, and a batch has to fit in the log. */
static inline int64_t retention_batch_bytes(int64_t max_bytes) {
    return max_bytes / 16;
}

/* A window is kept or taken whole, so none should be larger than this. */
static inline int64_t retention_window_bytes(int64_t max_bytes) {
    return MIN(max_bytes / 32, 4 << 20);
}
