#include "view/outline_maker.h"

#include "timeline/missing_outlines.h"
#include "view/timeline_cache.h"

#include <errno.h>

struct outline_maker {
    const struct view *view;
    const char *store_path;
    GThread *thread;
    atomic_bool is_stopped;
    bool has_had_work;
};

static bool note_progress(void *data, int64_t done, int64_t total) {
    struct outline_maker *maker = data;
    maker->has_had_work = true;
    timeline_cache_set_preparing(maker->view->timelines, (struct preparation){done, total});
    return !maker->is_stopped;
}

static void *make_outlines(void *data) {
    struct outline_maker *maker = data;
    struct error err;
    int result =
        missing_outlines_make(maker->store_path, maker->view->tiles, note_progress, maker, &err);
    /* If the store cannot be read at all, the page says so. */
    if (result < 0 && result != -EINTR && maker->has_had_work)
        log_line("zooming out stays slow, since outlines cannot be made: %s", err.text);
    timeline_cache_set_preparing(maker->view->timelines, (struct preparation){0});
    return NULL;
}

struct outline_maker *outline_maker_start(const struct view *view, const char *store_path) {
    struct outline_maker *maker = g_new(struct outline_maker, 1);
    *maker = (struct outline_maker){view, store_path};
    maker->thread = g_thread_new("outlines", make_outlines, maker);
    return maker;
}

bool outline_maker_stop(struct outline_maker *maker) {
    maker->is_stopped = true;
    g_thread_join(maker->thread);
    bool has_had_work = maker->has_had_work;
    g_free(maker);
    return has_had_work;
}
