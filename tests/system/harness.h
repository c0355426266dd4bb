/* harness.h: system tests run the real programs, each test in a folder of its own with its own
 * daemon and store. Commands are bash lines, run with pipefail; a failed GLib assertion aborts the
 * program. profd, profctl and the test programs are on PATH, and $BUILD and $SOURCE are the two
 * trees. What these functions return lasts until the test ends. */
#pragma once

#include <criterion/criterion.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <yajl/yajl_tree.h>

#define SYSTEM_SUITE(name) TestSuite(name, .init = harness_setup, .fini = harness_teardown)
#define PRINTF_LIKE(place) __attribute__((format(printf, place, (place) + 1)))

void harness_setup(void);
void harness_teardown(void);
/* Sanitizers bring threads, handlers and mappings of their own, which some promises exclude. */
bool harness_is_sanitized(void);
const char *text(const char *format, ...) PRINTF_LIKE(1);
const char *read_file(const char *path);

struct outcome {
    int status; /* 128 + the signal, if one ended it */
    const char *out, *err;
};

/* Each fails the test if the command is still running after two minutes. */
struct outcome run(const char *format, ...) PRINTF_LIKE(1);
/* Requires status 0, and returns standard output without its last newline. */
const char *run_ok(const char *format, ...) PRINTF_LIKE(1);
/* Adds --format json to a profctl command, and parses its answer. */
yajl_val ask(const char *format, ...) PRINTF_LIKE(1);
/* Runs it until it succeeds, for half a minute at most. */
void wait_until(const char *format, ...) PRINTF_LIKE(1);

/* Starts one command in the background. It is killed when the test ends. */
pid_t start(const char *format, ...) PRINTF_LIKE(1);
/* Sends @signal unless that is 0, then waits and returns the status. */
int finish(pid_t pid, int signal);
/* Starts profd in $PROFD_DIR with the store store.db, appending to daemon.log, and waits for it. */
pid_t start_daemon(void);

size_t row_count(yajl_val answer);
yajl_val row_at(yajl_val answer, size_t index);
/* The first row whose @key is @value, or NULL. */
yajl_val find_row(yajl_val answer, const char *key, const char *value);
/* The row with that "name", which must be there. */
yajl_val row_named(yajl_val answer, const char *name);
/* These fail the test unless the member is there, with that type. */
int64_t integer(yajl_val object, const char *key);
double real(yajl_val object, const char *key);
const char *string(yajl_val object, const char *key);
bool boolean(yajl_val object, const char *key);
bool is_null(yajl_val object, const char *key);
/* The answer's notes, a line each. */
const char *notes(yajl_val answer);

#define assert_integer(object, key, expected)                                                      \
    cr_assert_eq(integer(object, key), expected, "%s is %lld, not %lld", key,                      \
                 (long long)integer(object, key), (long long)(expected))
#define assert_between(value, low, high)                                                           \
    cr_assert((value) >= (low) && (value) <= (high), "%s is %.0f, not from %.0f to %.0f", #value,  \
              (double)(value), (double)(low), (double)(high))
#define assert_contains(haystack, needle)                                                          \
    cr_assert_not_null(strstr(haystack, needle), "'%s' is not in:\n%s", needle, haystack)
