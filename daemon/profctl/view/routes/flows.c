/* /api/flows: the arrows that touch a range of time; see timeline/flows.h. */
#include "timeline/flows.h"
#include "view/route.h"
#include "view/timeline_json.h"

static void write_point(yajl_gen json, const struct flow_point *point, int64_t origin) {
    yajl_gen_integer(json, point->process->id);
    yajl_gen_integer(json, point->track);
    yajl_gen_integer(json, point->time - origin);
}

static int answer_flows(struct route_request *request, struct error *err) {
    int64_t since, until;
    TRY(route_take_number(request, "since", -TRACE_MAX_TIME, TRACE_MAX_TIME, &since, err));
    TRY(route_take_number(request, "until", since, TRACE_MAX_TIME, &until, err));
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(timeline_catalog_new(&catalog, request->database, route_take_runs(request), err));
    catalog->status.interrupted = route_is_abandoned;
    catalog->status.interrupted_data = request;
    int64_t origin = timeline_origin(catalog);
    g_autoptr(GArray) arrows = g_array_new(FALSE, FALSE, sizeof(struct flow_arrow));
    enum flows_found found = flows_find_arrows(catalog, origin + since, origin + until, arrows);
    yajl_gen json = request->json;
    yajl_gen_map_open(json);
    json_member(json, "too_many", CELL_BOOL(found == FLOWS_TOO_MANY));
    json_member(json, "incomplete", CELL_BOOL(found == FLOWS_SOME));
    json_text(json, "arrows");
    yajl_gen_array_open(json);
    for (guint i = 0; i < arrows->len; i++) {
        const struct flow_arrow *arrow = &g_array_index(arrows, struct flow_arrow, i);
        yajl_gen_array_open(json);
        write_point(json, &arrow->from, origin);
        write_point(json, &arrow->to, origin);
        json_text(json, arrow->name);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    return catalog_check(catalog, err);
}

const struct route route_flows = {"/api/flows", ROUTE_DRAWING, answer_flows};
