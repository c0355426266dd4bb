/* /api/slice: the exact times of a box that was picked; see timeline/exact_slice.h. */
#include "timeline/exact_slice.h"
#include "view/route.h"

static int answer_slice(struct route_request *request, struct error *err) {
    struct tile_request tile = {.tracks = route_take(request, "track") ?: "",
                                .tracks_index = request->view->tracks};
    struct box_place place = {.is_wide = route_take(request, "wide") != NULL};
    TRY(route_take_number(request, "level", 0, TILE_MAX_LEVEL, &tile.level, err));
    TRY(route_take_number(request, "row", 0, INT32_MAX, &place.row, err));
    TRY(route_take_number(request, "time", 0, TRACE_MAX_TIME, &place.time, err));
    struct process *process;
    TRY(route_take_process(request, &process, err));
    struct box slice;
    TRY(exact_slice_find(&slice, process, request->view->tiles, tile, place, err));
    yajl_gen json = request->json;
    if (!slice.count) {
        yajl_gen_null(json);
        return 0;
    }
    yajl_gen_map_open(json);
    /* A stored time may be too large for the page's numbers. */
    json_member(json, "offset_ns", CELL_INT(slice.start - place.time));
    json_member(json, "duration_ns", CELL_INT(slice.duration));
    yajl_gen_map_close(json);
    return 0;
}

const struct route route_slice = {"/api/slice", ROUTE_DRAWING, answer_slice};
