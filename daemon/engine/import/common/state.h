/* state.h: what has been read of one file: its processes, tracks and sites, and its events, which
 * wait in sorters. A parser fills the state; pair_events() and nest_zones() empty it. */
#pragma once

#include "import/common/args.h"
#include "import/common/counts.h"
#include "import/common/sorter.h"

enum { IMPORT_MAX_PROCESSES = 1 << 14, IMPORT_MAX_TRACKS = 1 << 18 };
/* Events are counted in buckets of about two years. Only the consecutive buckets that hold the most
 * events are kept, so that a few stray times cannot push the rest out of range. */
enum { TIME_BUCKET_BITS = 56, TIME_BUCKETS = 1 << (64 - TIME_BUCKET_BITS) };

/* A pid or a tid: a number, or else a name. */
struct foreign_id {
    int64_t number;
    struct text name; /* its bytes are NULL for a number */
    uint32_t machine; /* of a pid; 0 for the one that recorded the trace */
};

struct import_process {
    uint32_t index;
    int64_t pid;
    uint32_t machine;
    char *name, *command;           /* NULL if the file gives none */
    struct import_track *own_track; /* for what belongs to no thread */
};

struct import_track {
    uint32_t index;
    struct import_process *process; /* may be set as late as the end of the file */
    enum track_kind kind;
    int64_t tid;
    char *name;
    struct import_track *host; /* if set, the events are stored on that track */
    bool is_async;             /* its slices are spans */
    int64_t last_time;
    /* Of two zones with the same start and end, the file's order must tell which is the inner. So
     * each zone votes on whether the writer puts inner zones first; these hold the previous zone
     * and the score. */
    int64_t zone_start, zone_end, votes_for_inner_first;
};

enum { IMPORT_MAX_TEXT = ZONE_MAX_TEXT - 1 };

struct import_state {
    char *name, *trouble; /* why the reading stopped early, or NULL */
    const char *format;
    int64_t bytes, counts[IMPORT_COUNTS];
    GPtrArray *processes, *tracks;
    GArray *sites; /* of struct site_source; the first stands for none */
    GHashTable *processes_by_id, *tracks_by_id, *sites_by_key;
    GStringChunk *texts;
    size_t text_bytes;
    struct bytes decoded; /* the last text that was read as Latin-1 */
    struct bytes notes;   /* the last that were made of arguments */
    struct spill *spill;
    struct sorter *unpaired;       /* begins, ends and flow links */
    struct sorter *complete_zones; /* zones that came with a duration */
    struct sorter *others;         /* the rest, and what pair_events() makes */
    uint64_t order;
    __int128 epoch;
    struct time_bucket {
        int64_t events, first, last;
    } time_buckets[TIME_BUCKETS];
    int refusal;
    struct error why_refused;
};

struct import_state *import_state_new(const char *name, struct spill *spill);
void import_state_free(struct import_state *state);
DEFINE_CLEANUP(struct import_state *, import_state_free)

/* Each records a reason, worded to follow the file's name, unless it has recorded one already.
 * After import_state_stop(), the events so far are imported; after import_state_refuse(), nothing
 * is. */
void import_state_stop(struct import_state *state, const char *format, ...) G_GNUC_PRINTF(2, 3);
void import_state_refuse(struct import_state *state, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool import_state_has_failed(const struct import_state *state) {
    return state->refusal || state->spill->failure;
}

/* These find an object, or create it. Past a limit they refuse the file, but still return a usable
 * object. */
struct import_process *import_state_process(struct import_state *state, struct foreign_id pid);
struct import_track *import_state_thread(struct import_state *state, struct import_process *process,
                                         struct foreign_id tid);
struct import_track *import_state_own_track(struct import_state *state,
                                            struct import_process *process);
/* Creates a track with a made-up tid, and no process yet. */
struct import_track *import_state_new_track(struct import_state *state);
/* Replaces a process's or a track's name, unless @text is empty. */
void import_set_name(char **name, struct text text);

/* Returns UTF-8 of at most @limit bytes, which is good until the next call. */
struct text import_state_repair_text(struct import_state *state, struct text text, size_t limit);

uint64_t import_hash(struct text text, uint64_t seed);
/* Past the limit on names, one site stands for all new ones. */
uint32_t import_state_site(struct import_state *state, const struct site_source *source);

/* Sets @event's time and duration; @duration may be IMPORT_ENDLESS. If either is out of range,
 * counts the event as skipped and returns false. */
bool import_state_set_time(struct import_state *state, struct import_event *event, __int128 ns,
                           __int128 duration);
/* Adds @event, whose site is set already. @text has at most IMPORT_MAX_TEXT bytes. */
void import_state_add(struct import_state *state, struct import_track *track,
                      struct import_event *event, struct text text);
/* Adds a zone, a span, the begin or end of either, or a message, with its site and arguments. */
void import_state_add_named(struct import_state *state, struct import_track *track,
                            struct import_event *event, const struct site_source *site,
                            struct args *args);
/* Adds a step of a flow, which is named "flow" if @site has no name. */
void import_state_add_flow(struct import_state *state, struct import_track *track,
                           struct import_event event, struct site_source site);
/* Gives the time range of the events to keep. Returns false if there are none. */
bool import_state_range(const struct import_state *state, int64_t *first, int64_t *last);
