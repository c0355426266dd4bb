#include "trace/value_outline.h"

#include "base/compress.h"
#include "base/map.h"
#include "trace/outline.h"

#include <math.h>

enum { FREE_CELLS = 4096, VALUES_A_CELL = 16 };

struct value_outline *value_outline_new(void) {
    struct value_outline *outline = g_new0(struct value_outline, 1);
    outline->tracks = map_new((GDestroyNotify)g_array_unref);
    return outline;
}

void value_outline_free(struct value_outline *outline) {
    if (outline)
        g_hash_table_unref(outline->tracks);
    g_free(outline);
}

/* Returns false if the two are in different buckets. */
static bool fold(struct outlined_value *into, const struct outlined_value *cell, int level) {
    if (into->time >> level != cell->time >> level)
        return false;
    *into = (struct outlined_value){cell->time, MIN(into->min, cell->min),
                                    MAX(into->max, cell->max), cell->last};
    return true;
}

static void coarsen(struct value_outline *outline, int level) {
    outline->level = level;
    MAP_FOR_EACH(GArray, cells, outline->tracks) {
        struct outlined_value *all = (struct outlined_value *)cells->data;
        guint last = 0;
        for (guint i = 1; i < cells->len; i++)
            if (!fold(&all[last], &all[i], level))
                all[++last] = all[i];
        outline->n_cells -= cells->len - (last + 1);
        g_array_set_size(cells, last + 1);
    }
}

static bool can_shrink(const struct value_outline *outline) {
    return outline->n_cells > 2 * (size_t)g_hash_table_size(outline->tracks) &&
           outline->level < OUTLINE_MAX_LEVEL;
}

/* Returns false, and adds nothing, if @cell is earlier than the track's last. */
static bool add_cell(struct value_outline *outline, uint64_t track, struct outlined_value cell) {
    GArray *cells = map_get(outline->tracks, track);
    struct outlined_value *last =
        cells ? &g_array_index(cells, struct outlined_value, cells->len - 1) : NULL;
    if (last && cell.time < last->time)
        return false;
    if (last && fold(last, &cell, outline->level))
        return true;
    if (!cells)
        map_set(outline->tracks, track, cells = g_array_new(FALSE, FALSE, sizeof(cell)));
    g_array_append_val(cells, cell);
    outline->n_cells++;
    return true;
}

void value_outline_add(struct value_outline *outline, uint64_t track, int64_t time, double value) {
    add_cell(outline, track, (struct outlined_value){time, value, value, value});
    outline->n_values++;
    while (outline->n_cells > FREE_CELLS + outline->n_values / VALUES_A_CELL && can_shrink(outline))
        coarsen(outline, outline->level + 1);
}

/* Up to here, the difference of two whole numbers is exact. */
static bool is_whole(double value) {
    return fabs(value) < 0x1p52 && value == (double)(int64_t)value;
}

/* An even number is twice the signed difference from @near. After a 1 come the double's bytes. */
static void write_value(struct bytes *out, double value, double near) {
    if (value == near || (is_whole(value) && is_whole(near)))
        return bytes_add_signed(out, 2 * (int64_t)(value - near));
    bytes_add_signed(out, 1);
    bytes_add(out, &value, sizeof(value));
}

static double read_value(struct reader *in, double near) {
    int64_t number = reader_signed(in);
    double value = near + (double)number / 2;
    struct reader bytes = reader_take(in, number == 1 ? sizeof(value) : 0);
    memcpy(&value, bytes.at, reader_left(&bytes));
    in->broken |= !isfinite(value);
    return value;
}

/* The level, then each track's id and number of cells. A cell is its time less the one before, then
 * its last, min and max. */
static void encode(const struct value_outline *outline, struct bytes *blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    bytes_add_unsigned(&plain, (uint64_t)outline->level);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, outline->tracks);
    for (void *id, *value; g_hash_table_iter_next(&iter, &id, &value);) {
        const GArray *cells = value;
        bytes_add_unsigned(&plain, GPOINTER_TO_SIZE(id));
        bytes_add_unsigned(&plain, cells->len);
        struct outlined_value before = {0};
        ARRAY_FOR_EACH(const struct outlined_value, cell, cells) {
            bytes_add_unsigned(&plain, (uint64_t)(cell->time - before.time));
            write_value(&plain, cell->last, before.last);
            write_value(&plain, cell->min, cell->last);
            write_value(&plain, cell->max, cell->last);
            before = *cell;
        }
    }
    compress_append(blob, plain.data, plain.length, COMPRESS_REPEATS);
}

void value_outline_save(struct value_outline *outline, size_t budget, struct bytes *blob) {
    size_t start = blob->length;
    for (encode(outline, blob); blob->length - start > budget && can_shrink(outline);
         encode(outline, blob)) {
        size_t wanted = outline->n_cells * budget / (blob->length - start);
        while (outline->n_cells > wanted && can_shrink(outline))
            coarsen(outline, outline->level + 1);
        blob->length = start;
    }
}

bool value_outline_load(struct value_outline *outline, struct reader blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&blob, &plain))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    int level = (int)reader_at_most(&in, OUTLINE_MAX_LEVEL);
    if (level > outline->level)
        coarsen(outline, level);
    while (reader_left(&in) && !in.broken) {
        uint64_t track = reader_unsigned(&in);
        struct outlined_value cell = {0};
        for (uint64_t count = reader_unsigned(&in); count > 0 && !in.broken; count--) {
            cell.time += (int64_t)reader_at_most(&in, (uint64_t)(INT64_MAX / 2 - cell.time));
            cell.last = read_value(&in, cell.last);
            cell.min = read_value(&in, cell.last);
            cell.max = read_value(&in, cell.last);
            in.broken = in.broken || !add_cell(outline, track, cell);
        }
    }
    return !in.broken;
}
