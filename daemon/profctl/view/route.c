#include "view/route.h"

#include "view/store_pool.h"

#include <errno.h>
#include <inttypes.h>

const char *route_take(struct route_request *request, const char *name) {
    const char *value = g_hash_table_lookup(request->arguments, name);
    g_hash_table_remove(request->arguments, name);
    return value;
}

int route_take_number(struct route_request *request, const char *name, int64_t least, int64_t most,
                      int64_t *number, struct error *err) {
    const char *text = route_take(request, name);
    if (!text || !g_ascii_string_to_signed(text, 10, least, most, number, NULL))
        return error_set(err, -EINVAL, "%s takes a number from %" PRId64 " to %" PRId64, name,
                         least, most);
    return 0;
}

const char *route_take_runs(struct route_request *request) {
    const char *runs = route_take(request, "run");
    return runs ? runs : request->view->scope.run;
}

int route_take_process(struct route_request *request, struct process **process, struct error *err) {
    int64_t id;
    TRY(route_take_number(request, "process", 1, INT64_MAX, &id, err));
    TRY(store_reader_process(request->reader, id, process, err));
    (*process)->catalog->status.interrupted = route_is_abandoned;
    (*process)->catalog->status.interrupted_data = request;
    return 0;
}

bool route_is_abandoned(void *request) {
    return http_has_left(((struct route_request *)request)->exchange, 0);
}
