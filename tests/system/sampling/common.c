#include "common.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

void sampling_setup(void) {
    harness_setup();
    struct perf_event_attr attr = {
        .size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1, .disabled = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    if (fd < 0)
        cr_skip_test("the kernel refuses perf_event_open");
    close(fd);
}

int64_t samples_of(yajl_val answer, const char *name) {
    yajl_val row = find_row(answer, "name", name);
    return row ? integer(row, "samples") : 0;
}

const char *sql_cell(const char *where, const char *query) {
    return string(row_at(ask("sql %s \"SELECT CAST((%s) AS TEXT) AS cell\"", where, query), 0),
                  "cell");
}

const char *usual_stack(const char *function) {
    const char *stack =
        sql_cell("--db run.profd", text("SELECT stack FROM samples WHERE name = '%s'"
                                        " GROUP BY 1 ORDER BY count(*) DESC",
                                        function));
    g_autoptr(GRegex) ends = g_regex_new("( \\([^ ]*:[0-9]+\\))?(\n|$)", 0, 0, NULL);
    g_autofree char *names = g_regex_replace_literal(ends, stack, -1, 0, " < ", 0, NULL);
    return text("%s", names);
}
