#include "base/map.h"
#include "base/text.h"
#include "cli/ask.h"
#include "cli/stops.h"
#include "proto/folder.h"
#include "proto/ticks.h"
#include "record/child.h"
#include "record/environment.h"
#include "record/patching.h"
#include "record/recorder.h"
#include "record/sampling.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

enum { MAX_REPEATS = 10000 };

struct recording {
    struct recorder *recorder;
    struct sampling_settings sampling; /* its pid is 0 unless this run is being sampled */
    char **environment;
    GHashTable *request;  /* what start_run and end_run are told */
    const char *question; /* to ask next, if the command ends well */
    bool traces_functions, keeps_crashes;
    int64_t token, run, first_run;
    int64_t stores_lost; /* by the daemon, before the first run */
};

static void set_number(struct recording *recording, const char *name, int64_t number) {
    options_set_number(recording->request, name, number);
}

static int start_run(struct recording *recording, char **argv, struct error *err) {
    char ***environment = &recording->environment;
    TRY(recorder_new_token(&recording->token, err));
    g_hash_table_remove_all(recording->request);
    set_number(recording, "token", recording->token);
    if (recording->first_run)
        set_number(recording, "recording", recording->first_run);
    g_hash_table_insert(recording->request, "command", g_strjoinv(" ", argv));
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(daemon_conn_ask(recording->recorder->conn, "start_run", recording->request, answer, err));
    recording->run = table_get_field(answer, "run").integer;
    if (!recording->first_run) {
        recording->first_run = recording->run;
        recording->stores_lost = table_get_field(answer, "stores_lost").integer;
    }
    set_number(recording, "stores_lost", recording->stores_lost);
    set_number(recording, "refused", table_get_field(answer, "refused").integer);
    g_autofree char *hex = g_strdup_printf("%" PRIx64, (uint64_t)recording->token);
    g_autofree char *absolute = g_canonicalize_filename(recording->recorder->conn->folder, NULL);
    *environment = g_environ_setenv(*environment, "PROFD_RUN", hex, TRUE);
    *environment = g_environ_setenv(
        *environment, "PROFD_DIR",
        strlen(absolute) > FOLDER_MAX_LENGTH ? recording->recorder->conn->folder : absolute, TRUE);
    return 0;
}

static int ask_and_log(struct recording *recording, const char *ask, struct error *err) {
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(daemon_conn_ask(recording->recorder->conn, ask, recording->request, answer, err));
    if (answer->title)
        log_line("recorded %s", answer->title);
    suggestions_complete(answer->notes,
                         &(struct suggestion_scope){.store = recording->recorder->output});
    POINTERS_FOR_EACH(const struct note, note, answer->notes)
        log_line("%s", note->text);
    return answer->rows_added > 0;
}

static int start_sampling(pid_t pid, void *data, struct error *err) {
    struct recording *recording = data;
    recording->sampling.pid = pid;
    int result = sampling_begin(recording->recorder->conn, &recording->sampling, recording->token,
                                g_environ_getenv(recording->environment, "PROFD_LABELS"), err);
    if (result == 0 || recording->recorder->conn->is_abandoned)
        return result;
    log_line("cannot sample: %s. Zones are still recorded.", err->text);
    recording->sampling.pid = 0;
    return 0;
}

static void stop_sampling(struct recording *recording) {
    struct daemon_conn *conn = recording->recorder->conn;
    struct error err;
    if (recording->sampling.pid &&
        sampling_ask(conn, "stop_sampling", recording->sampling.pid, &(struct sampling_state){0},
                     &err) < 0 &&
        !conn->is_abandoned)
        log_line("the sampling ended early: %s", err.text);
}

/* Returns whether the run has any process. */
static int end_run(struct recording *recording, const struct child_end *end, struct error *err) {
    set_number(recording, "time", (int64_t)clock_ns(CLOCK_MONOTONIC));
    stop_sampling(recording);
    set_number(recording, "pid", end->pid);
    set_number(recording, "exit_status", end->exit_status);
    set_number(recording, "signal", end->signal);
    int result = ask_and_log(recording, "end_run", err);
    /* The daemon may have been restarted meanwhile. */
    struct daemon_conn *again = NULL;
    if (result == -ECONNRESET &&
        daemon_conn_new(&again, recording->recorder->conn->folder, &(struct error){0}) == 0) {
        daemon_conn_free(recording->recorder->conn);
        recording->recorder->conn = again;
        result = ask_and_log(recording, "end_run", err);
    }
    TRY(result);
    g_hash_table_remove_all(recording->request);
    set_number(recording, "run", recording->run);
    return ask_and_log(recording, "processes", err);
}

