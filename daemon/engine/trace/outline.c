#include "trace/outline.h"

#include "base/map.h"

/* An outline that limits itself may have this many boxes, two more for each row, and one more for
 * every ITEMS_A_BOX items. */
enum { FREE_BOXES = 2048, ITEMS_A_BOX = 64 };
/* A full window is never stored at a lower level, so finer boxes would be wasted work. */
enum { FIRST_LIMITED_LEVEL = 13 };

static void track_free(void *data) {
    struct outline_track *track = data;
    for (uint32_t i = 0; i < track->n_rows; i++)
        g_free(track->rows[i].boxes);
    g_free(track->rows);
    g_free(track);
}

struct outline *outline_new(int level) {
    struct outline *outline = g_new(struct outline, 1);
    *outline = (struct outline){.level = level, .tracks = map_new(track_free)};
    return outline;
}

struct outline *outline_new_limited(void) {
    struct outline *outline = outline_new(FIRST_LIMITED_LEVEL);
    outline->limits_itself = true;
    return outline;
}

void outline_free(struct outline *outline) {
    if (!outline)
        return;
    g_hash_table_unref(outline->tracks);
    g_free(outline);
}

size_t outline_bytes(const struct outline *outline) {
    enum { OUTLINE_BYTES = 256, TRACK_BYTES = 64 };
    return OUTLINE_BYTES + g_hash_table_size(outline->tracks) * (size_t)TRACK_BYTES +
           outline->n_rows * sizeof(struct outline_row) + outline->n_boxes * 2 * sizeof(struct box);
}

struct outline_track *outline_track(struct outline *outline, uint64_t id, uint32_t n_rows) {
    struct outline_track *track = outline->last_track;
    if (G_UNLIKELY(!track || track->id != id)) {
        outline->last_track = track = map_ensure(outline->tracks, id, sizeof(*track));
        track->id = id;
    }
    if (G_LIKELY(n_rows <= track->n_rows))
        return track;
    n_rows = MAX(n_rows, MIN(track->n_rows + track->n_rows / 4, OUTLINE_MAX_ROWS));
    track->rows = g_renew(struct outline_row, track->rows, n_rows);
    memset(track->rows + track->n_rows, 0, (n_rows - track->n_rows) * sizeof(*track->rows));
    outline->n_rows += n_rows - track->n_rows;
    track->n_rows = n_rows;
    return track;
}

static inline void append(struct outline *outline, struct outline_row *row, const struct box *box) {
    outline->n_items += box->count;
    if (row->n_boxes && box_can_fold(&row->boxes[row->n_boxes - 1], box, outline->level))
        return box_fold(&row->boxes[row->n_boxes - 1], box);
    if (G_UNLIKELY(row->n_boxes == row->capacity))
        row->boxes = g_renew(struct box, row->boxes, row->capacity = MAX(2 * row->capacity, 1));
    row->boxes[row->n_boxes++] = *box;
    outline->n_boxes++;
}

static inline void seal_row(struct outline *outline, struct outline_row *row) {
    if (row->bucket_end)
        append(outline, row, &row->last);
    row->bucket_end = 0;
}

void outline_seal(struct outline *outline) {
    MAP_FOR_EACH(struct outline_track, track, outline->tracks)
        for (uint32_t i = 0; i < track->n_rows; i++)
            seal_row(outline, &track->rows[i]);
}

static void coarsen_row(struct outline *outline, struct outline_row *row, int level) {
    if (row->n_boxes < 2)
        return;
    struct box *kept = row->boxes, *end = row->boxes + row->n_boxes;
    for (const struct box *box = kept + 1; box < end; box++)
        if (box_can_fold(kept, box, level))
            box_fold(kept, box);
        else
            *++kept = *box;
    outline->n_boxes -= (size_t)(end - ++kept);
    row->n_boxes = (uint32_t)(kept - row->boxes);
    if (row->capacity > 4 * row->n_boxes)
        row->boxes = g_renew(struct box, row->boxes, row->capacity = 2 * row->n_boxes);
}

void outline_coarsen(struct outline *outline, int level) {
    outline_seal(outline);
    if (level <= outline->level)
        return;
    outline->level = level;
    MAP_FOR_EACH(struct outline_track, track, outline->tracks)
        for (uint32_t i = 0; i < track->n_rows; i++)
            coarsen_row(outline, &track->rows[i], level);
}

int64_t outline_start(const struct outline *outline) {
    int64_t start = INT64_MAX;
    MAP_FOR_EACH(const struct outline_track, track, outline->tracks)
        for (const struct outline_row *row = track->rows; row < track->rows + track->n_rows; row++)
            if (row->n_boxes)
                start = MIN(start, row->boxes[0].start >> outline->level << outline->level);
    return start;
}

static inline bool is_too_large(const struct outline *outline) {
    return outline->n_boxes > FREE_BOXES + 2 * outline->n_rows + outline->n_items / ITEMS_A_BOX &&
           outline->limits_itself && outline->level < OUTLINE_MAX_LEVEL;
}

static inline void start_box(struct outline *outline, struct outline_row *row,
                             const struct box *box) {
    seal_row(outline, row);
    if (box_is_wide(box, outline->level)) {
        append(outline, row, box);
    } else {
        row->last = *box;
        row->bucket_end = ((box->start >> outline->level) + 1) << outline->level;
    }
    while (G_UNLIKELY(is_too_large(outline)))
        outline_coarsen(outline, outline->level + 1);
}

void outline_row_add(struct outline *outline, struct outline_row *row, const struct box *box) {
    if (row->bucket_end && box_can_fold(&row->last, box, outline->level))
        box_fold(&row->last, box);
    else
        start_box(outline, row, box);
}

static G_GNUC_NO_INLINE void start_plain_box(struct outline *outline, struct outline_row *row,
                                             int64_t start, int64_t duration, uint32_t site) {
    start_box(outline, row, &(struct box){start, duration, duration, 1, site});
}

void outline_row_add_longer(struct outline *outline, struct outline_row *row, int64_t start,
                            int64_t duration, uint32_t site) {
    if (start >= row->bucket_end || duration >> outline->level)
        return start_plain_box(outline, row, start, duration, site);
    row->last = (struct box){start, duration, row->last.busy + duration, row->last.count + 1, site};
}

void outline_add(struct outline *outline, uint64_t track, uint32_t row, const struct box *box) {
    outline_row_add(outline, &outline_track(outline, track, row + 1)->rows[row], box);
}
