/* accounts.h: how many bytes of a store each uid has, and which of its windows and processes are
 * oldest.
 *
 * The accounts are temporary tables of one connection, kept in memory and not in the file. Triggers
 * keep them current, so a transaction that fails rolls its charges back too. accounts_catch_up()
 * measures what other connections wrote. Sizes are estimates, which leave out the unused ends of
 * pages. Errors are left for database_check(). */
#pragma once

#include "store/db/schema.h"

/* ACCOUNT_SITE_BYTES is the size of a site's row and its row of totals, apart from the site's
 * texts. If a row is longer than ACCOUNT_LONG_ROW_BYTES, SQLite moves its end to an overflow
 * page. */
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
    int64_t crashes, misses; /* events that are known to be protected by a crash, or by a miss */
    int64_t running;         /* all that running processes have */
    int64_t running_names;   /* their sites and stack frames, which stay until they end */
    int64_t unsummarised;    /* their events that are in no window yet */
    /* The same two parts of the pinned: */
    int64_t pinned_running_names, pinned_unsummarised;
    int64_t outlines; /* of the unpinned, apart from the smallest */
};

/* Makes the tables, unless the connection has them. Call it before any of the others. */
void accounts_open(struct database *database);
bool accounts_are_open(struct database *database);

/* A program may have millions of fibers, and a trigger would double the cost of each. So tracks
 * have no trigger. The writer calls this before and after it changes a track, and charges the
 * differences with the batch. */
int64_t accounts_track_bytes(struct database *database, int64_t process, uint32_t track);
void accounts_charge_tracks(struct database *database, int64_t process, int64_t bytes);

/* Whether there are processes that have not been measured, or an import has finished. */
bool accounts_are_behind(struct database *database);
/* Measures a few of those. Returns false if there were none. */
bool accounts_catch_up(struct database *database);
/* Measures imports again if they have stored more. Call it before relying on the sizes. */
void accounts_measure_imports(struct database *database);

/* Of struct account, with the most unpinned bytes first. The caller frees it. */
GArray *accounts_list(struct database *database);
/* Counts a stored process as running again, ahead of its next batch. Returns its names' bytes. */
int64_t accounts_resume(struct database *database, int64_t process);

/* What retention can delete from a window next. */
enum window_stage {
    STAGE_PARENT,                 /* the windows below it, which have no events left */
    STAGE_SUMMARY = KEPT_SUMMARY, /* a leaf's summary */
    STAGE_EVENTS = KEPT_EVENTS,
    /* The detail of its outline, once it has no events. It is then also at one of the first two. */
    STAGE_OUTLINE,
};

struct aged {
    int64_t id, unix_ns; /* an id of 0 for none */
};

/* For STAGE_PARENT, returns the oldest window of the lowest level. For STAGE_OUTLINE, the oldest of
 * those whose outlines are about the largest. */
struct aged accounts_oldest_window(struct database *database, int64_t uid, enum held held,
                                   enum window_stage stage);
/* Looks among the ended processes that have no windows. Other processes are removed with their last
 * window. */
struct aged accounts_oldest_empty_process(struct database *database, int64_t uid, bool pinned);
/* Among the programs that are recording; 0 for none. */
int64_t accounts_largest_running_process(struct database *database, int64_t uid, bool pinned);
