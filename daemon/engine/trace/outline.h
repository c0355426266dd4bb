/* outline.h: the boxes of some tracks at one level, row by row. An outline can be folded to a
 * higher level, and joined to the one that follows it in time. Either gives the boxes that the
 * single items would have given. For zones, a row is a depth. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "trace/box.h"

enum { OUTLINE_MAX_LEVEL = 60, OUTLINE_MAX_ROWS = 1 << 16 };

struct outline_row {
    /* The box of the last bucket stays here, and not in `boxes`, until outline_seal(). */
    int64_t bucket_end; /* 0 if `last` is empty */
    struct box last;
    struct box *boxes;
    uint32_t n_boxes, capacity;
};

struct outline_track {
    uint64_t id;
    struct outline_row *rows;
    uint32_t n_rows;
};

struct outline {
    int level;
    bool limits_itself;
    GHashTable *tracks; /* of struct outline_track */
    struct outline_track *last_track;
    size_t n_boxes, n_rows, n_items;
};

struct outline *outline_new(int level);
/* An outline that raises its own level, so as to keep about one box for a few dozen items. */
struct outline *outline_new_limited(void);
void outline_free(struct outline *outline);
DEFINE_CLEANUP(struct outline *, outline_free)
/* About how much memory it holds. */
size_t outline_bytes(const struct outline *outline);

/* The track's rows may move at the next call for the same track. */
struct outline_track *outline_track(struct outline *outline, uint64_t id, uint32_t n_rows);
/* The items of a row must come in time order, and their times must not be negative. */
void outline_add(struct outline *outline, uint64_t track, uint32_t row, const struct box *box);
void outline_row_add(struct outline *outline, struct outline_row *row, const struct box *box);
void outline_row_add_longer(struct outline *outline, struct outline_row *row, int64_t start,
                            int64_t duration, uint32_t site);

/* outline_row_add() for one item that has no colour, flags or rank. */
static inline void outline_row_add_plain(struct outline *outline, struct outline_row *row,
                                         int64_t start, int64_t duration, uint32_t site) {
    /* With G_LIKELY, GCC 12 moves the usual case out of line. */
    if (__builtin_expect(start < row->bucket_end, 1) &&
        __builtin_expect(duration <= row->last.duration, 1)) {
        row->last.count++;
        row->last.busy += duration;
    } else {
        outline_row_add_longer(outline, row, start, duration, site);
    }
}

/* Call it before reading the rows. More items may be added afterwards. */
void outline_seal(struct outline *outline);
/* Folds the boxes to @level, unless that is lower than the outline's. Leaves the outline sealed. */
void outline_coarsen(struct outline *outline, int level);
/* The start of a sealed outline's first box, rounded down to its bucket; or INT64_MAX. */
int64_t outline_start(const struct outline *outline);

/* Replaces @out with the outline, which is coarsened until it takes @budget bytes at most. It takes
 * more if @max_level is reached, or if the rows have hardly more than a box each. Returns the saved
 * level.
 *
 * Counts, and wide boxes, are kept exactly. A narrow box's start is rounded down to its bucket, its
 * duration down by less than 1/16, and its `busy` by 1/32 at most. No box may be coarse. */
int outline_save(struct outline *outline, size_t budget, int max_level, struct bytes *out);
/* Adds a saved outline that follows @outline in time, and coarsens @outline to that one's level.
 * Leaves it sealed. Returns false if @blob is damaged. */
bool outline_load(struct outline *outline, struct reader blob);