/* Returns whether there were any. */
static int tell_crashes(struct recording *recording, struct error *err) {
    g_autoptr(GHashTable) options = options_new();
    options_set_number(options, "run", recording->run);
    g_hash_table_insert(options, "sql",
                        g_strdup("SELECT pid, name, reason FROM crashes ORDER BY time_ns"));
    CLEANUP(table_free) struct table *answer = table_new(NULL);
    TRY(daemon_conn_ask(recording->recorder->conn, "sql", options, answer, err));
    size_t count = table_rows(answer);
    if (count == 0) {
        log_line("no crash was seen");
        return false;
    }
    g_autofree char *name = text_for_terminal(table_cell(answer, 0, 1)->text);
    g_autofree char *more = g_strdup_printf("; %zu more followed", count - 1);
    log_line("pid %" PRId64 " crashed with %s: %s%s", table_cell(answer, 0, 0)->integer, name,
             table_cell(answer, 0, 2)->text, count > 1 ? more : "");
    return true;
}

/* Returns the last command's status. */
static int record_runs(struct recording *recording, char **argv, int64_t repeats,
                       struct error *err) {
    struct child_end end;
    int has_processes;
    int64_t done = 0;
    do {
        TRY(start_run(recording, argv, err));
        TRY(child_run(argv, recording->environment, recording->sampling.hz ? start_sampling : NULL,
                      recording, &end, err));
        TRY(has_processes = end_run(recording, &end, err));
    } while (++done < repeats && !end.signal && !end.exit_status && !stops_were_asked());
    if (done < repeats)
        log_line("stopped after %" PRId64 " of %" PRId64 " runs", done, repeats);
    if (recording->traces_functions && has_processes)
        TRY(patching_sum_up(recording->recorder->conn, recording->run, err));
    if (recording->sampling.pid)
        TRY(sampling_sum_up(recording->recorder->conn, recording->run, err));
    int has_crashed = false;
    if (recording->keeps_crashes)
        TRY(has_crashed = tell_crashes(recording, err));
    has_crashed |= end.signal && end.signal != SIGINT;
    if (has_processes)
        recorder_suggest(recording->recorder, has_crashed ? "postmortem" : recording->question);
    if (end.signal)
        return 128 + end.signal;
    /* If fewer runs were made than were asked for, report a failure even though the last run
     * succeeded. */
    return done < repeats && !end.exit_status ? 128 + SIGINT : end.exit_status;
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

static int run_record(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    if (line->n_words == 0)
        return error_set(err, -EINVAL,
                         "record needs a command to run, as in `profctl record -- ./program`");
    TRY(child_check(line->words[0], err));
    const char *repeat = command_line_take(line, "repeat");
    gint64 repeats = 1;
    if (repeat && !g_ascii_string_to_signed(repeat, 10, 1, MAX_REPEATS, &repeats, NULL))
        return error_set(err, -EINVAL, "--repeat takes a number from 1 to %d, not '%s'",
                         MAX_REPEATS, repeat);
    g_autoptr(GHashTable) request = options_new();
    struct recording recording = {.request = request,
                                  .question =
                                      g_hash_table_contains(line->values, "memory")  ? "memory"
                                      : g_hash_table_contains(line->values, "locks") ? "locks"
                                      : g_hash_table_contains(line->values, "sample") &&
                                              !g_hash_table_contains(line->values, "functions")
                                          ? "samples"
                                          : "query --top 20"};
    TRY(imply_sampling(line, err));
    TRY(sampling_parse(&recording.sampling, line, "sample", true, err));
    recording.sampling.from_exec = true;
    recording.traces_functions = g_hash_table_contains(line->values, "functions");
    recording.keeps_crashes = g_hash_table_contains(line->values, "crashes");
    if (recording.traces_functions && recording.sampling.hz)
        patching_share_returns();
    TRY(environment_new(&recording.environment, line, err));
    int status = recorder_new(&recording.recorder, command_line_take(line, "output"), err);
    if (status == 0)
        status = record_runs(&recording, line->words, repeats, err);
    if (status >= 0 && recorder_finish(recording.recorder, err) < 0)
        status = -EIO;
    recorder_free(recording.recorder);
    g_strfreev(recording.environment);
    return status;
}

const struct command command_record = {
    .name = "record",
    .summary = "run a command, and record it and its children",
    .words = "-- COMMAND...",
    .examples = "profctl record -- ./game --level 3\n"
                "profctl record -o game.profd -- ./game\n"
                "profctl record --repeat 5 --label branch=main -o base.profd -- ./benchmark\n"
                "profctl record --crashes -- ./server\n"
                "profctl record --sample -- ./unedited-program\n"
                "profctl record --functions --library 'libpng*' -- ./plain-build",
    .flags =
        (const struct flag[]){
            FLAG_OUTPUT,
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
            {"min-duration", 0, "TIME",
             "store only zones this long or longer; totals still count all"},
            {"repeat", 0, "N", "run it N times, as one recording; a failure ends the series"},
            {"label", 0, "KEY=VALUE", "label its processes; may be repeated", true},
            {0},
        },
    .words_end_flags = true,
    .failure_status = EXIT_RECORD_FAILED,
    .run = run_record,
};
