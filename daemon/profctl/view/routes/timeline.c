/* /api/timeline: the runs, processes and tracks to show. */
#include "view/route.h"
#include "view/timeline_cache.h"

static int answer_timeline(struct route_request *request, struct error *err) {
    struct timeline_state state;
    yajl_gen_map_open(request->json);
    TRY(timeline_cache_read(request->view->timelines, route_take_runs(request), request->json,
                            &state, err));
    timeline_state_write(&state, request->json);
    yajl_gen_map_close(request->json);
    return 0;
}

const struct route route_timeline = {"/api/timeline", ROUTE_PLAIN, answer_timeline};
