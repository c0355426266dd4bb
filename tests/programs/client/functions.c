/* Built with -finstrument-functions. */
#include "support.h"

#include <setjmp.h>

#define KEPT static __attribute__((noinline))

static jmp_buf catcher;
static volatile int sink;

KEPT void later(void) {
    sink++;
}

/* Level 2 catches what level 6 throws. */
KEPT void recurse(int level) {
    if (level == 6)
        longjmp(catcher, 1);
    if (level != 2 || !setjmp(catcher))
        recurse(level + 1);
    if (level < 2)
        later();
}

KEPT void jump(void) {
    for (int round = 0; round < 100; round++)
        recurse(0);
}

KEPT void child(void) {
    sink++;
}

KEPT void noisy(void) {
    child();
}

KEPT void switched(void) {
    static const char *const turns[][2] = {
        {"on", "disabled"}, {"off", "enabled"}, {"on-again", "."}};
    for (size_t turn = 0; turn < COUNT_OF(turns); turn++) {
        for (int i = 0; i < 100; i++)
            noisy();
        touch(turns[turn][0]);
        await_file(turns[turn][1]);
    }
}

int main(int argc, char **argv) {
    (void)argc;
    static const struct scenario scenarios[] = {{"longjmp", jump}, {"switched", switched}, {0}};
    return run_scenario(scenarios, argv);
}
