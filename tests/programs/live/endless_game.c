/* endless-game [NAME...]: a game that runs until it is stopped, at up to 100 frames a second. Its
 * zones' times are far apart, so that their ranks hold on a busy machine: `tick` has `physics`,
 * `collide` inside that, and `draw`, which is called most. Each NAME is one more zone, plot and
 * message, and names the thread. */
#include <profd/profd.h>

#include <unistd.h>

enum { SPRITES = 20, COLLIDE_US = 10000 };

static void simulate(void) {
    PROFD_ZONE("physics");
    PROFD_ZONE("collide");
    usleep(COLLIDE_US);
}

static void use_name(const char *name) {
    PROFD_ZONE(name);
    PROFD_PLOT(name, 1);
    PROFD_MESSAGE("%s", name);
    profd_thread_name(name);
}

int main(int argc, char **argv) {
    for (long frame = 0;; frame++) {
        profd_zone tick = PROFD_BEGIN("tick");
        simulate();
        for (int i = 0; i < SPRITES; i++)
            PROFD_END(PROFD_BEGIN("draw"));
        for (int i = 1; i < argc; i++)
            use_name(argv[i]);
        PROFD_END(tick);
        PROFD_PLOT("enemies", 40 + frame / 10 % 20);
        PROFD_MESSAGE("frame %ld", frame);
        PROFD_FRAME();
    }
}
