/* /api/tile: the drawing of some tracks of a process; see timeline/tile.h. */
#include "timeline/tile.h"
#include "view/route.h"

static int answer_tile(struct route_request *request, struct error *err) {
    struct tile_request tile = {.tracks = route_take(request, "tracks") ?: "",
                                .match = route_take(request, "match"),
                                .where = route_take(request, "where"),
                                .tracks_index = request->view->tracks};
    TRY(route_take_number(request, "level", 0, TILE_MAX_LEVEL, &tile.level, err));
    TRY(route_take_number(request, "index", 0, INT64_MAX, &tile.index, err));
    if (g_hash_table_contains(request->arguments, "first_row"))
        TRY(route_take_number(request, "first_row", 0, INT32_MAX, &tile.first_row, err));
    struct process *process;
    TRY(route_take_process(request, &process, err));
    return tile_make(request->body, process, request->view->tiles, &tile, err);
}

const struct route route_tile = {"/api/tile", ROUTE_DRAWING, answer_tile,
                                 "application/octet-stream"};
