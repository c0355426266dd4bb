/* other-events FRAMES THREADS: frames full of everything but zones, from that many threads. Each
 * thread's part of a frame has 100 lock events, 100 allocations and frees, and some of the rest. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdlib.h>

enum { STEPS_A_FRAME = 50, LIVE_BLOCKS = 1000, MAX_THREADS = 4096 };

static long frames;

static void *play(void *data) {
    uint64_t thread = (uintptr_t)data, random = thread + 1, block = 0;
    for (long frame = 0; frame < frames; frame++) {
        profd_span request = PROFD_SPAN_BEGIN("request");
        profd_flow(NULL, "job", PROFD_TO_NUL, thread, PROFD_FLOW_START);
        for (int step = 0; step < STEPS_A_FRAME; step++, block++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            uint64_t address = thread << 32 | (1 + block % LIVE_BLOCKS) << 12;
            profd_lock(NULL, "queue", PROFD_TO_NUL, 64 * thread + 64, PROFD_LOCK_ACQUIRED);
            if (block >= LIVE_BLOCKS)
                profd_free(NULL, "heap", PROFD_TO_NUL, address);
            profd_alloc(NULL, "heap", PROFD_TO_NUL, address, 1 + (random >> 52));
            profd_lock(NULL, "queue", PROFD_TO_NUL, 64 * thread + 64, PROFD_LOCK_RELEASED);
            if (step % 5 == 0)
                PROFD_PLOT("depth", (int64_t)(random >> 56));
        }
        profd_flow(NULL, "job", PROFD_TO_NUL, thread, PROFD_FLOW_FINISH);
        PROFD_MESSAGE("frame %ld", frame);
        PROFD_SPAN_END(request);
        if (thread == 0)
            PROFD_FRAME();
    }
    return NULL;
}

int main(int argc, char **argv) {
    static pthread_t threads[MAX_THREADS];
    size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    frames = strtol(argv[1], NULL, 10);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, play, (void *)i) != 0)
            return 1;
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
