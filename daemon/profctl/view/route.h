/* route.h: one path of the viewer's server. A new route is a file in routes/ and a row in router.c.
 * Requests are answered side by side, each on its connection's thread. */
#pragma once

#include "export/serve/http_server.h"
#include "store/db/database.h"
#include "table/table_json.h"
#include "view/view.h"

struct process;

struct route_request {
    struct view *view;
    struct http_exchange *exchange;
    GHashTable *arguments;       /* texts by name; the table owns none of them */
    struct database *database;   /* NULL for ROUTE_PLAIN */
    struct store_reader *reader; /* only for ROUTE_DRAWING */
    struct bytes *body;          /* of the reply */
    yajl_gen json;               /* appends to @body */
};

/* Drawings and questions each have a few turns of their own, which bounds the memory in use, and
 * keeps slow questions from holding up the timeline. */
enum route_kind {
    ROUTE_PLAIN,    /* it is given no connection to the store */
    ROUTE_DRAWING,  /* a reader from the pool, with the catalogs that it has kept */
    ROUTE_QUESTION, /* a new connection, which the question may change */
};

struct route {
    const char *path;
    enum route_kind kind;
    /* On failure the body is dropped, and the code picks the status: -EINVAL is 400, -ENOENT 404.
     */
    int (*answer)(struct route_request *request, struct error *err);
    const char *type; /* of the reply; NULL for JSON */
};

extern const struct route route_page, route_timeline, route_changes, route_tile, route_slice,
    route_flows, route_ask, route_flame, route_histogram, route_source;

/* Removes and returns an argument, or NULL. */
const char *route_take(struct route_request *request, const char *name);
/* The same for one that must be there, and from @least to @most. */
int route_take_number(struct route_request *request, const char *name, int64_t least, int64_t most,
                      int64_t *number, struct error *err);
/* Takes `run`, which lists runs with commas between. Returns NULL for what is running now. */
const char *route_take_runs(struct route_request *request);
/* Takes `process`, for a ROUTE_DRAWING. Its scans stop once the request is abandoned. */
int route_take_process(struct route_request *request, struct process **process, struct error *err);
/* For scan_status.interrupted, with the request as the data. */
bool route_is_abandoned(void *request);
