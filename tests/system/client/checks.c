#include "checks.h"

#include <sys/wait.h>

int64_t reported(const char *output, const char *name) {
    const char *line = strstr(text("\n%s", output), text("\n%s ", name));
    cr_assert_not_null(line, "no '%s' in:\n%s", name, output);
    return strtoll(line + strlen(name) + 2, NULL, 10);
}

const char *sql_rows(const char *query) {
    const char *csv = run_ok("profctl sql --all --format csv \"%s\"", query);
    g_auto(GStrv) lines = g_strsplit(csv, "\n", 0);
    for (char **line = lines; *line; line++)
        g_strchomp(*line);
    g_autofree char *rows = g_strjoinv("; ", lines[0] ? lines + 1 : lines);
    return text("%s", rows);
}

int64_t sql_number(const char *query) {
    const char *rows = sql_rows(query);
    char *end;
    int64_t number = strtoll(rows, &end, 10);
    cr_assert(end > rows && !*end, "%s gave '%s'", query, rows);
    return number;
}

int64_t count_of(yajl_val answer, const char *name) {
    yajl_val row = find_row(answer, "name", name);
    return row ? integer(row, "count") : 0;
}

yajl_val ask_exact(void) {
    yajl_val answer = ask("query --all --top 0");
    cr_assert(integer(answer, "lost") == 0 && boolean(answer, "exact"), "%s", notes(answer));
    return answer;
}

void wait_for_file(const char *path) {
    wait_until("test -e %s", path);
}

void wait_for_zone(const char *name) {
    wait_until("profctl query --all --format csv | grep -q '^%s,'", name);
}

void freeze(pid_t daemon) {
    int status;
    kill(daemon, SIGSTOP);
    cr_assert(waitpid(daemon, &status, WUNTRACED) == daemon && WIFSTOPPED(status));
}

void skip_if_sanitized(const char *reason) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitizer %s", reason);
}

void skip_without_arm64(void) {
    skip_if_sanitized("plays no part in the arm64 build");
    if (run("test -f " ARM64_CLIENT " && command -v qemu-aarch64").status != 0)
        cr_skip_test("it needs qemu-user, and gcc-aarch64-linux-gnu when the build is set up");
}

const char *with_fixed_addresses(void) {
    return run("setarch -R true").status == 0 ? "setarch -R" : "";
}

const char *in_pid_namespace(void) {
    const char *prefix = geteuid() == 0 ? "unshare --pid --fork --mount-proc"
                                        : "unshare --map-root-user --pid --fork --mount-proc";
    if (run("%s true", prefix).status != 0)
        cr_skip_test("this user cannot make a pid namespace");
    return prefix;
}
