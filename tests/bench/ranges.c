/* ranges game FRAMES ZONES_A_LOCK: two threads with 10,000 zones a frame each, and locks and spans.
 * ranges KIND COUNT: opens that many spans, locks, blocks, flows, frames or fibers, and then closes
 *     them all.
 * ranges released COUNT: takes and releases that many different locks, one at a time. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ZONES_A_FRAME = 10000, SPANS_UNDER_WAY = 3 };

static long frames, zones_a_lock;

static void take_lock(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    PROFD_LOCK("world", &mutex, PROFD_LOCK_WAITING);
    pthread_mutex_lock(&mutex);
    PROFD_LOCK("world", &mutex, PROFD_LOCK_ACQUIRED);
    PROFD_LOCK("world", &mutex, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&mutex);
}

static void *play(void *marks_frames) {
    profd_span spans[SPANS_UNDER_WAY];
    for (long frame = 0; frame < frames; frame++) {
        PROFD_ZONE("update");
        if (frame >= SPANS_UNDER_WAY)
            PROFD_SPAN_END(spans[frame % SPANS_UNDER_WAY]);
        spans[frame % SPANS_UNDER_WAY] = PROFD_SPAN_BEGIN("request");
        for (long zone = 1, until_lock = 1; zone < ZONES_A_FRAME; zone++) {
            PROFD_ZONE("entity");
            if (--until_lock > 0)
                continue;
            until_lock = zones_a_lock;
            take_lock();
        }
        if (marks_frames)
            PROFD_FRAME();
    }
    return NULL;
}

/* One span and one lock last the whole run, so no moment has nothing open. */
static void play_game(void) {
    profd_span level = PROFD_SPAN_BEGIN("level");
    PROFD_LOCK("save file", &level, PROFD_LOCK_ACQUIRED);
    pthread_t worker;
    pthread_create(&worker, NULL, play, NULL);
    play(&level);
    pthread_join(worker, NULL);
    PROFD_LOCK("save file", &level, PROFD_LOCK_RELEASED);
    PROFD_SPAN_END(level);
}

static void change(const char *kind, uintptr_t number, int opens, profd_span *span) {
    char name[32];
    if (strcmp(kind, "spans") == 0 && opens)
        *span = PROFD_SPAN_BEGIN("span");
    else if (strcmp(kind, "spans") == 0)
        PROFD_SPAN_END(*span);
    else if (strcmp(kind, "blocks") == 0 && opens)
        profd_alloc(NULL, "heap", PROFD_TO_NUL, 16 * number, 16);
    else if (strcmp(kind, "blocks") == 0)
        profd_free(NULL, "heap", PROFD_TO_NUL, 16 * number);
    else if (strcmp(kind, "flows") == 0)
        profd_flow(NULL, "flow", PROFD_TO_NUL, number,
                   opens ? PROFD_FLOW_START : PROFD_FLOW_FINISH);
    else if (strcmp(kind, "frames") == 0)
        profd_frame(NULL, name, (size_t)snprintf(name, sizeof(name), "set %zu", number),
                    opens ? PROFD_FRAME_START : PROFD_FRAME_FINISH);
    else if (strcmp(kind, "fibers") == 0)
        PROFD_FIBER_ENTER("job", number), PROFD_FIBER_LEAVE();
    else
        profd_lock(NULL, "lock", PROFD_TO_NUL, 64 * number,
                   opens ? PROFD_LOCK_ACQUIRED : PROFD_LOCK_RELEASED);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    size_t count = strtoul(argv[2], NULL, 10);
    if (argc > 3) {
        frames = (long)count;
        zones_a_lock = strtol(argv[3], NULL, 10);
        play_game();
        return 0;
    }
    profd_span *spans = calloc(count, sizeof(*spans));
    int one_at_a_time = strcmp(argv[1], "released") == 0;
    for (size_t step = 0; spans && step < 2 * count; step++) {
        size_t which = one_at_a_time ? step / 2 : step % count;
        change(argv[1], which + 1, one_at_a_time ? step % 2 == 0 : step < count, &spans[which]);
    }
    free(spans);
    return 0;
}
