/* /api/changes: waits until the timeline is no longer as the page last saw it. It looks at the
 * store and not at the daemon, so it works for any writer, and through a restart. */
#include "view/route.h"
#include "view/timeline_cache.h"

#include <inttypes.h>

enum { LIVE_CHECK_MS = 10, IDLE_CHECK_MS = 40, LONGEST_WAIT_US = 10000000 };
/* A tab still counts as following for this long, while it draws and has no request waiting. */
enum { FOLLOW_LINGER_US = 1000000 };

/* Drawing takes CPU that a daemon with a backlog needs more, since a full ring loses events. So the
 * page hears of no change while the store lags this much, for up to this long. */
enum { MAX_LAG_US = 80000, LONGEST_HOLD_US = 500000 };

static char *version_of(const struct timeline_state *state) {
    const struct preparation *preparing = &state->preparing;
    int percent_prepared = preparing->total ? (int)(100 * preparing->done / preparing->total) : -1;
    return g_strdup_printf("%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%d-%d", state->layout,
                           state->last_chunk, state->end, state->is_live, percent_prepared);
}

/* Stored times are those of CLOCK_MONOTONIC. */
static bool is_daemon_behind(const struct timeline_state *state) {
    return state->is_live &&
           g_get_monotonic_time() - (state->origin + state->end) / 1000 > MAX_LAG_US;
}

static int answer_changes(struct route_request *request, struct error *err) {
    const char *runs = route_take_runs(request), *after = route_take(request, "after");
    bool follows = g_strcmp0(route_take(request, "follow"), "0") != 0;
    int64_t began_us = g_get_monotonic_time(), wait_us;
    struct timeline_state state;
    g_autofree char *version = NULL;
    do {
        TRY(timeline_cache_read(request->view->timelines, runs, NULL, &state, err));
        /* Runs that have ended gain nothing from prompt commits. */
        if (follows && (state.is_live || !runs))
            request->view->followed_until_us = g_get_monotonic_time() + FOLLOW_LINGER_US;
        g_free(version);
        version = version_of(&state);
        wait_us = g_strcmp0(version, after) == 0      ? LONGEST_WAIT_US
                  : after && is_daemon_behind(&state) ? LONGEST_HOLD_US
                                                      : 0;
    } while (g_get_monotonic_time() - began_us < wait_us &&
             !http_has_left(request->exchange, state.is_live || state.preparing.total
                                                   ? LIVE_CHECK_MS
                                                   : IDLE_CHECK_MS));
    yajl_gen_map_open(request->json);
    json_member(request->json, "version", CELL_STRING(version));
    timeline_state_write(&state, request->json);
    yajl_gen_map_close(request->json);
    return 0;
}

const struct route route_changes = {"/api/changes", ROUTE_PLAIN, answer_changes};
