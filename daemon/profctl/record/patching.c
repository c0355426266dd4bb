#include "record/patching.h"

#include "base/text.h"
#include "proto/arena.h"
#include "proto/patching.h"
#include "record/recorder.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

int patching_parse(char ***environment, struct command_line *line, struct error *err) {
    static const struct {
        const char *flag, *variable;
    } lists[] = {{"library", "PROFD_LIBRARIES"}, {"pick", "PROFD_PICK"}, {"skip", "PROFD_SKIP"}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const char *patterns = command_line_take(line, lists[i].flag);
        if (!patterns)
            continue;
        if (!g_hash_table_contains(line->values, "functions"))
            return error_set(err, -EINVAL, "--%s needs --functions", lists[i].flag);
        if (strlen(patterns) >= ARENA_RULES_BYTES)
            return error_set(err, -EINVAL, "the patterns of --%s must take under %d bytes in all",
                             lists[i].flag, ARENA_RULES_BYTES);
        *environment = g_environ_setenv(*environment, lists[i].variable, patterns, TRUE);
    }
    return 0;
}

void patching_share_returns(void) {
    /* Passing the limit would raise SIGXFSZ, though the file is sparse. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < RETURN_STUBS_FILE_BYTES)
        return;
    int fd = memfd_create("profd-returns", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    if (fd >= 0 && ftruncate(fd, RETURN_STUBS_FILE_BYTES) == 0)
        setenv(RETURN_STUBS_VARIABLE, path, true);
}

int patching_sum_up(struct daemon_conn *conn, int64_t run, struct error *err) {
    enum { MAX_LINES = 6 };
    g_autoptr(GHashTable) options = options_new();
    options_set_number(options, "run", run);
    g_hash_table_insert(options, "sql",
                        g_strdup("SELECT text FROM messages WHERE name = '" PATCH_SUMMARY_SITE "' "
                                 "GROUP BY text ORDER BY min(time_ns)"));
    CLEANUP(table_free) struct table *answer = table_new(NULL);
    TRY(daemon_conn_ask(conn, "sql", options, answer, err));
    for (size_t row = 0; row < table_rows(answer) && row < MAX_LINES; row++) {
        g_autofree char *text = text_for_terminal(table_cell(answer, row, 0)->text);
        log_line("%s", text);
    }
    if (table_rows(answer) > MAX_LINES)
        log_line("%zu more such lines are among the run's messages",
                 table_rows(answer) - MAX_LINES);
    return 0;
}
