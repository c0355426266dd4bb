/* tracy-limits WHAT [COUNT]: what Tracy's viewer cannot take as it comes. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void make_names(long count) {
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof(name), "name %ld", i);
        PROFD_ZONE(name);
    }
}

static void *serve(void *unused) {
    PROFD_ZONE("request");
    PROFD_END(PROFD_BEGIN("reply"));
    return unused;
}

static void make_threads(long count) {
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, serve, NULL);
        pthread_join(thread, NULL);
    }
}

/* Each gets a row of its own. */
static void make_spans(long count) {
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof(name), "span %ld", i);
        profd_span_end(profd_span_begin(NULL, name, PROFD_TO_NUL));
    }
}

static void zone_at(uint64_t *time, uint64_t length) {
    profd_zone zone = profd_zone_begin_at(NULL, "gap", PROFD_TO_NUL, *time += length);
    profd_zone_end_at(zone, *time += length);
}

/* Lengths on both sides of where protocol 82 changes form, all in the past. */
static void make_gaps(void) {
    const uint64_t medium = 1 << 16, big = (UINT64_C(1) << 32) + medium;
    const uint64_t lengths[] = {0, medium - 1, medium, big - 1, big};
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time = (uint64_t)(now.tv_sec - 20) * 1000000000;
    profd_timeline_enter("gaps", PROFD_TO_NUL, 1);
    for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); i++)
        zone_at(&time, lengths[i]);
    profd_timeline_leave();
}

static void *give_up(void *lock) {
    profd_thread_name("impatient");
    PROFD_LOCK("gate", lock, PROFD_LOCK_WAITING);
    PROFD_LOCK("gate", lock, PROFD_LOCK_FAILED);
    return NULL;
}

/* Everything begins before the message "middle", and ends after it. */
static void straddle(void) {
    static char lock, kept, gone;
    profd_thread_name("main");
    profd_zone outer = PROFD_BEGIN("outer");
    PROFD_STACK(outer, 2);
    PROFD_ALLOC(&gone, 1);
    PROFD_FREE(&gone);
    PROFD_ALLOC(&kept, 2);
    PROFD_LOCK("gate", &lock, PROFD_LOCK_ACQUIRED);
    PROFD_FRAME_BEGIN("both");
    PROFD_END(PROFD_BEGIN("early"));
    usleep(1000);
    PROFD_MESSAGE("middle");
    pthread_t thread;
    pthread_create(&thread, NULL, give_up, &lock);
    pthread_join(thread, NULL);
    PROFD_FRAME_END("both");
    PROFD_FRAME_NAMED("both");
    PROFD_LOCK("gate", &lock, PROFD_LOCK_RELEASED);
    profd_free(PROFD_HERE(), "heap", PROFD_TO_NUL, PROFD_WHOLE_POOL);
    profd_zone_rename(outer, "renamed", PROFD_TO_NUL);
    PROFD_END(outer);
}

/* A reader that keeps this process keeps 400 kB of names. */
static void make_long_names(void) {
    static char name[4000];
    for (size_t i = 0; i < 100; i++) {
        memset(name, 'n', sizeof(name) - 1);
        name[i] = '_';
        PROFD_ZONE(name);
    }
    straddle();
}

int main(int argc, char **argv) {
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "names") == 0)
        make_names(count);
    else if (strcmp(what, "threads") == 0)
        make_threads(count);
    else if (strcmp(what, "long-names") == 0)
        make_long_names();
    else if (strcmp(what, "spans") == 0)
        make_spans(count);
    else if (strcmp(what, "gaps") == 0)
        make_gaps();
    else if (strcmp(what, "straddle") == 0)
        straddle();
    else
        return 2;
}
