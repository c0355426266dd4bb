#include "base/text.h"
#include "cli/stops.h"
#include "record/runner.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

/* Logs the last run's title. Returns whether the run has any process. */
static int tell_run(struct runner *runner, struct error *err) {
    g_autoptr(GHashTable) options = options_new();
    options_set_number(options, "run", runner->run);
    return runner_ask_and_log(runner, "processes", options, err);
}

/* Returns whether there were any. */
static int tell_crashes(struct runner *runner, struct error *err) {
    g_autoptr(GHashTable) options = options_new();
    options_set_number(options, "run", runner->run);
    g_hash_table_insert(options, "sql",
                        g_strdup("SELECT pid, name, reason FROM crashes ORDER BY time_ns"));
    CLEANUP(table_free) struct table *answer = table_new(NULL);
    TRY(daemon_conn_ask(runner->recorder->conn, "sql", options, answer, err));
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

/* Returns the last command's status. @question is to be asked next, if the command ends well. */
static int record_runs(struct runner *runner, char **argv, int64_t repeats, const char *question,
                       struct error *err) {
    g_autofree char *command = g_strjoinv(" ", argv);
    struct series series = {{argv}, command};
    struct child_end end;
    int has_processes;
    int64_t done = 0;
    do {
        TRY(runner_run(runner, &series, &end, err));
        TRY(has_processes = tell_run(runner, err));
    } while (++done < repeats && !end.signal && !end.exit_status && !stops_were_asked());
    if (done < repeats)
        log_line("stopped after %" PRId64 " of %" PRId64 " runs", done, repeats);
    if (runner->traces_functions && has_processes)
        TRY(patching_sum_up(runner->recorder->conn, runner->run, err));
    if (runner->sampling.pid)
        TRY(sampling_sum_up(runner->recorder->conn, runner->run, err));
    int has_crashed = false;
    if (runner->keeps_crashes)
        TRY(has_crashed = tell_crashes(runner, err));
    has_crashed |= end.signal && end.signal != SIGINT;
    if (has_processes)
        recorder_suggest(runner->recorder, has_crashed ? "postmortem" : question);
    if (end.signal)
        return 128 + end.signal;
    /* If fewer runs were made than were asked for, report a failure even though the last run
     * succeeded. */
    return done < repeats && !end.exit_status ? 128 + SIGINT : end.exit_status;
}

static const char *first_question(const struct command_line *line) {
    if (g_hash_table_contains(line->values, "memory"))
        return "memory";
    if (g_hash_table_contains(line->values, "locks"))
        return "locks";
    return g_hash_table_contains(line->values, "sample") &&
                   !g_hash_table_contains(line->values, "functions")
               ? "samples"
               : "query --top 20";
}

static int run_record(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    if (line->n_words == 0)
        return error_set(err, -EINVAL,
                         "record needs a command to run, as in `profctl record -- ./program`");
    TRY(child_check(line->words[0], err));
    int64_t repeats = 1;
    TRY(command_line_take_number(line, "repeat", 1, MAX_REPEATS, &repeats, err));
    const char *question = first_question(line);
    CLEANUP(runner_free) struct runner *runner = NULL;
    TRY(runner_new(&runner, line, err));
    TRY(recorder_new(&runner->recorder, command_line_take(line, "output"), err));
    int status;
    TRY(status = record_runs(runner, line->words, repeats, question, err));
    TRY(recorder_finish(runner->recorder, err));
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
            {"repeat", 0, "N", "run it N times, as one recording; a failure ends the series"},
            {0},
        },
    .add_flags = runner_add_flags,
    .words_end_flags = true,
    .failure_status = EXIT_RECORD_FAILED,
    .run = run_record,
};
