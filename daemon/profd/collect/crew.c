#include "collect/crew.h"

#include <glib.h>

struct crew {
    void (*work)(void *item);
    GThreadPool *pool;
    size_t n_helpers;
    GMutex mutex;
    GCond finished;
    void **items;
    size_t count, taken, done;
};

/* A helper that comes late finds nothing left, or joins the next run. */
static void take_items(void *data, void *unused) {
    (void)unused;
    struct crew *crew = data;
    g_mutex_lock(&crew->mutex);
    while (crew->taken < crew->count) {
        void *item = crew->items[crew->taken++];
        g_mutex_unlock(&crew->mutex);
        crew->work(item);
        g_mutex_lock(&crew->mutex);
        if (++crew->done == crew->count)
            g_cond_signal(&crew->finished);
    }
    g_mutex_unlock(&crew->mutex);
}

struct crew *crew_new(void (*work)(void *item), int most_threads) {
    struct crew *crew = g_new(struct crew, 1);
    int n_helpers = MIN((int)g_get_num_processors(), most_threads) - 1;
    *crew = (struct crew){work, g_thread_pool_new(take_items, NULL, n_helpers, FALSE, NULL),
                          (size_t)n_helpers};
    g_mutex_init(&crew->mutex);
    g_cond_init(&crew->finished);
    return crew;
}

void crew_free(struct crew *crew) {
    g_thread_pool_free(crew->pool, TRUE, TRUE);
    g_mutex_clear(&crew->mutex);
    g_cond_clear(&crew->finished);
    g_free(crew);
}

void crew_run(struct crew *crew, void **items, size_t count) {
    g_mutex_lock(&crew->mutex);
    crew->items = items;
    crew->count = count;
    crew->taken = crew->done = 0;
    g_mutex_unlock(&crew->mutex);
    for (size_t called = g_thread_pool_unprocessed(crew->pool);
         called < crew->n_helpers && called + 1 < count; called++)
        g_thread_pool_push(crew->pool, crew, NULL);
    take_items(crew, NULL);
    g_mutex_lock(&crew->mutex);
    while (crew->done < count)
        g_cond_wait(&crew->finished, &crew->mutex);
    g_mutex_unlock(&crew->mutex);
}
