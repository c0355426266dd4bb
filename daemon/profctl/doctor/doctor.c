#include "doctor/doctor.h"

#include "base/map.h"
#include "base/text.h"
#include "cli/ask.h"
#include "commands/status.h"
#include "proto/folder.h"
#include "proto/quantity.h"

#include <errno.h>

enum { EXIT_PROBLEM = 1 };
#define USUAL_PATIENCE_NS UINT64_C(10000000000)

void diagnosis_add(struct diagnosis *diagnosis, enum finding_level level, const char *code,
                   const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct finding finding = {level, code, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(diagnosis->findings, finding);
}

static void diagnosis_free(struct diagnosis *diagnosis) {
    ARRAY_FOR_EACH(struct finding, finding, diagnosis->findings)
        g_free(finding->text);
    ARRAY_FOR_EACH(struct recorded, recorded, diagnosis->recorded) {
        g_free(recorded->name);
        g_free(recorded->switched_off);
    }
    g_array_unref(diagnosis->findings);
    g_array_unref(diagnosis->recorded);
    daemon_conn_free(diagnosis->conn);
    g_free(diagnosis->folder);
    g_free(diagnosis->name);
    g_free(diagnosis);
}
DEFINE_CLEANUP(struct diagnosis *, diagnosis_free)

struct status_sink {
    struct sink sink;
    GArray *recorded;
};

static int take_status(struct sink *sink, const struct table *table, bool last) {
    (void)last;
    for (size_t row = 0; row < table_rows(table); row++) {
        struct recorded recorded = {
            table_get(table, row, "run").integer,
            table_get(table, row, "pid").integer,
            table_get(table, row, "inner_pid").integer,
            table_get(table, row, "zones").integer,
            table_get(table, row, "lost").integer,
            g_strdup(status_text(table_get(table, row, "name"))),
            g_strdup(status_text(table_get(table, row, "switched_off"))),
        };
        g_array_append_val(((struct status_sink *)sink)->recorded, recorded);
    }
    return 0;
}

static void examine_status(struct diagnosis *diagnosis, const struct table *status,
                           bool in_general) {
    if (in_general)
        diagnosis_add(diagnosis, FINDING_OK, "daemon",
                      "profd %s (pid %lld) answers in %s, and %u %s recording.",
                      status_text(table_get_field(status, "version")),
                      (long long)table_get_field(status, "pid").integer, diagnosis->folder,
                      diagnosis->recorded->len,
                      text_plural(diagnosis->recorded->len, "program is", "programs are"));
    const struct {
        const char *field, *code, *lead;
        enum finding_level level;
        bool applies;
    } troubles[] = {
        {"store_error", "store_error", "The store cannot be written", FINDING_PROBLEM, true},
        {"store_loss", "store_lost", "A store was lost", FINDING_PROBLEM, in_general},
        {"config_error", "config_error", "The daemon kept its old settings", FINDING_WARNING,
         in_general},
        {"last_refusal", "refusals", "The daemon last refused", FINDING_WARNING, in_general},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++) {
        const char *text = status_text(table_get_field(status, troubles[i].field));
        if (text[0] && troubles[i].applies)
            diagnosis_add(diagnosis, troubles[i].level, troubles[i].code, "%s: %s.",
                          troubles[i].lead, text);
    }
}

static void ask_for_status(struct diagnosis *diagnosis, bool in_general) {
    int socket = diagnosis->conn->socket;
    struct ucred peer = {0};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    diagnosis->daemon_is_outside = peer.pid == 0;
    int64_t patience_us = MAX((int64_t)diagnosis->patience_ns / 1000, 1);
    struct timeval patience = {patience_us / G_USEC_PER_SEC, patience_us % G_USEC_PER_SEC};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    diagnosis->conn->may_wait = true;
    struct status_sink sink = {{take_status}, diagnosis->recorded};
    CLEANUP(table_free) struct table *status = table_new(&sink.sink);
    struct error err;
    int result = daemon_conn_ask(diagnosis->conn, "status", NULL, status, &err);
    table_finish(status);
    if (result == 0) {
        examine_status(diagnosis, status, in_general);
        return;
    }
    g_clear_pointer(&diagnosis->conn, daemon_conn_free);
    if (result == -ECONNRESET)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "daemon_silent",
                      "The daemon in %s has not answered in %s. It may be stopped, far behind, "
                      "or failing to start; see its log (`journalctl -u profd`).",
                      diagnosis->folder, text_duration((int64_t)diagnosis->patience_ns).text);
    else
        diagnosis_add(diagnosis, FINDING_PROBLEM, "daemon_error", "The daemon says: %s.", err.text);
}

