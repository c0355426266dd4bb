/* catalog.h: the runs, processes, threads and time that a filter picks, with their
 * names, as the store stood at one moment. Readers change nothing in it: they pass a struct scan to
 * say what to read, and a struct scan_status to learn what was missing.
 *
 * Names are loaded on first use, through the catalog's own connection. After catalog_share(),
 * any number of threads may scan it, each with its own status. */
#pragma once

#include "store/read/scan_status.h"
#include "trace/event.h"

/* A time is in ns from a run's start, or back from the last end of the picked runs, or by the
 * clock, since 1970. */
struct time_bound {
    bool set, from_end;
    int64_t ns;
    bool is_clock;
};

/* A zeroed filter picks the newest run; run_choice.h says which runs the others pick. A
 * pattern is a number, an exact name or else a glob. */
struct filter {
    bool all_runs;
    bool live; /* the newest run, those with a running process, and all that come later */
    /* For a view that is refreshed often. `since` counts back from the last stored time of the
     * running processes. Ended processes outside that time are left out, and CURSOR_WITH_STATE
     * goes back only one chunk. */
    bool recent;
    /* A process's id in the store, in place of all else. Its sites are read singly as they are
     * needed, so that the cost does not grow with the store or with the process's names. */
    int64_t only_process;
    int64_t run;
    const char *run_list; /* numbers with commas between; those that are gone are left out */
    int64_t miss;         /* a deadline miss: picks every run, for the time kept around the miss */
    const char *process, *thread;
    const char *name; /* of a zone, or of the plots, frames, pools or locks asked about */
    const char *category;
    const char *labels; /* normalized, as in labels.h; a process must have them all */
    const char *where;  /* conditions, a line each; see where/matches.h */
    struct time_bound since, until;
    int64_t running_at; /* only processes that ran at this clock time; or 0 */
    /* Set in the filter that a catalog holds. A modified copy of that filter then still means the
     * same runs, and counts back from the same moment. The copy must not outlive the catalog. */
    const struct catalog *origin;
};

static inline bool filter_has_clock_time(const struct filter *filter) {
    return filter->since.is_clock || filter->until.is_clock || filter->running_at;
}

/* A value for run.present that puts the run before any time that is counted back. */
#define RUN_LONG_PAST (3 * TRACE_MAX_TIME)

struct run {
    int64_t id;
    const char *command;
    int64_t start, end, unix_start;
    bool recorded, finished; /* `profctl record` started it, and saw it end */
    int exit_status, signal;
    const char *name;  /* that the program gave it, or "" */
    int64_t recording; /* the first run of the same `record --repeat`, else this one */
    bool pinned;
    int64_t forgotten; /* before this time, retention may have deleted whole processes; or 0 */
    bool imported;
    int64_t present;  /* what times are counted back from, as an absolute time of this run */
    GArray *suspends; /* see run_dates.h; NULL if there were none */
};

enum { LEFT_OUT_NAMED = 3 };

/* What a filter without a run does not cover, though the user may have expected it to. */
struct left_out {
    struct running_process {
        int64_t run, pid;
        const char *name;
    } running[LEFT_OUT_NAMED];
    int64_t n_running;
    int64_t newest_run;    /* if it has no match; else 0 */
    int64_t earlier_match; /* the newest run with a match that is not picked, or 0 */
};

struct track_info {
    uint32_t id;
    enum track_kind kind;
    int64_t tid, start, end; /* an end of 0: it lasted as long as the process */
    const char *name;
};

struct process {
    struct catalog *catalog;
    const struct run *run;
    int64_t id, pid, inner_pid;
    const char *name, *command, *clock, *state, *cause, *labels;
    int64_t start, end, reset;
    int64_t zones, clock_steps, zone_cost, min_duration;
    int64_t overhead,
        ring_wait; /* in ns, over all its threads and time; the first is an estimate */
    bool traces_functions;
    GHashTable *gaps;           /* of struct gap, by site; see untraced.h */
    const int64_t since, until; /* the filter's, as absolute times */
    int64_t summarised_chunk, last_chunk;
    struct bytes snapshot; /* of the zones open after last_chunk */

    GPtrArray *sites;
    GHashTable *single_sites; /* in place of those, under filter.only_process */
    GHashTable *tracks;
    struct call_stacks *stacks;
    struct matches *matches; /* for process_matches() */
    uint8_t *site_choices;
    GStringChunk *texts;
    GArray *nameless_sites;     /* addresses whose symbols had not been read */
    uint32_t last_awaited_site; /* see follow_has_new_addresses() */
    unsigned renamings;         /* how many of those have been named since */
    bool is_spent;              /* it had ended, and was fully stored, before the last advance */
};

struct catalog {
    struct database *database;
    struct filter filter;
    struct conditions *conditions; /* of filter.where; or NULL */
    int64_t followed_chunk;        /* a follower reads only the chunks after this one */
    GPtrArray *runs;
    GPtrArray *processes; /* in the order in which they joined */
    GHashTable *processes_by_id;
    GStringChunk *texts;
    int64_t newest_run, newest_process, newest_chunk; /* in the store, picked or not */
    struct time_range miss_range;
    struct left_out left_out;
    int exact_thread, exact_name; /* -1 until known */
    struct scan_status status;    /* of the thread that made the catalog; no other touches it */
};

/* The filter's strings must outlive the catalog. Fails if it names a run that is not there. */
int catalog_new(struct catalog **out, struct database *database, const struct filter *filter,
                struct error *err);
void catalog_free(struct catalog *catalog);
DEFINE_CLEANUP(struct catalog *, catalog_free)
/* Loads every name, so that other threads can scan the catalog. Errors are left for
 * catalog_check(). */
void catalog_share(struct catalog *catalog);

/* catalog_advance() and catalog_drop_spent() change the catalog, so only its follower may
 * call them, and only while no scan is running.
 *
 * This loads what has been stored since the last call, at a cost that does not grow with the store.
 * It adds the processes that are new or have chunks after @after_chunk, from the picked runs or,
 * under all_runs or live, from any run. Times that are counted back keep their meaning. Returns
 * whether a picked process has a chunk after @after_chunk, or -errno. */
int catalog_advance(struct catalog *catalog, int64_t after_chunk, struct error *err);
/* Frees the processes that are spent, except @kept, which may be NULL. Runs left without a process
 * go too, but not the newest run. */
void catalog_drop_spent(struct catalog *catalog, const struct process *kept);

/* Neither function returns NULL: an unknown id gets a placeholder. Results last as long as the
 * process. */
const struct site *process_site(struct process *process, uint32_t id);
const struct track_info *process_track(struct process *process, uint32_t id);
/* Of struct track_info, by id. */
GHashTable *process_tracks(struct process *process);
bool process_picks_track(struct process *process, uint32_t id);
/* By the filter's name and category. */
bool process_picks_site(struct process *process, uint32_t id);
bool catalog_picks_site(struct catalog *catalog, const struct site *site);

/* As an absolute time of @run. */
int64_t time_bound_in_run(struct time_bound bound, const struct run *run);
/* The absolute time from which the filter picks that run. */
int64_t catalog_since(const struct catalog *catalog, const struct run *run);
/* Events lost on the picked threads in the picked time, by loss_kind. */
void catalog_count_losses(struct catalog *catalog, int64_t lost[LOSS_KINDS]);
/* Returns an error from the store, or -EINTR if the read was interrupted. */
int catalog_check(struct catalog *catalog, struct error *err);
