/* Mistakes, overflow and bad endings. */
#include "scenes.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

/* Prints the line that the mistake is made on. */
#define WRONG(kind, ...) (printf(#kind " %d\n", __LINE__), __VA_ARGS__)

static profd_zone stray;

static void end_stray(void) {
    PROFD_END(stray);
}

SCENE(mistakes) {
    PROFD_ZONE("careless");
    WRONG(unmatched_free, PROFD_FREE(AT(1)));
    PROFD_ALLOC(AT(2), 8);
    WRONG(double_alloc, PROFD_ALLOC(AT(2), 8));
    WRONG(unmatched_unlock, PROFD_LOCK("gate", AT(3), PROFD_LOCK_RELEASED));
    for (int i = 0; i < 3; i++)
        WRONG(unbalanced_frame, PROFD_FRAME_BEGIN("render"));
    WRONG(plot_not_finite, PROFD_PLOT("ratio", NAN));
    WRONG(null_text, profd_message(PROFD_HERE(), PROFD_INFO, 0, NULL, 0));
    WRONG(invalid_utf8, PROFD_MESSAGE("\xc3("));
    WRONG(surplus_fiber_leave, PROFD_FIBER_LEAVE());
    WRONG(unbalanced_pause, PROFD_RESUME());
    {
        PROFD_ZONE("early return");
        WRONG(abandoned, PROFD_BEGIN("left open"));
    }
    stray = WRONG(ended_elsewhere, PROFD_BEGIN("stray"));
    thread_run("thief", end_stray);
}

SCENE(unbalanced_frames) {
    PROFD_FRAME_END("render");
    for (int i = 0; i < 2; i++)
        PROFD_FRAME_BEGIN("render");
    PROFD_FRAME_END("render");
    PROFD_FRAME_BEGIN("render");
    profd_frame(NULL, "render", PROFD_TO_NUL, 9);
}

SCENE(unknown_steps) {
    PROFD_ZONE("known");
    for (int i = 0; i < 2; i++) {
        profd_frame(NULL, "odd frame", PROFD_TO_NUL, 3);
        profd_flow(NULL, "odd flow", PROFD_TO_NUL, 1, 3);
        profd_lock(NULL, "odd lock", PROFD_TO_NUL, 1, 32);
    }
}

static void enter_busy_fiber(void) {
    PROFD_FIBER_ENTER("job", 1);
}

SCENE(unbalanced_fibers) {
    PROFD_FIBER_LEAVE();
    PROFD_FIBER_ENTER("job", 1);
    thread_run("rival", enter_busy_fiber);
    PROFD_BEGIN("stuck");
    raise(SIGKILL);
}

static void emit_each_kind(long i) {
    PROFD_FRAME();
    PROFD_PLOT("level", i);
    PROFD_MESSAGE("note");
    PROFD_ALLOC(AT(i), 8);
    PROFD_LOCK("gate", AT(i), PROFD_LOCK_ACQUIRED);
    PROFD_FLOW("errand", (uint64_t)i, PROFD_FLOW_START);
}

/* Emits scene_size events of each kind, all but the first while the test has stopped the daemon. */
SCENE(flood) {
    emit_each_kind(1);
    touch("joined");
    await_file("stopped");
    for (long i = 2; i <= scene_size; i++)
        emit_each_kind(i);
    touch("flooded");
    await_file("continued");
}

SCENE(late_free) {
    PROFD_ALLOC(AT(1), 64);
    touch("allocated");
    while (!profd_recording())
        sleep_ms(2);
    PROFD_FREE(AT(1));
}

SCENE(dying_child) {
    PROFD_ZONE("parent");
    if (fork() == 0) {
        PROFD_ZONE_AS(zone, "parse");
        PROFD_TEXT(zone, "input.txt");
        _exit(1);
    }
    wait(NULL);
}

SCENE(one_zone) {
    PROFD_ZONE("only");
}

SCENE(bottomless) {
    for (int depth = 0; depth < 1000; depth++)
        PROFD_BEGIN("descend");
    PROFD_BEGIN("bottom");
    abort();
}
