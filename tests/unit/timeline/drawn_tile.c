#include "drawn_tile.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <yajl/yajl_tree.h>

static yajl_val member(yajl_val object, const char *key) {
    yajl_val value = yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any);
    if (!value)
        cr_assert_fail("the header lacks %s", key);
    return value;
}

static void read_row(struct drawn_tile *tile, yajl_val header, yajl_val *row, struct reader cells,
                     double tile_start) {
    reader_take(&cells, (uint64_t)row[3]->u.number.i);
    for (int64_t i = 0; i < row[4]->u.number.i; i++) {
        struct {
            float start, duration;
            uint32_t site, count;
            float busy;
            uint32_t look;
        } cell;
        struct reader bytes = reader_take(&cells, sizeof(cell));
        g_assert(!cells.broken);
        memcpy(&cell, bytes.at, sizeof(cell));
        char site[16];
        snprintf(site, sizeof(site), "%u", cell.site);
        member(member(header, "sites"), site);
        struct drawn_box box = {(uint32_t)row[1]->u.number.i,
                                (uint32_t)row[2]->u.number.i,
                                tile_start + cell.start,
                                cell.duration,
                                cell.busy,
                                cell.site,
                                cell.count,
                                cell.look & 0xffffff,
                                cell.look >> 24};
        g_array_append_val(tile->boxes, box);
    }
}

struct drawn_tile drawn_tile_ask(struct database *database, int64_t process,
                                 struct tile_cache *cache, struct tile_request request) {
    struct error err;
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    CLEANUP(bytes_clear) struct bytes reply = {0};
    if (catalog_new(&catalog, database, &(struct filter){.only_process = process}, &err) < 0 ||
        tile_make(&reply, catalog->processes->pdata[0], cache, &request, &err) < 0)
        cr_assert_fail("%s", err.text);
    uint32_t length;
    memcpy(&length, reply.data, sizeof(length));
    size_t first_cell = sizeof(length) + length;
    g_assert(first_cell % 8 == 0 && first_cell <= reply.length);
    g_autofree char *text = g_strndup((char *)reply.data + sizeof(length), length);
    yajl_val header = yajl_tree_parse(text, NULL, 0);
    struct drawn_tile tile = {g_array_new(FALSE, FALSE, sizeof(struct drawn_box)),
                              member(header, "final")->type == yajl_t_true,
                              member(header, "complete")->type == yajl_t_true};
    yajl_val rows = member(header, "rows"), heights = member(header, "heights");
    for (size_t i = 0; i < rows->u.array.len; i++)
        read_row(&tile, header, rows->u.array.values[i]->u.array.values,
                 reader_of(reply.data + first_cell, reply.length - first_cell),
                 (double)(request.index << (request.level + TILE_SHIFT)));
    for (size_t i = 0; i < heights->u.object.len; i++)
        tile.height = MAX(tile.height, (uint32_t)heights->u.object.values[i]->u.number.i);
    yajl_tree_free(header);
    return tile;
}
