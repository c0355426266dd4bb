/* ring_reader.h: reads an arena's rings into a trace builder. It copies each record before it
 * checks it. It keeps its own positions in the rings, which are saved with each commit so that a
 * later daemon can resume from them. The producer gets the space back only at
 * ring_reader_release(). */
#pragma once

#include "ring/clock.h"
#include "ring/note_joiner.h"
#include "ring/site_map.h"

/* A process's losses are counted up to this, since SQLite fails a sum that overflows. */
#define RING_READER_MAX_LOSSES (INT64_C(1) << 46)

/* A time limit on one turn of reading. A limit on bytes is not enough, because a pause or a fiber
 * switch costs time for each open zone. */
#define RING_READER_TURN_NS INT64_C(100000000)

/* How far two daemons' maps of the counter, or two processors' counters, may differ. */
#define RING_READER_CLOCK_SLACK_NS INT64_C(1000000)

struct ring_cursor {
    uint64_t position, goal, mark;
    uint32_t block;
    uint32_t thread, fiber, fiber_slot; /* tracks, or 0 */
    uint32_t inline_site, tid;
    uint64_t base_ticks, last_ticks;
    int64_t last_time; /* a later record with an earlier time counts as a clock step */
    uint64_t lost[ARENA_LOSS_KINDS]; /* the losses that RECORD_LOSS has reported */
    bool stops_waiting;              /* for earlier notes; it holds for the next record only */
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

struct ring_reader {
    struct arena_view *view;
    struct builder *builder;
    const struct clock *clock;
    struct site_map sites;
    GArray *rings;      /* of struct ring_cursor */
    GHashTable *fibers; /* of struct fiber_slot, by slot */
    GArray *moved;      /* of struct moved_zone, to be marked when their own ring has been read */
    struct note_joiner notes;
    uint32_t first_ring;
    int64_t clock_steps, losses;
    int crash_signal; /* of the first RECORD_CRASH, or 0 */
};

/* The three arguments must outlive it. */
struct ring_reader *ring_reader_new(struct arena_view *view, struct builder *builder,
                                    const struct clock *clock);
void ring_reader_free(struct ring_reader *ring_reader);
DEFINE_CLEANUP(struct ring_reader *, ring_reader_free)

/* Sets each ring's goal to its head. Fails if a position is impossible. */
int ring_reader_look(struct ring_reader *ring_reader, struct error *err);
/* The bytes between the positions and the goals. */
uint64_t ring_reader_backlog(const struct ring_reader *ring_reader);
/* Remembers the current goals. The next function says whether reading has reached them. */
void ring_reader_save_goals(struct ring_reader *ring_reader);
bool ring_reader_is_past_saved_goals(const struct ring_reader *ring_reader);
/* Reads towards the goals. It stops after about @budget bytes, RING_READER_TURN_NS, or a few
 * thousand new names and tracks. On failure, the events before the fault are kept. */
int ring_reader_read(struct ring_reader *ring_reader, uint64_t budget, struct error *err);
void ring_reader_release(const struct ring_reader *ring_reader);

/* Losses that the producer has counted but not yet written; an array of struct loss_record. */
GArray *ring_reader_pending_losses(const struct ring_reader *ring_reader, int64_t now);
void ring_reader_save(const struct ring_reader *ring_reader, struct bytes *out);
bool ring_reader_load(struct ring_reader *ring_reader, struct reader saved);
/* Whether any daemon has released a part of this arena. */
bool ring_reader_has_past(const struct ring_reader *ring_reader);

static inline int64_t ring_reader_time(const struct ring_reader *ring_reader, uint64_t ticks) {
    return clock_convert(ring_reader->clock, (int)ring_reader->view->identity.clock, ticks);
}
