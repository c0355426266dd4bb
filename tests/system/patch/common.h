/* common.h: running a plain build with and without `record --functions`. */
#pragma once

#include "harness.h"

#define PROGRAMS "$SOURCE/tests/programs/patch"
#define EVERY_CALL "--functions=all"

#if defined(__x86_64__)
#define PLAIN "-O2 -g -D_GNU_SOURCE"
#else
#define PLAIN "-O2 -g -D_GNU_SOURCE -fpatchable-function-entry=2"
#endif

#define PATCH_SUITE(name) TestSuite(name, .init = patch_setup, .fini = harness_teardown)

void patch_setup(void);
void skip_unless_x86_64(void);
/* Runs @command, and then records it into run.profd with @flags. Its output and status must be the
 * same. Returns what was said on standard error the second time. */
const char *assert_unchanged(const char *flags, const char *command);
/* The same, with a command of its own for the second time. */
const char *assert_same(const char *plain, const char *flags, const char *traced);
/* The rows of an SQL query on run.profd, with spaces between them. */
const char *rows_of(const char *query);
/* "CALLS at DEPTH" or "CALLS at LEAST-GREATEST", for one function; "" if it has no zone. */
const char *calls_of(const char *name);
/* The run's messages, a line each. */
const char *messages(void);

#define assert_calls(name, expected)                                                               \
    cr_assert_str_eq(calls_of(name), expected, "%s: %s", name, calls_of(name))
