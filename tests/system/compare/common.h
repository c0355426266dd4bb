/* common.h: what the tests of diff, compare and explain share. */
#pragma once

#include "harness.h"

#define assert_text(object, key, expected) cr_assert_str_eq(string(object, key), expected)

/* Every key of the answer and of its first row must be in docs/@page. */
static inline void assert_documented(yajl_val answer, const char *page) {
    const char *manual = read_file(text("%s/docs/%s", getenv("SOURCE"), page));
    for (yajl_val object = answer; object; object = object == answer ? row_at(answer, 0) : NULL)
        for (size_t key = 0; key < object->u.object.len; key++)
            assert_contains(manual, text("`%s`", object->u.object.keys[key]));
}

static inline void assert_refused(const char *command, const char *reason) {
    struct outcome outcome = run("profctl %s", command);
    cr_assert_eq(outcome.status, 2, "%s: %s", command, outcome.out);
    assert_contains(outcome.err, reason);
}

/* Requires that status of `profctl diff ARGUMENTS`, and returns what it printed. */
static inline const char *diff_to(int status, const char *arguments) {
    struct outcome outcome = run("profctl diff %s", arguments);
    cr_assert_eq(outcome.status, status, "%s gave %d:\n%s%s", arguments, outcome.status,
                 outcome.out, outcome.err);
    return outcome.out;
}
