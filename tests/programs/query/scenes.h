/* scenes.h: `scenes NAME` plays one short story whose truth is known by construction. Where a time
 * matters, a scene prints "LABEL LEAST MOST": the bounds that its own clock puts on it. */
#pragma once

#include <profd/profd.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCENE(name)                                                                                \
    static void scene_##name(void);                                                                \
    __attribute__((constructor)) static void add_scene_##name(void) {                              \
        scene_add(#name, scene_##name);                                                            \
    }                                                                                              \
    static void scene_##name(void)

enum { LONGEST_SCENE_S = 120 };

void scene_add(const char *name, void (*play)(void));
/* The number after the scene's name, or 0. */
extern long scene_size;

/* The clock, read just before and just after something. */
struct moment {
    int64_t before, after;
};

int64_t now(void);
#define MOMENT(...)                                                                                \
    __extension__({                                                                                \
        int64_t before_ = now();                                                                   \
        __VA_ARGS__;                                                                               \
        (struct moment){before_, now()};                                                           \
    })
void print_interval(const char *label, struct moment from, struct moment to);
void sleep_ms(long ms);

pthread_t thread_start(const char *name, void (*body)(void));
void thread_run(const char *name, void (*body)(void));
void touch(const char *path);
void await_file(const char *path);

/* Made-up addresses, for pools and locks that need no memory behind them. */
#define AT(number) ((void *)(uintptr_t)(16 * (number)))
