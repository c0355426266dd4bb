/* drain.h: reads an arena's rings into a trace builder. It copies each record before it checks it.
 * It keeps its own positions in the rings, which are saved with each commit so that a later daemon
 * can resume from them. The producer gets the space back only at drain_release(). */
#pragma once

#include "ring/clock.h"
#include "ring/site_map.h"

/* A process's losses are counted up to this, since SQLite fails a sum that overflows. */
#define DRAIN_MAX_LOSSES (INT64_C(1) << 46)

/* A time limit on one turn of reading. A limit on bytes is not enough, because a pause or a fiber
 * switch costs time for each open zone. */
#define DRAIN_TURN_NS INT64_C(100000000)

/* How far two daemons' maps of the counter, or two processors' counters, may differ. */
#define DRAIN_CLOCK_SLACK_NS INT64_C(1000000)

struct ring_cursor {
    uint64_t position, goal, mark;
    uint32_t block;
    uint32_t thread, fiber, fiber_slot; /* tracks, or 0 */
    uint32_t inline_site, tid;
    uint64_t base_ticks, last_ticks;
    int64_t last_time; /* a later record with an earlier time counts as a clock step */
    uint64_t lost[ARENA_LOSS_KINDS]; /* the losses that RECORD_LOSS has reported */
};

struct fiber_slot {
    uint32_t next_turn, track, name; /* the name is a site */
    bool is_timeline;
    int64_t entered; /* 0 while no thread runs it */
};

struct moved_zone {
    uint32_t track, depth, site;
    int64_t time;
    bool tried;
};

struct drain {
    struct arena_view *view;
    struct builder *builder;
    const struct clock *clock;
    struct site_map sites;
    GArray *rings;      /* of struct ring_cursor */
    GHashTable *fibers; /* of struct fiber_slot, by slot */
    GArray *moved;      /* of struct moved_zone, to be marked when their own ring has been read */
    uint32_t first_ring;
    int64_t clock_steps, losses;
};

/* The three arguments must outlive it. */
struct drain *drain_new(struct arena_view *view, struct builder *builder,
                        const struct clock *clock);
void drain_free(struct drain *drain);
DEFINE_CLEANUP(struct drain *, drain_free)

/* Sets each ring's goal to its head. Fails if a position is impossible. */
int drain_look(struct drain *drain, struct error *err);
/* The bytes between the positions and the goals. */
uint64_t drain_backlog(const struct drain *drain);
/* Remembers the current goals. The next function says whether reading has reached them. */
void drain_mark(struct drain *drain);
bool drain_is_past_mark(const struct drain *drain);
/* Reads towards the goals. It stops after about @budget bytes, DRAIN_TURN_NS, or a few thousand new
 * names and tracks. On failure, the events before the fault are kept. */
int drain_read(struct drain *drain, uint64_t budget, struct error *err);
void drain_release(const struct drain *drain);

/* Losses that the producer has counted but not yet written; an array of struct loss_record. */
GArray *drain_pending_losses(const struct drain *drain, int64_t now);
void drain_save(const struct drain *drain, struct bytes *out);
bool drain_load(struct drain *drain, struct reader saved);
/* Whether any daemon has released a part of this arena. */
bool drain_has_past(const struct drain *drain);

static inline int64_t drain_time(const struct drain *drain, uint64_t ticks) {
    return clock_convert(drain->clock, (int)drain->view->identity.clock, ticks);
}
