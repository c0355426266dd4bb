/* A lock in a library, and C11 calls of the library's own, in which success is 1. */
#include <pthread.h>

pthread_mutex_t plugin_lock = PTHREAD_MUTEX_INITIALIZER;

int mtx_lock(pthread_mutex_t *mutex);
int mtx_trylock(pthread_mutex_t *mutex);
int mtx_unlock(pthread_mutex_t *mutex);

int mtx_lock(pthread_mutex_t *mutex) {
    return pthread_mutex_lock(mutex) == 0;
}

int mtx_trylock(pthread_mutex_t *mutex) {
    return pthread_mutex_trylock(mutex) == 0;
}

int mtx_unlock(pthread_mutex_t *mutex) {
    return pthread_mutex_unlock(mutex) == 0;
}
