/* checks.h: what the client's tests ask of programs and of the running daemon. */
#pragma once

#include "harness.h"

#include <signal.h>

/* The value on the line of @output that begins with @name. */
int64_t reported(const char *output, const char *name);
/* The one value that @query gives, over all runs. */
int64_t sql_number(const char *query);
/* The same query's rows as "a,b; c,d". */
const char *sql_rows(const char *query);
/* 0 if the answer has no such row. */
int64_t count_of(yajl_val answer, const char *name);
/* Ranks all runs, requiring that nothing was lost and that no process was cut off. */
yajl_val ask_exact(void);
void wait_for_file(const char *path);
void wait_for_zone(const char *name);
/* Returns once the daemon has stopped. */
void freeze(pid_t daemon);
void skip_if_sanitized(const char *reason);
void skip_without_arm64(void);
/* A command prefix: older sanitizers cannot start under a wide address randomisation. */
const char *with_fixed_addresses(void);
/* A command prefix that makes a program pid 1 of a new namespace. Skips the test without one. */
const char *in_pid_namespace(void);

#define assert_equal(actual, expected)                                                             \
    do {                                                                                           \
        long long actual_ = (actual), expected_ = (expected);                                      \
        cr_assert_eq(actual_, expected_, "%s is %lld, not %lld", #actual, actual_, expected_);     \
    } while (0)
#define assert_rows(query, expected)                                                               \
    do {                                                                                           \
        const char *rows_ = sql_rows(query);                                                       \
        cr_assert_str_eq(rows_, expected, "%s\ngave %s\nnot  %s", query, rows_, expected);         \
    } while (0)
#define ARM64_CC "aarch64-linux-gnu-gcc -mbranch-protection=standard"
#define ARM64_CLIENT "$BUILD/tests/programs/client/client-arm64.o"
#define ARM64_RUN "qemu-aarch64 -L /usr/aarch64-linux-gnu"
/* How much a figure of the program's `usage` grew between two labels. */
#define GROWTH(output, figure, from, to)                                                           \
    (reported(output, to "." figure) - reported(output, from "." figure))
