/* Frames, plots and messages. */
#include "scenes.h"

#include <float.h>
#include <math.h>

static void finish_upload(void) {
    PROFD_FRAME_END("upload");
}

/* Twenty frames, of which the seventh is long. */
SCENE(frames) {
    struct moment last = MOMENT(PROFD_FRAME());
    for (int frame = 1; frame <= 20; frame++) {
        struct moment began = MOMENT(PROFD_FRAME_BEGIN("audio"));
        sleep_ms(1);
        print_interval("audio", began, MOMENT(PROFD_FRAME_END("audio")));
        sleep_ms(frame == 7 ? 30 : 1);
        if (frame % 4 == 0)
            PROFD_FRAME_NAMED("physics");
        struct moment mark = MOMENT(PROFD_FRAME());
        print_interval("frame", last, mark);
        last = mark;
    }
    PROFD_FRAME_BEGIN("upload");
    thread_run("uploader", finish_upload);
}

SCENE(slow_start) {
    {
        PROFD_ZONE("load");
        sleep_ms(50);
    }
    PROFD_FRAME();
    PROFD_FRAME();
}

/* One frame with scene_size call stacks, each of seven zones named after its digits. */
SCENE(many_paths) {
    enum { DEPTH = 7 };
    PROFD_FRAME();
    for (long stack = 0; stack < scene_size; stack++) {
        profd_zone zones[DEPTH];
        long digits = stack;
        for (int depth = 0; depth < DEPTH; depth++, digits /= 10)
            zones[depth] = profd_zone_begin_named(PROFD_HERE(), &"0123456789"[digits % 10], 1);
        for (int depth = DEPTH; depth-- > 0;)
            profd_zone_end(zones[depth]);
    }
    PROFD_FRAME();
}

/* A hundred zones, 10 us apart and of exactly 1 us, but the 42nd of 5 us. */
SCENE(ticks) {
    profd_recording();
    uint64_t start = (uint64_t)now() + 1000000;
    for (int tick = 1; tick <= 100; tick++, start += 10000)
        profd_zone_end_at(profd_zone_begin_at(PROFD_HERE(), "tick", PROFD_TO_NUL, start),
                          start + (tick == 42 ? 5000 : 1000));
    sleep_ms(3);
}

static void plot_elsewhere(void) {
    char name[] = "depth";
    PROFD_PLOT(name, -5);
}

SCENE(plots) {
    for (int i = 1; i <= 100; i++)
        PROFD_PLOT_UNIT("depth", i, "jobs");
    thread_run("other", plot_elsewhere);
    for (int i = 0; i < 32; i++) {
        PROFD_ZONE("heating");
        PROFD_PLOT_UNIT("heat", i * 0.25, "C");
        PROFD_PLOT("steady", 0.1);
        sleep_ms(1);
    }
    PROFD_PLOT_UNIT("cache", 3 << 20, "bytes");
}

SCENE(extreme_plots) {
    PROFD_PLOT("serial", (INT64_C(1) << 53) + 1);
    PROFD_PLOT("serial", INT64_MAX);
    PROFD_PLOT("serial", INT64_MAX - 2);
    PROFD_PLOT("vast", DBL_MAX);
    PROFD_PLOT("vast", DBL_MAX);
    PROFD_PLOT("ratio", 2.0);
    PROFD_PLOT("ratio", 4.0);
    for (int i = 0; i < 5; i++)
        PROFD_PLOT("ratio", i < 3 ? NAN : i == 3 ? INFINITY : -INFINITY);
    PROFD_PLOT("void", NAN);
}

static void warn(void) {
    PROFD_LOG(PROFD_WARNING, 0xff8800, "disk %d is slow", 2);
}

SCENE(messages) {
    PROFD_LOG(PROFD_DEBUG, 0, "starting");
    {
        PROFD_ZONE("load");
        PROFD_MESSAGE("loaded %d files", 12);
        printf("%d\n", __LINE__ - 1);
    }
    thread_run("io", warn);
    PROFD_LOG(PROFD_ERROR, 0, "disk 2 timed out");
}

SCENE(odd_messages) {
    static char huge[1 << 20];
    memset(huge, 'x', sizeof(huge) - 1);
    profd_message(PROFD_HERE(), PROFD_INFO, 0, NULL, 5);
    profd_message(PROFD_HERE(), PROFD_INFO, 0, huge, PROFD_TO_NUL);
    PROFD_MESSAGE("bad \xff\xfe bytes");
    PROFD_MESSAGE("=1+1, \"quoted\"\n\033[2J 漢字");
    profd_message(NULL, 40, 0, "a\0b", 3);
}

SCENE(chatter) {
    for (long i = 1; i <= scene_size; i++)
        PROFD_MESSAGE("line %ld of a long log, with enough in it to weigh something", i);
}

SCENE(spin) {
    for (;;) {
        PROFD_ZONE("nap");
        sleep_ms(1);
    }
}
