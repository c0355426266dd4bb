#include "serve/decode_slots.h"

#include <glib.h>

enum { PATIENCE_US = 500000 };

struct waiter {
    GCond woken;
    bool has_turn;
};

static GMutex mutex;
static GQueue waiters;
static guint taken, limit;

bool decode_slots_take(void) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    if (!limit)
        limit = MAX(g_get_num_processors() / 2, 1);
    if (taken < limit) {
        taken++;
        return true;
    }
    struct waiter waiter = {0};
    g_cond_init(&waiter.woken);
    g_queue_push_tail(&waiters, &waiter);
    gint64 deadline = g_get_monotonic_time() + PATIENCE_US;
    while (!waiter.has_turn && g_cond_wait_until(&waiter.woken, &mutex, deadline))
        continue;
    if (!waiter.has_turn)
        g_queue_remove(&waiters, &waiter);
    g_cond_clear(&waiter.woken);
    return waiter.has_turn;
}

void decode_slots_give_back(void) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    struct waiter *next = g_queue_pop_head(&waiters);
    if (!next) {
        taken--;
        return;
    }
    next->has_turn = true;
    g_cond_signal(&next->woken);
}
