#include "harness.h"

#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMAND_TIMEOUT_MS = 120000, WAIT_TIMEOUT_S = 30 };

static char *folder;
static GPtrArray *texts, *answers;
static GArray *children;

#define FORMATTED(format)                                                                          \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = g_strdup_vprintf(format, arguments);                                     \
        va_end(arguments);                                                                         \
        keep(formatted);                                                                           \
    })

static char *keep(char *owned) {
    g_ptr_array_add(texts, owned);
    return owned;
}

const char *text(const char *format, ...) {
    return FORMATTED(format);
}

const char *read_file(const char *path) {
    char *content;
    cr_assert(g_file_get_contents(path, &content, NULL, NULL), "cannot read %s", path);
    return keep(content);
}

bool harness_is_sanitized(void) {
    return getenv("PROFD_TEST_SANITIZED");
}

void harness_setup(void) {
    texts = g_ptr_array_new_with_free_func(g_free);
    answers = g_ptr_array_new_with_free_func((GDestroyNotify)yajl_tree_free);
    children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    folder = g_mkdtemp_full(keep(g_strdup("/tmp/profd-test-XXXXXX")), 0755);
    cr_assert(folder && chdir(folder) == 0);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if ((g_str_has_prefix(*name, "PROFD_") && !g_str_has_prefix(*name, "PROFD_TEST_")) ||
            g_str_has_prefix(*name, "OTEL_"))
            unsetenv(*name);
    unsetenv("COLUMNS");
    unsetenv("DEBUGINFOD_URLS");
    unsetenv("NO_COLOR");
    setenv("XDG_CONFIG_HOME", text("%s/config", folder), 1);
    unsetenv("NOTIFY_SOCKET");
    unsetenv("JOURNAL_STREAM");
    setenv("PROFD_DIR", text("%s/run", folder), 1);
    setenv("XDG_STATE_HOME", text("%s/state", folder), 1);
    setenv("XDG_RUNTIME_DIR", folder, 1);
    setenv("G_DEBUG", "fatal-warnings", 1);
    setenv("BUILD", BUILD_ROOT, 1);
    setenv("SOURCE", SOURCE_ROOT, 1);
    setenv("PYTHONPATH", SOURCE_ROOT "/tests/system", 1); /* for browser.py */
    const char *daemon_folder = getenv("PROFD_TEST_DAEMON_FOLDER");
    setenv("PATH",
           text("%s:" BUILD_ROOT "/daemon/profctl:" PROGRAM_PATH ":%s",
                daemon_folder ? daemon_folder : BUILD_ROOT "/daemon/profd", getenv("PATH")),
           1);
}

void harness_teardown(void) {
    for (guint i = 0; i < children->len; i++) {
        kill(-g_array_index(children, pid_t, i), SIGKILL);
        waitpid(g_array_index(children, pid_t, i), NULL, 0);
    }
    g_array_set_size(children, 0);
    run("rm -rf %s", folder);
    g_array_unref(children);
    g_ptr_array_unref(answers);
    g_ptr_array_unref(texts);
}

static pid_t start_shell(const char *line) {
    pid_t pid = fork();
    cr_assert(pid >= 0);
    if (pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        closefrom(STDERR_FILENO + 1);
        signal(SIGPIPE, SIG_DFL);
        execl("/bin/bash", "bash", "-o", "pipefail", "-c", line, NULL);
        _exit(127);
    }
    setpgid(pid, pid);
    g_array_append_val(children, pid);
    return pid;
}

