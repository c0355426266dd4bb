/* summary.h: the totals of the zones that ended in some range of a process's time. A summary has
 * one site_stats for each track and site, and a call tree.
 *
 * Every figure is a sum, so the summaries of neighbouring ranges merge exactly. To clip a zone at
 * the edge of a range, add or subtract the part that it had run by then. */
#pragma once

#include "base/cleanup.h"
#include "trace/histogram.h"
#include "trace/outline.h"
#include "trace/zone_tracker.h"

enum site_stats_sum {
    STAT_COUNT,
    STAT_TOTAL,           /* of every call */
    STAT_OUTERMOST_TOTAL, /* of calls that are not inside another of the same site */
    STAT_SELF,
    STAT_SUSPENDED,
    STAT_OUTERMOST_SUSPENDED,
    STAT_ABANDONED,
    STAT_OPEN,
    STAT_LATE,
    STAT_SPANS_BEGUN,
    STAT_SPANS_ENDED,
    STAT_SUMS,
};

struct site_stats {
    struct histogram finished;
    struct histogram unfinished; /* abandoned or open: their true duration is unknown */
    uint32_t track, site;
    int64_t sums[STAT_SUMS];
    int64_t unfinished_ns; /* the part of STAT_TOTAL that `finished` lacks; it is not stored */
};

/* nodes[0] is the root. Its children stand for tracks, and have the track in place of a site. */
struct node {
    int64_t count, total, self, suspended;
    struct site_stats *stats;
    uint32_t parent, site;
    /* Predictions that save a hash lookup: the child that last followed this node's begin, and the
     * sibling that last followed its end. */
    struct guess {
        uint32_t site, node;
    } guesses[2];
};

struct summary {
    struct node *nodes;
    uint32_t n_nodes, node_capacity;
    struct node_slot *slots;
    uint32_t slot_mask;
    GHashTable *site_stats;  /* by track and site */
    struct outline *outline; /* of the zones that events have ended; or NULL */
    struct extract *extract; /* borrowed, and offered the annotated zones that end; or NULL */
};

struct summary *summary_new(void);
/* A summary with an outline, as a window needs. */
struct summary *summary_new_outlined(void);
void summary_free(struct summary *summary);
DEFINE_CLEANUP(struct summary *, summary_free)

size_t summary_bytes(const struct summary *summary);
uint32_t summary_node(struct summary *summary, uint32_t parent, uint32_t site);
struct site_stats *summary_stats(struct summary *summary, uint32_t track, uint32_t site);

/* Must be called before a zone tracker's events are added to this summary. */
void summary_attach(struct summary *summary, struct zone_tracker *zone_tracker, uint32_t track);
/* Applies the event to @zone_tracker as zone_tracker_apply() does, and adds what it ends. */
int summary_add_event(struct summary *summary, struct zone_tracker *zone_tracker,
                      const struct event *event, struct zone *ended);
/* The same in bulk; times must not decrease. Returns how many steps could be applied. */
uint32_t summary_add_steps(struct summary *summary, struct zone_tracker *zone_tracker,
                           const struct zone_steps *steps);
/* Adds the zones open at @time as far as they have run; with a @sign of -1, takes that away. */
void summary_add_open(struct summary *summary, struct zone_tracker *zone_tracker, int64_t time,
                      int sign);
/* These three add calls one by one, for a caller that chooses their nodes. This is summary_node()
 * for a node that zones are added to. */
uint32_t summary_counted_node(struct summary *summary, uint32_t track, uint32_t parent,
                              uint32_t site);
/* With a @sign of -1, takes away the part that an open zone has run. */
void summary_add_zone(struct summary *summary, const struct zone *zone, int sign);
/* @event is one of EVENT_BITS_WITH_DURATION. */
void summary_add_span_end(struct summary *summary, uint32_t track, const struct event *event);
/* Folds the tree's sums into the site_stats. Call it once, after the last event. */
void summary_seal(struct summary *summary);

/* Stored, they are two blobs, so that a ranking need not read the tree. */
void summary_save(const struct summary *summary, struct bytes *site_stats, struct bytes *tree);

/* Maps a stored track to the track that it counts towards, or returns false to leave it out. With
 * NULL, every track stays separate. */
struct track_chooser {
    bool (*choose)(void *data, uint32_t *track);
    void *data;
    bool (*wants_site)(void *data, uint32_t site); /* of site_stats; NULL for all */
};

/* Both add a stored blob, and return false if it is damaged. */
bool summary_load_site_stats(struct summary *summary, struct reader blob,
                             const struct track_chooser *chooser);
bool summary_load_tree(struct summary *summary, struct reader blob,
                       const struct track_chooser *chooser);

static inline int64_t site_stats_open_spans(const struct site_stats *stats) {
    return MAX(stats->sums[STAT_SPANS_BEGUN] - stats->sums[STAT_SPANS_ENDED], 0);
}

static inline int64_t site_stats_count(const struct site_stats *stats) {
    return stats->sums[STAT_COUNT] + site_stats_open_spans(stats);
}

/* Zones that end out of order may seem to be inside each other when they are not. So if a site has
 * any, none of its calls counts as recursion. */
static inline int64_t site_stats_total(const struct site_stats *stats) {
    return stats->sums[stats->sums[STAT_LATE] ? STAT_TOTAL : STAT_OUTERMOST_TOTAL];
}
