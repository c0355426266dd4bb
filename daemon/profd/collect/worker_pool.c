#include "collect/worker_pool.h"

#include <glib.h>

struct worker_pool {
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
    struct worker_pool *worker_pool = data;
    g_mutex_lock(&worker_pool->mutex);
    while (worker_pool->taken < worker_pool->count) {
        void *item = worker_pool->items[worker_pool->taken++];
        g_mutex_unlock(&worker_pool->mutex);
        worker_pool->work(item);
        g_mutex_lock(&worker_pool->mutex);
        if (++worker_pool->done == worker_pool->count)
            g_cond_signal(&worker_pool->finished);
    }
    g_mutex_unlock(&worker_pool->mutex);
}

struct worker_pool *worker_pool_new(void (*work)(void *item), int most_threads) {
    struct worker_pool *worker_pool = g_new(struct worker_pool, 1);
    int n_helpers = MIN((int)g_get_num_processors(), most_threads) - 1;
    *worker_pool = (struct worker_pool){
        work, g_thread_pool_new(take_items, NULL, n_helpers, FALSE, NULL), (size_t)n_helpers};
    g_mutex_init(&worker_pool->mutex);
    g_cond_init(&worker_pool->finished);
    return worker_pool;
}

void worker_pool_free(struct worker_pool *worker_pool) {
    g_thread_pool_free(worker_pool->pool, TRUE, TRUE);
    g_mutex_clear(&worker_pool->mutex);
    g_cond_clear(&worker_pool->finished);
    g_free(worker_pool);
}

void worker_pool_run(struct worker_pool *worker_pool, void **items, size_t count) {
    g_mutex_lock(&worker_pool->mutex);
    worker_pool->items = items;
    worker_pool->count = count;
    worker_pool->taken = worker_pool->done = 0;
    g_mutex_unlock(&worker_pool->mutex);
    for (size_t called = g_thread_pool_unprocessed(worker_pool->pool);
         called < worker_pool->n_helpers && called + 1 < count; called++)
        g_thread_pool_push(worker_pool->pool, worker_pool, NULL);
    take_items(worker_pool, NULL);
    g_mutex_lock(&worker_pool->mutex);
    while (worker_pool->done < count)
        g_cond_wait(&worker_pool->finished, &worker_pool->mutex);
    g_mutex_unlock(&worker_pool->mutex);
}
