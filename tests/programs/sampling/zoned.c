/* An instrumented program to sample. Each argument is a scene to play. */
#include "busy.h"

#include <profd/profd.h>
#include <string.h>
#include <unistd.h>

/* The leak check at exit is a child process, which would be sampled too. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    return 1;
}

static KEPT void solve(void) {
    burn(40);
}

static KEPT void paint(void) {
    burn(40);
}

static KEPT void loose(void) {
    burn(40);
}

static void play_frame(void) {
    PROFD_ZONE("frame");
    {
        PROFD_ZONE_AS(physics, "physics");
        PROFD_ATTR(physics, "level", 1);
        solve();
    }
    PROFD_ZONE("draw");
    paint();
}

static void play_halves(void) {
    for (int i = 0; i < 10; i++) {
        PROFD_ZONE("halves");
        {
            PROFD_ZONE("sleep");
            usleep(10000);
        }
        PROFD_ZONE("spin");
        burn(10);
    }
}

static void play_fiber(void) {
    PROFD_FIBER_ENTER("task", 1);
    profd_zone task = PROFD_BEGIN("on fiber");
    solve();
    PROFD_FIBER_LEAVE();
    loose();
    PROFD_FIBER_ENTER("task", 1);
    PROFD_END(task);
    PROFD_FIBER_LEAVE();
}

/* Random values take room, and a tracker snapshot is due after a megabyte. */
static void play_long_turn(void) {
    PROFD_FIBER_ENTER("task", 1);
    profd_zone task = PROFD_BEGIN("on fiber");
    uint64_t random = 1;
    for (int i = 0; i < 200000; i++)
        PROFD_PLOT("noise", (int64_t)(random = random * UINT64_C(6364136223846793005) + 1));
    await_file("go");
    PROFD_MESSAGE("late");
    solve();
    PROFD_FIBER_LEAVE();
    loose();
    PROFD_FIBER_ENTER("task", 1);
    PROFD_END(task);
    PROFD_FIBER_LEAVE();
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "frame") == 0) {
            profd_thread_name("game");
            play_frame();
        } else if (strcmp(argv[i], "halves") == 0) {
            play_halves();
        } else if (strcmp(argv[i], "fiber") == 0) {
            play_fiber();
        } else if (strcmp(argv[i], "long-turn") == 0) {
            play_long_turn();
        } else if (strcmp(argv[i], "loose") == 0) {
            loose();
        } else {
            await_file(argv[i] + 1);
        }
    }
    return 0;
}
