/* GLib's locks are its own futexes, which ThreadSanitizer cannot see in a library that was built
 * without it. These take the place of the calls that the daemon makes, and tell it of each. */
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>
#include <signal.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static struct {
    __typeof__(g_mutex_lock) *lock, *unlock;
    __typeof__(g_cond_wait) *wait;
    __typeof__(g_cond_wait_until) *wait_until;
    __typeof__(g_async_queue_push) *push;
    __typeof__(g_async_queue_pop) *pop, *try_pop;
    __typeof__(g_async_queue_timeout_pop) *timeout_pop;
} real;

/* Once, since dlsym() takes a lock of its own, which would order every thread with every other. */
__attribute__((constructor)) static void find_real_calls(void) {
    real.lock = REAL(g_mutex_lock);
    real.unlock = REAL(g_mutex_unlock);
    real.wait = REAL(g_cond_wait);
    real.wait_until = REAL(g_cond_wait_until);
    real.push = REAL(g_async_queue_push);
    real.pop = REAL(g_async_queue_pop);
    real.try_pop = REAL(g_async_queue_try_pop);
    real.timeout_pop = REAL(g_async_queue_timeout_pop);
}

void g_mutex_lock(GMutex *mutex) {
    real.lock(mutex);
    __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex) {
    __tsan_release(mutex);
    real.unlock(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex) {
    __tsan_release(mutex);
    real.wait(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
    __tsan_release(mutex);
    gboolean was_signalled = real.wait_until(cond, mutex, end_time);
    __tsan_acquire(mutex);
    return was_signalled;
}

void g_async_queue_push(GAsyncQueue *queue, gpointer data) {
    __tsan_release(queue);
    real.push(queue, data);
}

static gpointer taken_from(GAsyncQueue *queue, gpointer data) {
    __tsan_acquire(queue);
    return data;
}

gpointer g_async_queue_pop(GAsyncQueue *queue) {
    return taken_from(queue, real.pop(queue));
}

gpointer g_async_queue_try_pop(GAsyncQueue *queue) {
    return taken_from(queue, real.try_pop(queue));
}

gpointer g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 timeout) {
    return taken_from(queue, real.timeout_pop(queue, timeout));
}

/* ThreadSanitizer runs a handler at its thread's next call to libc, which one that waits in GLib
 * may never make. So only the main thread takes the daemon's signals. */
GThread *g_thread_try_new(const gchar *name, GThreadFunc run, gpointer data, GError **error) {
    sigset_t handled, before;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &handled, &before);
    GThread *thread = REAL(g_thread_try_new)(name, run, data, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

GThread *g_thread_new(const gchar *name, GThreadFunc run, gpointer data) {
    GThread *thread = g_thread_try_new(name, run, data, NULL);
    g_assert(thread);
    return thread;
}