static int wait_for(pid_t pid, const char *what) {
    struct pollfd death = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    bool ended = poll(&death, 1, COMMAND_TIMEOUT_MS) == 1;
    close(death.fd);
    cr_assert(ended, "timed out: %s", what);
    int status;
    waitpid(pid, &status, 0);
    for (guint i = 0; i < children->len; i++)
        if (g_array_index(children, pid_t, i) == pid)
            g_array_remove_index_fast(children, i);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

struct outcome run(const char *format, ...) {
    const char *line = FORMATTED(format);
    const char *out = text("%s.out", folder), *err = text("%s.err", folder);
    struct outcome outcome = {
        .status =
            wait_for(start_shell(text("exec </dev/null >%s 2>%s\n%s", out, err, line)), line)};
    outcome.out = read_file(out);
    outcome.err = read_file(err);
    unlink(out);
    unlink(err);
    return outcome;
}

const char *run_ok(const char *format, ...) {
    const char *line = FORMATTED(format);
    struct outcome outcome = run("%s", line);
    cr_assert_eq(outcome.status, 0, "status %d from: %s\n%s%s", outcome.status, line, outcome.out,
                 outcome.err);
    size_t length = strlen(outcome.out);
    return text("%.*s", (int)(length - (length && outcome.out[length - 1] == '\n')), outcome.out);
}

yajl_val ask(const char *format, ...) {
    const char *json = run_ok("profctl %s --format json", FORMATTED(format));
    char error[256];
    yajl_val answer = yajl_tree_parse(json, error, sizeof(error));
    cr_assert_not_null(answer, "%s in:\n%s", error, json);
    g_ptr_array_add(answers, answer);
    return answer;
}

void wait_until(const char *format, ...) {
    const char *line = FORMATTED(format);
    gint64 deadline = g_get_monotonic_time() + (gint64)WAIT_TIMEOUT_S * G_USEC_PER_SEC;
    for (struct outcome outcome; (outcome = run("%s", line)).status != 0; g_usleep(5000))
        cr_assert(g_get_monotonic_time() < deadline, "never true: %s\n%s%s", line, outcome.out,
                  outcome.err);
}

pid_t start(const char *format, ...) {
    return start_shell(text("exec </dev/null env %s", FORMATTED(format)));
}

int finish(pid_t pid, int signal) {
    if (signal)
        kill(pid, signal);
    return wait_for(pid, "a background command");
}

pid_t start_daemon(void) {
    unlink("ready");
    pid_t pid = start("profd --db store.db --ready-fd 3 3>ready 2>>daemon.log");
    wait_until("test -s ready");
    cr_assert_str_eq(read_file("ready"), "ready");
    return pid;
}

static yajl_val member(yajl_val object, const char *key, yajl_type type) {
    yajl_val value = yajl_tree_get(object, (const char *[]){key, NULL}, type);
    cr_assert_not_null(value, "no member '%s' of the expected type", key);
    return value;
}

size_t row_count(yajl_val answer) {
    return member(answer, "rows", yajl_t_array)->u.array.len;
}

yajl_val row_at(yajl_val answer, size_t index) {
    cr_assert_lt(index, row_count(answer), "no row %zu; notes:\n%s", index, notes(answer));
    return member(answer, "rows", yajl_t_array)->u.array.values[index];
}

yajl_val find_row(yajl_val answer, const char *key, const char *value) {
    yajl_val rows = member(answer, "rows", yajl_t_array);
    for (size_t i = 0; i < rows->u.array.len; i++) {
        yajl_val cell =
            yajl_tree_get(rows->u.array.values[i], (const char *[]){key, NULL}, yajl_t_string);
        if (cell && strcmp(cell->u.string, value) == 0)
            return rows->u.array.values[i];
    }
    return NULL;
}

yajl_val row_named(yajl_val answer, const char *name) {
    yajl_val row = find_row(answer, "name", name);
    cr_assert_not_null(row, "none of %zu rows is named '%s'; notes:\n%s", row_count(answer), name,
                       notes(answer));
    return row;
}

int64_t integer(yajl_val object, const char *key) {
    yajl_val value = member(object, key, yajl_t_number);
    cr_assert(YAJL_IS_INTEGER(value), "'%s' is not an integer", key);
    return value->u.number.i;
}

double real(yajl_val object, const char *key) {
    return member(object, key, yajl_t_number)->u.number.d;
}

const char *string(yajl_val object, const char *key) {
    return member(object, key, yajl_t_string)->u.string;
}

bool boolean(yajl_val object, const char *key) {
    yajl_type type = member(object, key, yajl_t_any)->type;
    cr_assert(type == yajl_t_true || type == yajl_t_false, "'%s' is not a boolean", key);
    return type == yajl_t_true;
}

bool is_null(yajl_val object, const char *key) {
    return member(object, key, yajl_t_any)->type == yajl_t_null;
}

const char *notes(yajl_val answer) {
    yajl_val list = member(answer, "notes", yajl_t_array);
    GString *lines = g_string_new(NULL);
    for (size_t i = 0; i < list->u.array.len; i++)
        g_string_append_printf(lines, "%s\n", list->u.array.values[i]->u.string);
    return keep(g_string_free(lines, FALSE));
}
