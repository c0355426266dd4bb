#include "timeline/gap_tiles.h"

#include "store/outlines/gap_rows.h"

enum tile_state gap_tiles_fill(struct tile *tile, GPtrArray *tracks) {
    for (enum gap_sort sort = 0; sort < GAP_SORTS; sort++) {
        g_autoptr(GArray) gaps = gap_rows_read(tile->process, sort, tile->since, tile->until);
        ARRAY_FOR_EACH(const struct gap_row, gap, gaps)
            POINTERS_FOR_EACH(struct tile_track, track, tracks)
                tile_add_box(track, sort,
                             (struct box){gap->start, gap->end - gap->start,
                                          .site = (uint32_t)MIN(gap->number, UINT32_MAX),
                                          .flags = (uint8_t)(gap->detail << BOX_DETAIL_SHIFT)});
    }
    return tile_process_has_ended(tile) ? TILE_FINAL : TILE_GROWING;
}
