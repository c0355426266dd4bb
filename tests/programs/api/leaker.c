/* A program with no zones, whose blocks all come through one wrapper. With an argument, it makes
 * enough blocks to sample. It is built without optimisation. */
#include <pthread.h>
#include <stdlib.h>

static void *volatile kept;

static void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static void load_mesh(void) {
    kept = xmalloc(1000); /* mesh */
}

static void load_texture(void) {
    kept = xmalloc(500000);
}

static void unpack(void) {
    kept = xmalloc(2000000);
    free(kept);
}

static void churn(void) {
    for (int i = 0; i < 30; i++) {
        kept = xmalloc(100000);
        free(kept);
    }
}

enum { ROUNDS = 200000 };
static void *blocks[ROUNDS];

static void *mem_alloc_checked(size_t size) {
    return xmalloc(size);
}

static void keep_small(void) {
    kept = mem_alloc_checked(24);
}

static void grow(int round) {
    blocks[round] = realloc(xmalloc(100), 232);
}

static void *free_blocks(void *unused) {
    for (int round = 0; round < ROUNDS; round++)
        free(blocks[round]);
    return unused;
}

int main(int count, char **words) {
    (void)words;
    load_mesh();
    unpack();
    load_texture();
    churn();
    if (count == 1)
        return 0;
    for (int round = 0; round < ROUNDS; round++) {
        keep_small();
        grow(round);
    }
    pthread_t thread;
    return pthread_create(&thread, NULL, free_blocks, NULL) || pthread_join(thread, NULL);
}
