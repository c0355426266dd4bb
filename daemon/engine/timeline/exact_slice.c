#include "timeline/exact_slice.h"

#include "base/map.h"

/* The wide box at @time, or the narrow one of its bucket. */
static struct box box_at(const GArray *boxes, int level, int64_t time, bool is_wide) {
    struct box found = {0};
    ARRAY_FOR_EACH(const struct box, box, boxes)
        if (box_is_wide(box, level) == is_wide &&
            (is_wide ? box->start <= time && time <= box->start + box->duration
                     : box->start >> level == time >> level) &&
            !(found.flags & BOX_GOES_ON))
            found = *box;
    return found;
}

/* The longest box that starts from @since on, and is shorter than @limit. */
static struct box longest_box(const GArray *boxes, int64_t since, int64_t limit) {
    struct box found = {0};
    ARRAY_FOR_EACH(const struct box, box, boxes)
        if (box->start >= since && box->start < since + limit && box->duration < limit &&
            (!found.count || box->duration > found.duration))
            found = *box;
    return found;
}

static struct box box_starting_at(const GArray *boxes, int level, int64_t start) {
    ARRAY_FOR_EACH(const struct box, box, boxes)
        if (box->start == start && box_is_wide(box, level))
            return *box;
    return (struct box){0};
}

struct search {
    struct process *process;
    struct tile_cache *cache;
    struct tile_request request;
    GArray *boxes; /* of the row, in the tile that was read last */
};

static void search_clear(struct search *search) {
    g_array_unref(search->boxes);
}

static int read_tile(struct search *search, int level, int64_t time, struct error *err) {
    search->request.level = level;
    search->request.index = time >> (level + TILE_SHIFT);
    return tile_read_row(g_array_set_size(search->boxes, 0), search->process, search->cache,
                         &search->request, err);
}

int exact_slice_find(struct box *slice, struct process *process, struct tile_cache *cache,
                     struct tile_request request, struct box_place place, struct error *err) {
    request.first_row = place.row;
    __attribute__((cleanup(search_clear))) struct search search = {
        process, cache, request, g_array_new(FALSE, FALSE, sizeof(struct box))};
    int level = (int)request.level;
    TRY(read_tile(&search, level, place.time, err));
    struct box box = box_at(search.boxes, level, place.time, place.is_wide);
    /* Only a wide box is exact. A narrow one's bucket is one tile of a lower level. */
    while (box.count && level > 0 && !box_is_wide(&box, level)) {
        int64_t bucket = INT64_C(1) << level;
        level = MAX(level - TILE_SHIFT, 0);
        TRY(read_tile(&search, level, box.start, err));
        box = longest_box(search.boxes, box.start & -bucket, bucket);
    }
    /* A tile reads only a little past its end, so go on with wider ones. */
    for (int64_t known = 0; box.flags & BOX_GOES_ON && box.duration > known;) {
        known = box.duration;
        level = MIN((int)g_bit_storage((gulong)known) - 1, TILE_MAX_LEVEL);
        TRY(read_tile(&search, level, box.start + known - 1, err));
        box = box_starting_at(search.boxes, level, box.start);
    }
    *slice = box.flags & BOX_COARSE ? (struct box){0} : box;
    return 0;
}
