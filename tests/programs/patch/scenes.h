/* scenes.h: these programs run the scene that their first argument names, and print what they saw.
 * They do not link the client. A test compares the output of a plain run and a traced one. */
#pragma once

#include <stdio.h>
#include <string.h>

/* A function that stays one, and is long enough to patch. */
#if defined(__clang__)
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa))
#endif
static volatile long work;
#define WORK() (work = work + 1)

struct scene {
    const char *name;
    void (*run)(void);
};

static inline __attribute__((always_inline)) int scenes_run(const struct scene *scene,
                                                            const char *name) {
    while (scene->name && strcmp(scene->name, name) != 0)
        scene++;
    if (scene->name)
        scene->run();
    WORK();
    return !scene->name;
}
