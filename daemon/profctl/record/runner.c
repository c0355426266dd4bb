#include "record/runner.h"

#include "base/map.h"
#include "cli/ask.h"
#include "proto/folder.h"
#include "proto/ticks.h"
#include "record/environment.h"

#include <errno.h>
#include <inttypes.h>

void runner_add_flags(GArray *flags) {
    static const struct flag own[] = {
        {"sample", 0, "[=HZ]", "sample its stacks and context switches too (1000 Hz)"},
        FLAGS_OF_SAMPLING,
        {"functions", 0, "[=all]",
         "trace functions, within 5% of the time; with =all, every call at any cost"},
        {"no-sample", 0, NULL, "with --functions, trace without sampling"},
        FLAGS_OF_PATCHING,
        {"memory", 0, "[=sampled]",
         "record allocations with their stacks; =sampled, or a size such as =64K, estimates "
         "cheaply"},
        {"locks", 0, NULL, "record pthread mutexes and rwlocks"},
        {"crashes", 0, NULL, "record the signal, thread and stack of a crash"},
        {"min-duration", 0, "TIME", "store only zones this long or longer; totals still count all"},
        {"label", 0, "KEY=VALUE", "label its processes; may be repeated", true},
    };
    g_array_append_vals(flags, own, G_N_ELEMENTS(own));
}

/* --functions leaves out the shortest functions, and samples find them. */
static int imply_sampling(struct command_line *line, struct error *err) {
    bool is_asked = g_hash_table_contains(line->values, "sample");
    if (command_line_take(line, "no-sample"))
        return is_asked ? error_set(err, -EINVAL, "--sample cannot go with --no-sample") : 0;
    if (!is_asked && g_strcmp0(g_hash_table_lookup(line->values, "functions"), "true") == 0)
        g_hash_table_insert(line->values, "sample", "true");
    return 0;
}

int runner_new(struct runner **out, struct command_line *line, struct error *err) {
    CLEANUP(runner_free) struct runner *runner = g_new0(struct runner, 1);
    runner->request = options_new();
    TRY(imply_sampling(line, err));
    TRY(sampling_parse(&runner->sampling, line, "sample", true, err));
    runner->sampling.from_exec = true;
    runner->traces_functions = g_hash_table_contains(line->values, "functions");
    runner->keeps_crashes = g_hash_table_contains(line->values, "crashes");
    if (runner->traces_functions && runner->sampling.hz)
        patching_share_returns();
    TRY(environment_new(&runner->environment, line, err));
    *out = STEAL(runner);
    return 0;
}

void runner_free(struct runner *runner) {
    if (!runner)
        return;
    recorder_free(runner->recorder);
    g_strfreev(runner->environment);
    g_hash_table_unref(runner->request);
    g_free(runner);
}

static void set_number(struct runner *runner, const char *name, int64_t number) {
    options_set_number(runner->request, name, number);
}

static int start_run(struct runner *runner, struct series *series, struct error *err) {
    char ***environment = &runner->environment;
    TRY(recorder_new_token(&runner->token, err));
    g_hash_table_remove_all(runner->request);
    set_number(runner, "token", runner->token);
    if (series->recording)
        set_number(runner, "recording", series->recording);
    g_hash_table_insert(runner->request, "command", g_strdup(series->command));
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(daemon_conn_ask(runner->recorder->conn, "start_run", runner->request, answer, err));
    if (!runner->run)
        runner->stores_lost = table_get_field(answer, "stores_lost").integer;
    runner->run = table_get_field(answer, "run").integer;
    if (!series->recording)
        series->recording = runner->run;
    set_number(runner, "stores_lost", runner->stores_lost);
    set_number(runner, "refused", table_get_field(answer, "refused").integer);
    g_autofree char *hex = g_strdup_printf("%" PRIx64, (uint64_t)runner->token);
    g_autofree char *absolute = g_canonicalize_filename(runner->recorder->conn->folder, NULL);
    *environment = g_environ_setenv(*environment, "PROFD_RUN", hex, TRUE);
    *environment = g_environ_setenv(
        *environment, "PROFD_DIR",
        strlen(absolute) > FOLDER_MAX_LENGTH ? runner->recorder->conn->folder : absolute, TRUE);
    return 0;
}

int runner_ask_and_log(struct runner *runner, const char *ask, GHashTable *options,
                       struct error *err) {
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(daemon_conn_ask(runner->recorder->conn, ask, options, answer, err));
    if (answer->title)
        log_line("recorded %s", answer->title);
    suggestions_complete(answer->notes,
                         &(struct suggestion_scope){.store = runner->recorder->output});
    POINTERS_FOR_EACH(const struct note, note, answer->notes)
        log_line("%s", note->text);
    return answer->rows_added > 0;
}

static int start_sampling(pid_t pid, void *data, struct error *err) {
    struct runner *runner = data;
    runner->sampling.pid = pid;
    int result = sampling_begin(runner->recorder->conn, &runner->sampling, runner->token,
                                g_environ_getenv(runner->environment, "PROFD_LABELS"), err);
    if (result == 0 || runner->recorder->conn->is_abandoned)
        return result;
    if (!runner->has_failed_to_sample)
        log_line("cannot sample: %s. Zones are still recorded.", err->text);
    runner->has_failed_to_sample = true;
    runner->sampling.pid = 0;
    return 0;
}

static void stop_sampling(struct runner *runner) {
    struct daemon_conn *conn = runner->recorder->conn;
    struct error err;
    if (runner->sampling.pid &&
        sampling_ask(conn, "stop_sampling", runner->sampling.pid, &(struct sampling_state){0},
                     &err) < 0 &&
        !conn->is_abandoned)
        log_line("the sampling ended early: %s", err.text);
}

static int end_run(struct runner *runner, const struct child_end *end, struct error *err) {
    set_number(runner, "time", (int64_t)clock_ns(CLOCK_MONOTONIC));
    stop_sampling(runner);
    set_number(runner, "pid", end->pid);
    set_number(runner, "exit_status", end->exit_status);
    set_number(runner, "signal", end->signal);
    int result = runner_ask_and_log(runner, "end_run", runner->request, err);
    /* The daemon may have been restarted meanwhile. */
    struct daemon_conn *again = NULL;
    if (result == -ECONNRESET &&
        daemon_conn_new(&again, runner->recorder->conn->folder, &(struct error){0}) == 0) {
        daemon_conn_free(runner->recorder->conn);
        runner->recorder->conn = again;
        result = runner_ask_and_log(runner, "end_run", runner->request, err);
    }
    return MIN(result, 0);
}

int runner_run(struct runner *runner, struct series *series, struct child_end *end,
               struct error *err) {
    TRY(start_run(runner, series, err));
    TRY(child_run(&series->child, runner->environment, runner->sampling.hz ? start_sampling : NULL,
                  runner, end, err));
    return end_run(runner, end, err);
}
