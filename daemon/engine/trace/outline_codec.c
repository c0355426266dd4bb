/* A stored outline is seven zstd frames. The first has the level, and for each track its id and the
 * number of boxes in each row. The next five are columns, with a byte for each box that needs one:
 *
 *     places     how many buckets after the row's last box it starts; whether it is wide, and
 *                whether it has a colour, flags or a rank
 *     counts     of a narrow box
 *     durations  of a narrow box, rounded down to five bits, and relative to the bucket
 *     loads      `busy` of a narrow box with several items, rounded to five bits, and relative to
 *                its duration
 *     sites      0 for one that is new to the row, or else its place among the row's sites
 *
 * The last frame has the rest as varints: what passes 254 in a column, each new site, a wide box's
 * exact start and duration, and the colours, flags and ranks. */
#include "base/compress.h"
#include "base/map.h"
#include "trace/event.h"
#include "trace/outline.h"

enum { ROWS, PLACES, COUNTS, DURATIONS, LOADS, SITES, REST, PARTS };
enum { IS_WIDE = 1, HAS_DETAILS = 2, PLACE_SHIFT = 2, GOES_ON_IN_REST = 255, ROW_SITES = 64 };
/* A box seldom takes less, so a level with more boxes than that allows is not tried. */
enum { LEAST_BOX_BYTES = 2 };

/* The sites that a row has had. Once it is full, each new one replaces the oldest. */
struct row_sites {
    uint32_t sites[ROW_SITES], count;
};

/* A number's exponent and its next four bits. Codes are in the order of their numbers. */
static uint64_t code_of(int64_t number) {
    if (number < 32)
        return (uint64_t)number;
    int shift = 59 - __builtin_clzll((uint64_t)number);
    return 16 * (uint64_t)shift + (uint64_t)(number >> shift);
}

static int64_t number_of(uint64_t code) {
    return code < 32 ? (int64_t)code : (int64_t)(16 + code % 16) << (code / 16 - 1);
}

static uint64_t nearest_code(int64_t number) {
    uint64_t code = code_of(number);
    return code + (number - number_of(code) > number_of(code + 1) - number);
}

