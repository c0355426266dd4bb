#include "common.h"

void patch_setup(void) {
    harness_setup();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client cannot be preloaded into a plain build");
}

void skip_unless_x86_64(void) {
#if !defined(__x86_64__)
    cr_skip_test("only on x86-64 are functions without a patchable entry traced");
#endif
}

const char *assert_same(const char *plain, const char *flags, const char *traced) {
    struct outcome before = run("%s", plain);
    struct outcome after =
        run("rm -f run.profd; profctl record -o run.profd %s -- %s", flags, traced);
    cr_assert_eq(after.status, before.status, "%s ended with %d, not %d:\n%s", traced, after.status,
                 before.status, after.err);
    cr_assert_str_eq(after.out, before.out, "%s wrote\n%s\nnot\n%s", traced, after.out, before.out);
    cr_assert(before.out[0], "%s wrote nothing:\n%s", plain, before.err);
    return after.err;
}

const char *assert_unchanged(const char *flags, const char *command) {
    return assert_same(command, flags, command);
}

const char *rows_of(const char *query) {
    return run_ok("profctl sql --db run.profd --format csv \"%s\" | tail -n +2 | tr -d '\\r' | "
                  "paste -sd' '",
                  query);
}

const char *calls_of(const char *name) {
    return rows_of(text("SELECT count(*) || ' at ' || min(depth) || iif(max(depth) > min(depth), "
                        "'-' || max(depth), '') FROM zones WHERE name = '%s' GROUP BY name",
                        name));
}

const char *messages(void) {
    return run_ok("profctl messages --db run.profd --top 0 --format json | jq -r '.rows[].text'");
}
