/* Uses the allocator, knowing nothing of profd. Its own blocks have sizes from 70000 to 70099. */
#include "check.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>

static volatile size_t too_much = SIZE_MAX / 2;
static void *volatile kept;

static void each_call(void) {
    errno = EILSEQ;
    char *block = malloc(70001);
    memcpy(block, "kept", sizeof("kept"));
    block = realloc(block, 70002);
    CHECK(block);
    block = reallocarray(block, 2, 35002);
    CHECK(block && strcmp(block, "kept") == 0);
    free(block);
    CHECK((block = calloc(5, 14001)) && block[70004] == 0);
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): glibc defines it as a free
    CHECK(!realloc(block, 0));
    free(realloc(NULL, 70006));
    void *aligned;
    CHECK(posix_memalign(&aligned, 256, 70007) == 0 && (uintptr_t)aligned % 256 == 0);
    free(aligned);
    free(aligned_alloc(16, 70016));
    free(memalign(64, 70017));
    free(valloc(70018));
    free(pvalloc(70019));
    free(NULL);
    CHECK(errno == EILSEQ);
}

static void failures(void) {
    void *aligned = NULL;
    kept = malloc(70001);
    CHECK(!realloc(kept, too_much) && errno == ENOMEM);
    errno = 0;
    CHECK(!reallocarray(kept, too_much, 4) && errno == ENOMEM);
    errno = 0;
    CHECK(!calloc(too_much, 4) && errno == ENOMEM);
    errno = 0;
    CHECK(!malloc(too_much) && errno == ENOMEM);
    CHECK(posix_memalign(&aligned, 3, 70002) == EINVAL && !aligned);
}

static pthread_key_t key;

/* It runs in every round of destructors, and so also after the client's own. */
static void at_thread_end(void *value) {
    free(malloc(70003));
    pthread_setspecific(key, value);
}

static void *set_key(void *value) {
    free(malloc(70002));
    pthread_setspecific(key, value);
    return NULL;
}

static void at_exit(void) {
    free(malloc(70005));
}

static void lifetime(void) {
    pthread_t thread;
    pthread_key_create(&key, at_thread_end);
    pthread_create(&thread, NULL, set_key, &key);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0) {
        free(malloc(70004));
        _exit(0);
    }
    waitpid(child, NULL, 0);
    atexit(at_exit);
}

static void allocate_first(int argc, char **argv, char **environment) {
    (void)environment;
    if (argc == 2 && strcmp(argv[1], "before-libc") == 0)
        kept = malloc(70000);
}
__attribute__((section(".preinit_array"), used)) static __typeof__(&allocate_first) first =
    allocate_first;

static void before_libc(void) {
    free(kept);
}

/* With one arena and no thread cache, what realloc() frees goes straight to another thread. */
static void *churn(void *unused) {
    for (int i = 0; i < 20000; i++) {
        void *block = malloc(24), *neighbour = malloc(24);
        block = realloc(block, 200);
        free(neighbour);
        free(block);
    }
    return unused;
}

static void races(void) {
    enum { THREADS = 6 };
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"each-call", each_call},     {"failures", failures}, {"lifetime", lifetime},
        {"before-libc", before_libc}, {"races", races},       {0},
    };
    return run_scenario(scenarios, argc, argv);
}
