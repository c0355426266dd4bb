#include "timeline/tile_encoding.h"

#include "base/text.h"
#include "store/read/process_names.h"

#include <inttypes.h>
#include <math.h>
#include <yajl/yajl_gen.h>

static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "cells are written as they lie in memory");

struct box_cell {
    float start, duration;
    uint32_t site, count;
    float busy;
    uint32_t flags_and_color;
};

static double busy_in_cell(const struct box *box, int64_t shown_ns) {
    if (box->flags & BOX_COARSE)
        return (double)box->busy * (double)shown_ns / (double)MAX(box->duration, 1);
    return box->count == 1 && box->flags & (BOX_BEGAN_BEFORE | BOX_GOES_ON) ? 0 : (double)box->busy;
}

static struct box_cell clip_box(const struct tile *tile, const struct box *box) {
    int64_t end = box->start + box->duration;
    int64_t shown_start = MAX(box->start, tile->since), shown_end = MIN(end, tile->until + 1);
    uint32_t flags = box->flags | (box->start < shown_start ? BOX_BEGAN_BEFORE : 0) |
                     (end > shown_end ? BOX_GOES_ON : 0);
    float busy = (float)busy_in_cell(box, shown_end - shown_start);
    /* Rounding up could move the start into the next bucket. */
    float start = (float)(shown_start - tile->since);
    if ((int64_t)start > shown_start - tile->since)
        start = nextafterf(start, 0);
    return (struct box_cell){start, (float)(shown_end - shown_start),     box->site, box->count,
                             busy,  flags << 24 | (box->color & 0xffffff)};
}

static void add_boxes(const struct tile_track *track, const GArray *boxes, struct bytes *cells,
                      GHashTable *sites) {
    uint32_t last_site = 0;
    ARRAY_FOR_EACH(const struct box, box, boxes) {
        struct box_cell cell = clip_box(track->tile, box);
        bytes_add(cells, &cell, sizeof(cell));
        if (box->site != last_site && box->site && !track->kind->has_no_sites)
            g_hash_table_add(sites, GUINT_TO_POINTER(last_site = box->site));
    }
}

static void write_text(yajl_gen json, const char *text) {
    yajl_gen_string(json, (const unsigned char *)text, strlen(text));
}

static void write_rows(const struct tile *tile, yajl_gen json, struct bytes *cells,
                       GHashTable *sites) {
    write_text(json, "rows");
    yajl_gen_array_open(json);
    ARRAY_FOR_EACH(const struct tile_track, track, tile->tracks)
        for (int at = 0; at < TILE_ROWS; at++) {
            const GArray *row = track->rows[at];
            if (!row)
                continue;
            yajl_gen_array_open(json);
            write_text(json, track->kind->name);
            yajl_gen_integer(json, track->key);
            yajl_gen_integer(json, tile->request->first_row + at);
            yajl_gen_integer(json, (long long)cells->length);
            yajl_gen_integer(json, row->len);
            yajl_gen_array_close(json);
            if (track->kind->has_values)
                bytes_add(cells, row->data, row->len * sizeof(struct value_cell));
            else
                add_boxes(track, row, cells, sites);
        }
    yajl_gen_array_close(json);
}

static void write_heights(const struct tile *tile, yajl_gen json) {
    write_text(json, "heights");
    yajl_gen_map_open(json);
    ARRAY_FOR_EACH(const struct tile_track, track, tile->tracks) {
        g_autofree char *name = g_strdup_printf("%s:%" PRIu32, track->kind->name, track->key);
        write_text(json, name);
        yajl_gen_integer(json, track->height);
    }
    yajl_gen_map_close(json);
}

/* Returns whether one of the sites still waits for its name. */
static bool write_sites(const struct tile *tile, yajl_gen json, GHashTable *sites) {
    bool has_nameless = false;
    write_text(json, "sites");
    yajl_gen_map_open(json);
    MAP_FOR_EACH(const void, key, sites) {
        uint32_t id = GPOINTER_TO_UINT(key);
        const char *given = map_get(tile->site_names, id);
        const struct site *site = given ? NULL : process_site(tile->process, id);
        has_nameless |= site && site_is_nameless(site);
        write_text(json, text_integer(id).text);
        yajl_gen_array_open(json);
        write_text(json, site ? site->name : given);
        yajl_gen_integer(json, site ? site->color : 0);
        yajl_gen_array_close(json);
    }
    yajl_gen_map_close(json);
    return has_nameless;
}

void tile_encode(const struct tile *tile, enum tile_state state, struct bytes *out) {
    CLEANUP(bytes_clear) struct bytes cells = {0};
    g_autoptr(GHashTable) sites = map_new(NULL);
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_map_open(json);
    write_rows(tile, json, &cells, sites);
    write_heights(tile, json);
    bool has_nameless = write_sites(tile, json, sites) || tile->awaits_names;
    write_text(json, "final");
    yajl_gen_bool(json, state == TILE_FINAL && !has_nameless);
    write_text(json, "complete");
    yajl_gen_bool(json, state != TILE_GROWING);
    yajl_gen_map_close(json);

    const unsigned char *header;
    size_t length;
    yajl_gen_get_buf(json, &header, &length);
    size_t padding = -(sizeof(uint32_t) + length) % 8;
    bytes_add(out, &(uint32_t){(uint32_t)(length + padding)}, sizeof(uint32_t));
    bytes_add(out, header, length);
    bytes_add(out, "       ", padding);
    bytes_add(out, cells.data, cells.length);
    yajl_gen_free(json);
}
