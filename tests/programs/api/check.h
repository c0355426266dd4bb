/* check.h: what these programs share. A failed CHECK ends the program, and so fails its test. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                        \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Runs the one that the first argument names. The list ends with a null name. */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv) {
    while (argc == 2 && scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
        scenarios++;
    CHECK(argc == 2 && scenarios->name);
    scenarios->run();
    return 0;
}

/* Returns once that thread sleeps in the kernel, as it does on a held lock. */
static inline void await_sleep(pid_t tid) {
    char path[64], line[512];
    snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
    for (;; usleep(200)) {
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(line, sizeof(line), file));
        fclose(file);
        if (strrchr(line, ')')[2] == 'S')
            return;
    }
}