static void examine_daemon(struct diagnosis *diagnosis, bool in_general) {
    struct error err;
    int result = daemon_conn_search(&diagnosis->conn, &diagnosis->folder, &err);
    bool is_remote = result == 0 && daemon_conn_check_takes_programs(diagnosis->conn, &err) < 0;
    if (is_remote)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "viewers_only", "%s.", err.text);
    diagnosis->daemon_runs = (result == 0 && !is_remote) || result == -EACCES;
    /* A remote daemon's pids belong to another machine. */
    if (is_remote && !in_general)
        g_clear_pointer(&diagnosis->conn, daemon_conn_free);
    else if (result == 0)
        ask_for_status(diagnosis, in_general);
    else if (result == -ENOENT)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "no_daemon",
                      "No daemon is running in %s. Start the system's with `sudo systemctl enable "
                      "--now profd.socket`, or your own with `profd &`; running programs then join "
                      "by themselves. `profctl record` needs neither.",
                      diagnosis->folder);
    else
        diagnosis_add(diagnosis, FINDING_PROBLEM, result == -EACCES ? "no_access" : "no_daemon",
                      "The daemon cannot be asked: %s.", err.text);
}

/* Examines profctl's own process, as a stand-in for any program that the same shell would start. */
static void examine_shell(struct diagnosis *diagnosis) {
    CLEANUP(proc_info_free) struct proc_info *self = NULL;
    struct error err;
    if (proc_info_new(&self, getpid(), &err) < 0 || proc_info_look_inside(self, &err) < 0) {
        diagnosis_add(diagnosis, FINDING_WARNING, "cannot_inspect",
                      "This shell cannot be examined without /proc.");
        return;
    }
    if (examine_route(diagnosis, self))
        diagnosis_add(diagnosis, FINDING_OK, "reachable",
                      "It would record to that daemon, from its first event.");
    examine_variables(diagnosis, self);
}

/* Returns whether there is a problem. */
static bool report(const struct diagnosis *diagnosis, pid_t pid, bool for_people,
                   struct table *table) {
    static const char *const levels[] = {"ok", "warning", "problem"};
    int64_t problems = 0;
    ARRAY_FOR_EACH(const struct finding, finding, diagnosis->findings)
        problems += finding->level == FINDING_PROBLEM;
    g_autofree char *subject = !pid ? g_strdup("A program started from here")
                               : diagnosis->name
                                   ? g_strdup_printf("%s (pid %d)", diagnosis->name, pid)
                                   : g_strdup_printf("pid %d", pid);
    table_set_title(table, "%s: %s %s", subject, problems ? text_count(problems).text : "no",
                    text_plural(problems, "problem", "problems"));
    table_set_field(table, "problems", CELL_INT(problems));
    if (!for_people)
        TABLE_COLUMNS(table, {"level", "LEVEL"}, {"code", "CODE"}, {"text", "FINDING"});
    for (int level = FINDING_PROBLEM; level >= FINDING_OK; level--)
        ARRAY_FOR_EACH(const struct finding, finding, diagnosis->findings) {
            /* For people, use notes: a note is wrapped, whereas a column would be cut off. */
            if ((int)finding->level == level && for_people)
                table_note(table, NOTE_DETAIL, "%s: %s", levels[level], finding->text);
            else if ((int)finding->level == level)
                TABLE_ROW(table, CELL_STRING(levels[level]), CELL_STRING(finding->code),
                          CELL_STRING(finding->text));
        }
    return problems;
}

static int run_doctor(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    gint64 pid = 0;
    if (line->n_words > 0 && !g_ascii_string_to_signed(line->words[0], 10, 1, INT_MAX, &pid, NULL))
        return error_set(
            err, -EINVAL,
            "doctor takes a process id, not '%s'; try `profctl doctor $(pidof -s NAME)`",
            line->words[0]);
    const char *timeout = command_line_take(line, "timeout");
    uint64_t patience_ns = USUAL_PATIENCE_NS;
    if (timeout && !quantity_parse_time(timeout, strlen(timeout), &patience_ns))
        return error_set(err, -EINVAL, "--timeout takes a time with a unit, such as 30s, not '%s'",
                         timeout);
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    CLEANUP(diagnosis_free) struct diagnosis *diagnosis = g_new0(struct diagnosis, 1);
    diagnosis->recorded = g_array_new(FALSE, FALSE, sizeof(struct recorded));
    diagnosis->findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    diagnosis->patience_ns = patience_ns;
    examine_daemon(diagnosis, !pid);
    if (pid)
        examine_process(diagnosis, (pid_t)pid);
    else
        examine_shell(diagnosis);
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    bool has_problem = report(diagnosis, (pid_t)pid, renderer->format->write == render_text, table);
    TRY(command_print(table, err));
    return has_problem ? EXIT_PROBLEM : 0;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "find why a program is not showing up; without a PID, check the daemon and this "
               "shell. The exit status is 1 if there is a problem",
    .words = "[PID]",
    .examples = "profctl doctor\nsudo profctl doctor $(pidof -s server)",
    .flags = (const struct flag[]){{"timeout", 0, "TIME", "how long to wait for the daemon (10s)"},
                                   FLAG_FORMAT,
                                   {0}},
    .run = run_doctor,
};