static uint64_t zigzag(int64_t number) {
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline void put(struct bytes *parts, int column, uint64_t value) {
    parts[column].data[parts[column].length++] = (uint8_t)MIN(value, GOES_ON_IN_REST);
    if (G_UNLIKELY(value >= GOES_ON_IN_REST))
        bytes_add_unsigned(&parts[REST], value - GOES_ON_IN_REST);
}

static void put_site(struct bytes *parts, struct row_sites *known, uint32_t site) {
    for (uint32_t i = 0; i < MIN(known->count, ROW_SITES); i++)
        if (known->sites[i] == site)
            return put(parts, SITES, i + 1);
    put(parts, SITES, 0);
    bytes_add_unsigned(&parts[REST], site);
    known->sites[known->count++ % ROW_SITES] = site;
}

/* @first_bucket is that of the first box of the row before, and becomes this row's. */
static void put_row(struct bytes *parts, const struct outline_row *row, int level,
                    int64_t *first_bucket) {
    bytes_add_unsigned(&parts[ROWS], row->n_boxes);
    if (row->n_boxes == 0)
        return;
    int64_t bucket = row->boxes[0].start >> level;
    bytes_add_signed(&parts[ROWS], bucket - *first_bucket);
    *first_bucket = bucket;
    struct row_sites known;
    known.count = 0;
    for (const struct box *box = row->boxes, *end = box + row->n_boxes; box < end; box++) {
        bool is_wide = box_is_wide(box, level), has_details = box->color || box->flags || box->rank;
        put(parts, PLACES,
            zigzag((box->start >> level) - bucket) << PLACE_SHIFT | (is_wide ? IS_WIDE : 0) |
                (has_details ? HAS_DETAILS : 0));
        bucket = (box->start + (is_wide ? box->duration : 0)) >> level;
        if (is_wide) {
            bytes_add_unsigned(&parts[REST], (uint64_t)box->start & ((UINT64_C(1) << level) - 1));
            bytes_add_unsigned(&parts[REST], (uint64_t)box->duration);
        } else {
            uint64_t code = code_of(box->duration);
            put(parts, COUNTS, box->count);
            put(parts, DURATIONS, code_of(INT64_C(1) << level) - code);
            if (box->count > 1)
                put(parts, LOADS, MAX(nearest_code(MIN(box->busy, TRACE_MAX_TIME)), code) - code);
        }
        put_site(parts, &known, box->site);
        if (has_details) {
            bytes_add_unsigned(&parts[REST], box->flags | box->rank << 8);
            bytes_add_unsigned(&parts[REST], box->color);
        }
    }
}

static int compare_tracks(gconstpointer left, gconstpointer right) {
    const struct outline_track *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void encode(const struct outline *outline, struct bytes *out) {
    struct bytes parts[PARTS] = {0};
    for (int column = PLACES; column < REST; column++)
        bytes_reserve(&parts[column], outline->n_boxes);
    bytes_add_unsigned(&parts[ROWS], (uint64_t)outline->level);
    g_autoptr(GList) tracks = g_list_sort(g_hash_table_get_values(outline->tracks), compare_tracks);
    uint64_t last_id = 0;
    int64_t first_bucket = 0;
    for (const GList *each = tracks; each; each = each->next) {
        const struct outline_track *track = each->data;
        uint32_t n_rows = track->n_rows;
        while (n_rows > 0 && track->rows[n_rows - 1].n_boxes == 0)
            n_rows--;
        if (n_rows == 0)
            continue;
        bytes_add_unsigned(&parts[ROWS], track->id - last_id);
        bytes_add_unsigned(&parts[ROWS], n_rows);
        last_id = track->id;
        for (uint32_t i = 0; i < n_rows; i++)
            put_row(parts, &track->rows[i], outline->level, &first_bucket);
    }
    /* In short rows, a box's neighbours are its parent and its child, which are much alike. */
    bool has_short_rows = outline->n_boxes < 4 * outline->n_rows;
    for (int part = 0; part < PARTS; part++) {
        bool repeats = has_short_rows || part == ROWS || part == REST;
        compress_append(out, parts[part].data, parts[part].length,
                        repeats ? COMPRESS_REPEATS : COMPRESS_NOISE);
        bytes_clear(&parts[part]);
    }
}

static size_t count_used_rows(const struct outline *outline) {
    size_t count = 0;
    MAP_FOR_EACH(const struct outline_track, track, outline->tracks)
        for (uint32_t i = 0; i < track->n_rows; i++)
            count += track->rows[i].n_boxes > 0;
    return count;
}

/* Once the rows have about a box each, a higher level saves only by making wide boxes narrow. That
 * is worth the lost detail only if it saves much, as in a deep recursion. */
static int try_max_level(struct outline *outline, int max_level, struct bytes *out) {
    int level = outline->level;
    CLEANUP(bytes_clear) struct bytes coarse = {0};
    outline_coarsen(outline, max_level);
    encode(outline, &coarse);
    if (coarse.length > out->length / 2)
        return level;
    out->length = 0;
    bytes_add(out, coarse.data, coarse.length);
    return outline->level;
}

int outline_save(struct outline *outline, size_t budget, int max_level, struct bytes *out) {
    outline_seal(outline);
    size_t few_boxes = count_used_rows(outline) * 3 / 2;
    for (out->length = 0; outline->n_boxes > 0; outline_coarsen(outline, outline->level + 1)) {
        bool is_last = outline->level >= max_level || outline->n_boxes <= few_boxes;
        if (!is_last && outline->n_boxes * LEAST_BOX_BYTES > budget)
            continue;
        out->length = 0;
        encode(outline, out);
        if (out->length <= budget || outline->level >= max_level)
            return outline->level;
        if (is_last)
            return try_max_level(outline, max_level, out);
    }
    return 0;
}

static inline uint64_t get(struct reader *parts, int column, uint64_t limit) {
    struct reader *in = &parts[column];
    uint64_t value = in->at < in->end ? *in->at++ : UINT64_MAX;
    if (value == GOES_ON_IN_REST)
        value += reader_at_most(&parts[REST], limit);
    parts[REST].broken |= value > limit;
    return value > limit ? 0 : value;
}

static uint32_t get_site(struct reader *parts, struct row_sites *known) {
    uint64_t place = get(parts, SITES, MIN(known->count, ROW_SITES));
    if (place)
        return known->sites[place - 1];
    return known->sites[known->count++ % ROW_SITES] =
               (uint32_t)reader_at_most(&parts[REST], UINT32_MAX);
}

/* Returns a time's bucket, or marks the blob as broken. */
static int64_t step_bucket(struct reader *parts, int64_t bucket, int64_t step, int level) {
    parts[REST].broken |= step < -bucket || step > (TRACE_MAX_TIME >> level) - bucket;
    return parts[REST].broken ? 0 : bucket + step;
}

static struct box get_box(struct reader *parts, int level, int64_t *bucket,
                          struct row_sites *known) {
    uint64_t head = get(parts, PLACES, UINT64_MAX - GOES_ON_IN_REST), step = head >> PLACE_SHIFT;
    *bucket = step_bucket(parts, *bucket, (int64_t)(step >> 1 ^ -(step & 1)), level);
    struct box box = {.start = *bucket << level, .count = 1};
    if (head & IS_WIDE) {
        box.start += (int64_t)reader_at_most(&parts[REST], (UINT64_C(1) << level) - 1);
        box.busy = box.duration = (int64_t)reader_at_most(&parts[REST], TRACE_MAX_TIME);
        *bucket = (box.start + box.duration) >> level;
    } else {
        uint64_t count = get(parts, COUNTS, UINT32_MAX), widest = code_of(INT64_C(1) << level);
        uint64_t code = widest - get(parts, DURATIONS, widest);
        box.count = (uint32_t)MAX(count, 1);
        box.duration = number_of(code);
        box.busy = count > 1 ? number_of(code + get(parts, LOADS, code_of(TRACE_MAX_TIME) - code))
                             : box.duration;
    }
    box.site = get_site(parts, known);
    if (head & HAS_DETAILS) {
        uint64_t flags = reader_at_most(&parts[REST], UINT16_MAX);
        box.flags = (uint8_t)flags;
        box.rank = (uint8_t)(flags >> 8);
        box.color = (uint32_t)reader_at_most(&parts[REST], UINT32_MAX);
    }
    parts[REST].broken |= box_is_wide(&box, level) != !!(head & IS_WIDE) ||
                          box.flags & BOX_COARSE || box.duration > TRACE_MAX_TIME - box.start;
    return box;
}

static bool decode(struct outline *outline, struct reader *parts) {
    struct reader *rows = &parts[ROWS];
    int level = (int)reader_at_most(rows, OUTLINE_MAX_LEVEL);
    outline_coarsen(outline, level);
    uint64_t id = 0;
    int64_t first_bucket = 0;
    while (reader_left(rows) && !rows->broken && !parts[REST].broken) {
        id += reader_unsigned(rows);
        uint32_t n_rows =
            (uint32_t)reader_at_most(rows, MIN(reader_left(rows), (size_t)OUTLINE_MAX_ROWS));
        const struct outline_track *track = outline_track(outline, id, n_rows);
        for (uint32_t i = 0; i < n_rows; i++) {
            uint64_t n_boxes = reader_at_most(rows, reader_left(&parts[PLACES]));
            if (n_boxes)
                first_bucket = step_bucket(parts, first_bucket, reader_signed(rows), level);
            struct row_sites known;
            known.count = 0;
            for (int64_t bucket = first_bucket; n_boxes-- > 0 && !parts[REST].broken;) {
                struct box box = get_box(parts, level, &bucket, &known);
                if (!parts[REST].broken)
                    outline_row_add(outline, &track->rows[i], &box);
            }
        }
    }
    outline_seal(outline);
    return !rows->broken && !parts[REST].broken;
}

bool outline_load(struct outline *outline, struct reader blob) {
    if (!reader_left(&blob))
        return true;
    struct bytes plain[PARTS] = {0};
    struct reader parts[PARTS];
    bool intact = true;
    for (int part = 0; part < PARTS; part++) {
        intact = intact && compress_read(&blob, &plain[part]);
        parts[part] = reader_of(plain[part].data, plain[part].length);
    }
    intact = intact && decode(outline, parts);
    for (int part = 0; part < PARTS; part++)
        bytes_clear(&plain[part]);
    return intact;
}
