/* accounts.h: how much of a store each uid has, and which of its windows and processes are oldest.
 *
 * The accounts are temporary tables of one connection, in memory, so the file does not hold them.
 * Triggers keep them current, and a transaction that fails takes its charges back. What the
 * connection did not write itself is measured by accounts_catch_up(). Sizes are estimates, which
 * leave out the unused ends of pages. Errors are left for database_check(). */
#pragma once

#include "store/db/schema.h"

/* What a site's row and its row of totals take beside its texts. SQLite moves the end of a longer
 * row than ACCOUNT_LONG_ROW_BYTES to a page of its own. */
#define ACCOUNT_SITE_BYTES 72
#define ACCOUNT_LONG_ROW_BYTES 970
#define ACCOUNT_PAGE_BYTES 4096

static inline int64_t account_site_bytes(int64_t text_bytes) {
    return text_bytes + ACCOUNT_SITE_BYTES +
           (text_bytes > ACCOUNT_LONG_ROW_BYTES ? ACCOUNT_PAGE_BYTES : 0);
}

/* All in bytes. */
struct account {
    int64_t uid;
    int64_t pinned, unpinned;
    /* Parts of the unpinned: */
    int64_t events;          /* in windows or not */
    int64_t crashes, misses; /* the events that those are known to hold */
    int64_t running;         /* all that running processes have */
    int64_t running_names;   /* their sites and stack frames, which stay until they end */
    int64_t unsummarised;    /* their events that are in no window yet */
    /* The same two parts of the pinned: */
    int64_t pinned_running_names, pinned_unsummarised;
};

/* Makes the tables, unless the connection has them. Call it before any of the others. */
void accounts_open(struct database *database);
bool accounts_are_open(struct database *database);

/* Fibers come by the million, and a trigger would double what each costs. So the writer measures a
 * track before and after it changes that track, and charges the differences with the batch. */
int64_t accounts_track_bytes(struct database *database, int64_t process, uint32_t track);
void accounts_charge_tracks(struct database *database, int64_t process, int64_t bytes);

/* Whether there are processes that have not been measured, or an import has finished. */
bool accounts_are_behind(struct database *database);
/* Measures a few of those. Returns false if there were none. */
bool accounts_catch_up(struct database *database);
/* Measures imports again, if they have gone on. Call it before trusting the sizes. */
void accounts_measure_imports(struct database *database);

/* Of struct account, with the most unpinned bytes first. The caller frees it. */
GArray *accounts_list(struct database *database);
/* Counts a stored process as running again, ahead of its next batch. Returns its names' bytes. */
int64_t accounts_resume(struct database *database, int64_t process);

/* What can be taken from a window next. */
enum window_stage {
    STAGE_PARENT,                 /* the windows below it, which have no events left */
    STAGE_SUMMARY = KEPT_SUMMARY, /* a leaf's summary */
    STAGE_EVENTS = KEPT_EVENTS,
};

struct aged {
    int64_t id, unix_ns; /* an id of 0 for none */
};

/* Of parents, it is the oldest of the lowest level. */
struct aged accounts_oldest_window(struct database *database, int64_t uid, enum held held,
                                   enum window_stage stage);
/* Among the processes that have ended, and have no window to be taken by. */
struct aged accounts_oldest_empty_process(struct database *database, int64_t uid, bool pinned);
/* Among the programs that are recording; 0 for none. */
int64_t accounts_largest_running_process(struct database *database, int64_t uid, bool pinned);
