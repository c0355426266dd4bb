/* A preloaded allocator that builds its calls on one another, takes a pthread mutex, and aborts if
 * it is handed a block that is not its own. */
#include "check.h"

#include <malloc.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdint.h>

static alignas(4096) char heap[16 << 20];
static size_t used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void *memalign(size_t alignment, size_t size) {
    pthread_mutex_lock(&lock);
    size_t *block = (size_t *)(heap + ((used + sizeof(size_t) + alignment) & -alignment));
    used = (size_t)((char *)block - heap) + size;
    CHECK(used < sizeof(heap));
    pthread_mutex_unlock(&lock);
    block[-1] = size;
    return block;
}

void free(void *ptr) {
    CHECK(!ptr || (uintptr_t)ptr - (uintptr_t)heap < sizeof(heap));
}

void *malloc(size_t size) {
    return memalign(16, size);
}

void *calloc(size_t nmemb, size_t size) {
    return malloc(nmemb * size);
}

void *realloc(void *ptr, size_t size) {
    size_t old = ptr ? ((size_t *)ptr)[-1] : 0;
    void *block = size ? malloc(size) : NULL;
    if (block && old)
        memcpy(block, ptr, old < size ? old : size);
    free(ptr);
    return block;
}

int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = memalign(alignment, size);
    return 0;
}

void *aligned_alloc(size_t alignment, size_t size) {
    return memalign(alignment, size);
}

void *valloc(size_t size) {
    return memalign(4096, size);
}

void *pvalloc(size_t size) {
    return valloc(size + 4096);
}

__attribute__((destructor)) static void report(void) {
    CHECK(write(STDOUT_FILENO, "other", used > 700000 ? 5 : 0) >= 0);
}
