/* batch.h: all that a trace builder has made since the last commit. The store takes it whole or not
 * at all. */
#pragma once

#include "trace/chunk.h"
#include "trace/summary.h"

struct site_record {
    struct site site;
    /* Identifies the site's source, and stays the same when the site gets its name later. */
    uint64_t key;
};

struct track_record {
    uint32_t track;
    enum {
        TRACK_STARTED,
        TRACK_NAMED,
        TRACK_NAME_GUESSED,
        TRACK_NAMED_AS_SITE,
        TRACK_ENDED
    } change;
    enum track_kind kind;
    int64_t tid, time;
    const char *name;
    uint32_t site;
};

struct loss_record {
    uint32_t track;
    enum loss_kind kind;
    int64_t start, end, count;
};

struct mistake_record {
    uint32_t site;
    enum mistake mistake;
    int64_t count;
};

enum tracing_change { TRACING_RESUMED, TRACING_SWITCHED_OFF, TRACING_DROPPED };

struct tracing_record {
    uint32_t site;
    enum tracing_change change;
    int64_t time;
};

/* What measuring has cost the process since it began, as its client counts it. */
struct process_cost {
    int64_t zone_ps; /* 0 if the client has not measured it */
    int64_t extra_ns, ring_wait_ns;
    bool traces_functions;
};

struct batch {
    GArray *sites, *tracks, *tracings;
    GHashTable *losses, *mistakes;
    GStringChunk *texts;
    GPtrArray *chunks;
    struct summary *window; /* of every chunk since the last window, if one closes here */
    struct bytes snapshot;
    /* New stack frames and paths, if any; the next member is the number of the first. */
    struct bytes stack_frames;
    uint32_t first_stack_frame;
    struct bytes stacks;  /* events' new call stacks, if any; see stack_codec.h */
    const char *run_name; /* NULL if it has not changed */
    int64_t last_time, reset_time;
    struct process_cost cost;
};

struct batch *batch_new(void);
void batch_free(struct batch *batch);
DEFINE_CLEANUP(struct batch *, batch_free)
