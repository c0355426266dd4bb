#include "symbols/debuginfod.h"

#include "base/cleanup.h"

#include <dlfcn.h>

enum { FILE_WAIT_US = 5000000, ALL_WAITS_US = 15000000, MIN_WAIT_US = 50000 };
enum { MAX_FETCHES = 16 };

/* Loaded on first use, since it brings libcurl's many libraries. */
static struct {
    bool was_tried;
    void *(*begin)(void);
    int (*find)(void *client, const unsigned char *build_id, int length, char **path);
    void (*end)(void *client);
} library;

static gint64 waiting_left_us = ALL_WAITS_US;
static gint fetches_running;

/* The thread owns this. It goes on after the caller has stopped waiting, to fill the cache. */
struct fetch {
    GBytes *build_id;
    GAsyncQueue *result; /* gets the descriptor + 2, since a queue cannot hold 0 */
};

static bool load_library(void) {
    if (library.was_tried)
        return library.find;
    library.was_tried = true;
    const char *urls = getenv("DEBUGINFOD_URLS");
    void *handle = urls && urls[0] ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;
    if (!handle)
        return false;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.end = dlsym(handle, "debuginfod_end");
    library.find = dlsym(handle, "debuginfod_find_debuginfo");
    return library.find;
}

static void close_result(void *result) {
    close_cleanup(&(int){GPOINTER_TO_INT(result) - 2});
}

static void *run_fetch(void *data) {
    g_autofree struct fetch *fetch = data;
    size_t length;
    const unsigned char *id = g_bytes_get_data(fetch->build_id, &length);
    void *client = library.begin();
    int fd = client ? library.find(client, id, (int)length, NULL) : -1;
    g_async_queue_push(fetch->result, GINT_TO_POINTER(MAX(fd, -1) + 2));
    if (client)
        library.end(client);
    g_async_queue_unref(fetch->result);
    g_bytes_unref(fetch->build_id);
    g_atomic_int_add(&fetches_running, -1);
    return NULL;
}

int debuginfod_fetch(struct reader build_id) {
    if (!reader_left(&build_id) || !load_library() ||
        g_atomic_int_get(&fetches_running) == MAX_FETCHES)
        return -1;
    g_autoptr(GAsyncQueue) result = g_async_queue_new_full(close_result);
    struct fetch *fetch = g_new(struct fetch, 1);
    *fetch =
        (struct fetch){g_bytes_new(build_id.at, reader_left(&build_id)), g_async_queue_ref(result)};
    g_atomic_int_inc(&fetches_running);
    g_thread_unref(g_thread_new("debuginfod", run_fetch, fetch));
    gint64 start = g_get_monotonic_time();
    void *found = g_async_queue_timeout_pop(
        result, (guint64)CLAMP(waiting_left_us, MIN_WAIT_US, FILE_WAIT_US));
    waiting_left_us = found ? waiting_left_us - (g_get_monotonic_time() - start) : 0;
    return found ? GPOINTER_TO_INT(found) - 2 : -1;
}
