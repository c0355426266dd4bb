/* Replaces malloc() with one that has a zone, and that fails if the client ever calls it. */
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static _Thread_local volatile bool in_client;
static atomic_long allocations;

#define IN_CLIENT(call) (in_client = true, call, in_client = false)

static void note_allocation(void) {
    if (in_client)
        _exit(98);
    IN_CLIENT(PROFD_END(PROFD_BEGIN("malloc")));
    allocations++;
}

void *malloc(size_t size) {
    note_allocation();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    note_allocation();
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    note_allocation();
    return __libc_realloc(block, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void use_every_path(int depth) {
    char name[] = {(char)('a' + depth % 26), '\0'};
    PROFD_ZONE_AS(zone, name);
    PROFD_TEXT(zone, "text");
    PROFD_STACK(zone, 4);
    PROFD_SPAN_END(PROFD_SPAN_BEGIN("span"));
    (void)PROFD_BEGIN("abandoned");
    if (depth > 0)
        use_every_path(depth - 1);
}

static void *work(void *unused) {
    for (int i = 0; i < 10000; i++)
        free(strdup(*(char *volatile *)environ));
    IN_CLIENT(profd_thread_name("worker"));
    IN_CLIENT(use_every_path(200));
    IN_CLIENT((void)profd_thread_reserve(1 << 16));
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    report("malloc", allocations);
}
