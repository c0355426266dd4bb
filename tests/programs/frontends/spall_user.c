/* Its argument picks what it does. It is valid as C99 and as C++11. */
#include "check.h"

#include <math.h>
#include <pthread.h>
#include <spall.h>
#include <time.h>

static char memory[1024];
static SpallProfile profile;

static SpallBuffer buffer_for(uint32_t tid, uint32_t pid) {
    SpallBuffer buffer;
    buffer.data = memory;
    buffer.length = sizeof(memory);
    buffer.tid = tid;
    buffer.pid = pid;
    CHECK(spall_buffer_init(&profile, &buffer));
    return buffer;
}

static void old(void) {
    profile = spall_init_file("traces/old.spall", 1);
    CHECK(profile.data);
    SpallBuffer buffer = buffer_for(99, 99);
    CHECK(spall_buffer_begin(&profile, &buffer, "outer!", 5, 10.0));
    CHECK(spall_buffer_begin_ex(&profile, &buffer, "other", 5, 11.0, 7, 2));
    CHECK(spall_buffer_begin_args(&profile, &buffer, "inner", 6, "x=1", 3, 10.25, 0, 0));
    CHECK(spall_buffer_end(&profile, &buffer, 12.0));
    CHECK(spall_buffer_end(&profile, &buffer, 20.0));
    CHECK(spall_buffer_end_ex(&profile, &buffer, 41.0, 7, 2));
    CHECK(spall_buffer_flush(&profile, &buffer) && spall_buffer_abort(&buffer));
    CHECK(spall_buffer_quit(&profile, &buffer) && spall_flush(&profile));
    spall_quit(&profile);
    CHECK(!spall_buffer_begin(&profile, &buffer, "too late", 8, 50.0));
    CHECK(!spall_init_file_json("bad.json", -1).data);
}

static void current(void) {
    /* A double could not tell these times apart. */
    const uint64_t epoch = UINT64_C(1) << 60;
    CHECK(spall_init_file("new.spall", 2, &profile));
    SpallBuffer first = buffer_for(5, 1), second = buffer_for(5, 2), small = first;
    small.length = 540;
    CHECK(!spall_buffer_init(&profile, &small));
    CHECK(spall_buffer_name_thread(&profile, &first, "render", 6));
    CHECK(spall_buffer_name_process(&profile, &first, "game", 4));
    CHECK(spall_buffer_end(&profile, &first, epoch));
    CHECK(spall_buffer_begin(&profile, &first, "outer", 5, epoch));
    CHECK(spall_buffer_begin(&profile, &second, "left open", 9, epoch + 1));
    CHECK(spall_buffer_begin_args(&profile, &second, "inner", 5, "x=1", 3, epoch + 2));
    CHECK(spall_buffer_end(&profile, &second, epoch + 5));
    CHECK(spall_buffer_end(&profile, &first, epoch + 9));
    spall_quit(&profile);
}

static void nonsense(void) {
    profile = spall_init_file("nonsense.spall", 1);
    SpallBuffer buffer = buffer_for(0, 0);
    CHECK(spall_buffer_begin(&profile, &buffer, NULL, -1, NAN));
    CHECK(spall_buffer_end(&profile, &buffer, INFINITY));
    CHECK(spall_buffer_begin(&profile, &buffer, "sound", 5, -3.0));
    CHECK(spall_buffer_end(&profile, &buffer, 4.0));
    spall_quit(&profile);
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *work(void *tid) {
    SpallBuffer buffer = buffer_for(*(uint32_t *)tid, 0);
    for (int i = 0; i < 5000; i++) {
        CHECK(spall_buffer_begin(&profile, &buffer, "job", 3, now_ns()));
        CHECK(spall_buffer_end(&profile, &buffer, now_ns()));
    }
    return NULL;
}

/* Two of the threads share an id, and so a timeline. */
static void threads(void) {
    static uint32_t tids[] = {1, 2, 3, 3};
    pthread_t workers[4];
    CHECK(spall_init_file("threads.spall", 1, &profile));
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work, &tids[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    spall_quit(&profile);
}

static void count_close(SpallProfile *self) {
    ++*(int *)self->data;
}

static void helpers(void) {
    int closed = 0;
    profile = spall_init_callbacks(1, NULL, NULL, count_close, &closed, false);
    spall_quit(&profile);
    CHECK(spall_init_callbacks(1, NULL, NULL, count_close, &closed, &profile));
    spall_quit(&profile);
    CHECK(closed == 2);

    CHECK(spall_build_header(memory, 31, 1) == 0 && spall_build_header(memory, 32, 1) == 32);
    CHECK(spall_build_begin(memory, 99, "ab", 2, "c", 1, 1.0, 1, 2) == 23);
    CHECK(spall_build_begin(memory, 99, "ab", 2, "c", 1, 1) == 14);
    CHECK(memory[0] == 3 && memcmp(memory + 9, "\2\1abc", 5) == 0);
    CHECK(spall_build_end(memory, 99, 1.0, 1, 2) == 17 && spall_build_end(memory, 99, 1) == 9);
    CHECK(spall_build_name(memory, 99, "ab", 2, SpallEventType_NameThread) == 4);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    RUN_IF_NAMED(argv[1], old);
    RUN_IF_NAMED(argv[1], current);
    RUN_IF_NAMED(argv[1], nonsense);
    RUN_IF_NAMED(argv[1], threads);
    RUN_IF_NAMED(argv[1], helpers);
    return 2;
}
