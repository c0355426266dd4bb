/* common.h: playing a scene of tests/programs/query, and holding answers against what it prints.
 */
#pragma once

#include "harness.h"

#include <signal.h>

/* Records `scenes ARGUMENTS` in run.profd, requires @status, and returns what it printed. */
const char *play_to(int status, const char *arguments);
#define play(arguments) play_to(0, arguments)
#define ASK(question, ...) ask(question " --db run.profd", ##__VA_ARGS__)

struct bounds {
    int64_t least, most;
};

/* Of the lines "LABEL LEAST MOST": the sum, and the one at @rank from the shortest, from 1. */
struct bounds sum_of(const char *output, const char *label);
struct bounds ranked(const char *output, const char *label, guint rank);
/* The program's clock and the recording's may differ by a few parts in ten thousand. */
#define assert_within(value, bounds)                                                               \
    assert_between(value, (bounds).least * 0.999 - 100, (bounds).most * 1.001 + 100)
#define assert_percentile(value, bounds)                                                           \
    assert_between(value, (bounds).least * 0.99 - 100, (bounds).most * 1.01 + 100)

#define assert_string(object, key, expected) cr_assert_str_eq(string(object, key), expected)
#define assert_rows(answer, expected)                                                              \
    cr_assert_eq(row_count(answer), expected, "%zu rows, not %d:\n%s", row_count(answer),          \
                 (int)(expected), notes(answer))

/* The first row with both members, which must be there. */
yajl_val row_with(yajl_val answer, const char *key, const char *value, const char *other_key,
                  const char *other_value);
/* One string member of every row whose "kind" is @kind, with "|" between. */
const char *joined(yajl_val answer, const char *kind, const char *key);
/* Runs a command with too little memory to hold an answer's events. */
const char *run_in_little_memory(const char *command);
