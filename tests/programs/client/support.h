/* support.h: what the client's test programs share. They print figures as "name value" lines, meet
 * their tests through files, and exit with status 99 if a check of their own fails. */
#pragma once

#include <profd/profd.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))

_Noreturn void fail(const char *condition, const char *file, int line);
void report(const char *name, long long value);
/* Reports LABEL.rss and LABEL.locked in KiB, LABEL.mappings, LABEL.threads, LABEL.descriptors, and
 * LABEL.arena: the KiB of shared memory in use. */
void report_usage(const char *label);
long long now_ns(void);
/* Returns how long it really slept. */
long long sleep_us(long microseconds);
bool file_exists(const char *path);
void touch(const char *path);
void await_file(const char *path);

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Runs the one that the first argument names. The table ends with a NULL name. */
int run_scenario(const struct scenario *scenarios, char **argv);
