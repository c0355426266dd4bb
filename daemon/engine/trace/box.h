/* box.h: what a timeline draws on a row: one item, or several that are too narrow to tell apart.
 *
 * At a level L, time is cut into buckets of 2^L ns. An item that lasts a bucket or more is wide,
 * and keeps its own box. The others are folded into one box for the bucket in which they start. So
 * the boxes of one level can be folded into those of any higher level. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum box_flags {
    BOX_BEGAN_BEFORE = 1,
    BOX_GOES_ON = 2,    /* past the tile's end, or it is still open */
    BOX_UNFINISHED = 4, /* its true end is unknown, or was on another track */
    /* It stands for `count` items that lie somewhere in its time. It is never folded. */
    BOX_COARSE = 8,
    BOX_DETAIL_SHIFT = 4, /* the higher bits mean what the track's kind says */
};

/* Apart from `count` and `busy`, a folded box describes its longest item. */
struct box {
    int64_t start, duration;
    int64_t busy; /* the sum of the items' durations */
    uint32_t count, site;
    uint32_t color; /* of this one item, or 0 */
    uint8_t flags;
    uint8_t rank; /* in folding, an item of a higher rank counts as longer */
};

static inline bool box_is_wide(const struct box *box, int level) {
    return box->duration >> level > 0 || box->flags & BOX_COARSE;
}

/* Whether @a and @b belong in one box. */
static inline bool box_can_fold(const struct box *a, const struct box *b, int level) {
    return a->start >> level == b->start >> level && !box_is_wide(a, level) &&
           !box_is_wide(b, level);
}

/* Of two items that are equally long, @into keeps its own. */
static inline void box_fold(struct box *into, const struct box *box) {
    int64_t busy = into->busy + box->busy;
    uint32_t count = into->count + box->count;
    if (box->rank != into->rank ? box->rank > into->rank : box->duration > into->duration)
        *into = *box;
    into->busy = busy < INT64_MAX / 2 ? busy : INT64_MAX / 2;
    into->count = count < box->count ? UINT32_MAX : count;
}
