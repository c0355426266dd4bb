#include "ask.h"
#include "base/map.h"
#include "base/text.h"
#include "child.h"
#include "environment.h"
#include "link.h"
#include "proto/folder.h"
#include "proto/ticks.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/wait.h>

enum { MAX_REPEATS = 10000 };

struct recording {
    const char *output;
    char *private_folder;
    pid_t private_daemon;
    struct link *link;
    GHashTable *request; /* what start_run and end_run are told */
    int64_t run, first_run;
};

/* Returns false if the daemon could not store everything. */
static bool stop_private_daemon(struct recording *recording) {
    int status = 0;
    if (recording->private_daemon > 0) {
        kill(recording->private_daemon, SIGTERM);
        waitpid(recording->private_daemon, &status, 0);
        recording->private_daemon = 0;
    }
    return status == 0;
}

static void recording_free(struct recording *recording) {
    link_free(recording->link);
    stop_private_daemon(recording);
    const char *const leftovers[] = {"/lock", FOLDER_PRODUCERS, FOLDER_VIEWERS, ""};
    for (size_t i = 0; recording->private_folder && i < G_N_ELEMENTS(leftovers); i++) {
        g_autofree char *path = g_strconcat(recording->private_folder, leftovers[i], NULL);
        remove(path);
    }
    g_free(recording->private_folder);
    g_hash_table_unref(recording->request);
    g_free(recording);
}
DEFINE_CLEANUP(struct recording *, recording_free)

static int reach_daemon(struct recording *recording, struct error *err) {
    if (!recording->output) {
        int connected = link_new(&recording->link, NULL, err);
        /* A user who may not ask the system's daemon can still have one of their own. */
        if (connected == -ENOENT || (connected == -EACCES && !getenv("PROFD_DIR")))
            return link_start_users_daemon(&recording->link, err);
        return connected < 0 ? connected : link_check_takes_programs(recording->link, err);
    }
    const char *name = "profd-XXXXXX", *parent = g_get_tmp_dir();
    g_autofree char *folder = g_build_filename(
        parent[0] == '/' && strlen(parent) + strlen(name) < FOLDER_MAX_LENGTH ? parent : "/tmp",
        name, NULL);
    /* Open to other users, since the command may change to one. Only we can read what is recorded.
     */
    if (!g_mkdtemp_full(folder, 0711))
        return error_set(err, -errno, "cannot create %s: %s", folder, g_strerror(errno));
    recording->private_folder = STEAL(folder);
    TRY(recording->private_daemon =
            link_start_private_daemon(recording->private_folder, recording->output, err));
    return link_new(&recording->link, recording->private_folder, err);
}

static void set_number(struct recording *recording, const char *name, int64_t number) {
    g_hash_table_insert(recording->request, (void *)name, g_strdup_printf("%" PRId64, number));
}

static int start_run(struct recording *recording, char **argv, char ***environment,
                     struct error *err) {
    int64_t token = 0;
    if (getrandom(&token, sizeof(token), 0) != sizeof(token))
        return error_set(err, -errno, "cannot get random bytes: %s", g_strerror(errno));
    g_hash_table_remove_all(recording->request);
    set_number(recording, "token", token);
    if (recording->first_run)
        set_number(recording, "recording", recording->first_run);
    g_hash_table_insert(recording->request, "command", g_strjoinv(" ", argv));
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(link_ask(recording->link, "start_run", recording->request, answer, err));
    recording->run = ask_field(answer, "run").integer;
    if (!recording->first_run)
        recording->first_run = recording->run;
    set_number(recording, "refused", ask_field(answer, "refused").integer);
    g_autofree char *hex = g_strdup_printf("%" PRIx64, (uint64_t)token);
    g_autofree char *absolute = g_canonicalize_filename(recording->link->folder, NULL);
    *environment = g_environ_setenv(*environment, "PROFD_RUN", hex, TRUE);
    *environment = g_environ_setenv(
        *environment, "PROFD_DIR",
        strlen(absolute) > FOLDER_MAX_LENGTH ? recording->link->folder : absolute, TRUE);
    return 0;
}

static int ask_and_log(struct recording *recording, const char *ask, struct error *err) {
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(link_ask(recording->link, ask, recording->request, answer, err));
    if (answer->title)
        log_line("recorded %s", answer->title);
    POINTERS_FOR_EACH(const char, note, answer->notes)
        log_line("%s", note);
    return answer->rows_added > 0;
}

static void suggest(const char *command, const char *output) {
    g_autofree char *quoted = output ? g_shell_quote(output) : NULL;
    log_line("next: profctl %s%s%s", command, output ? " --db " : "",
             !output                               ? ""
             : strpbrk(output, " '\"$&;()*?<>|\\") ? quoted
                                                   : output);
}

/* Returns whether the run has any process. */
static int end_run(struct recording *recording, const struct child_end *end, struct error *err) {
    set_number(recording, "time", (int64_t)clock_ns(CLOCK_MONOTONIC));
    set_number(recording, "pid", end->pid);
    set_number(recording, "exit_status", end->exit_status);
    set_number(recording, "signal", end->signal);
    int result = ask_and_log(recording, "end_run", err);
    /* The daemon may have been restarted meanwhile. */
    struct link *again = NULL;
    if (result == -ECONNRESET &&
        link_new(&again, recording->link->folder, &(struct error){0}) == 0) {
        link_free(recording->link);
        recording->link = again;
        result = ask_and_log(recording, "end_run", err);
    }
    TRY(result);
    g_hash_table_remove_all(recording->request);
    set_number(recording, "run", recording->run);
    return ask_and_log(recording, "processes", err);
}

/* Returns the last command's status. */
static int record_runs(struct recording *recording, char **argv, char ***environment,
                       int64_t repeats, struct error *err) {
    struct child_end end;
    int has_processes;
    int64_t done = 0;
    do {
        TRY(start_run(recording, argv, environment, err));
        TRY(child_run(argv, *environment, &end, err));
        TRY(has_processes = end_run(recording, &end, err));
    } while (++done < repeats && !end.signal && !end.exit_status && !end.was_asked_to_stop &&
             !child_stop_is_pending());
    if (done < repeats)
        log_line("stopped after %" PRId64 " of %" PRId64 " runs", done, repeats);
    if (has_processes)
        suggest(end.signal && end.signal != SIGINT ? "postmortem" : "query --top 20",
                recording->output);
    if (end.signal)
        return 128 + end.signal;
    /* Fewer runs than were asked for is no success, even if the last one was. */
    return done < repeats && !end.exit_status ? 128 + SIGINT : end.exit_status;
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
    g_auto(GStrv) environment = NULL;
    TRY(environment_new(&environment, line, err));
    CLEANUP(recording_free) struct recording *recording = g_new0(struct recording, 1);
    recording->output = command_line_take(line, "output");
    recording->request = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    TRY(reach_daemon(recording, err));
    int status;
    TRY(status = record_runs(recording, line->words, &environment, repeats, err));
    if (!stop_private_daemon(recording))
        return error_set(err, -EIO, "%s may be incomplete: profd did not stop cleanly",
                         recording->output);
    return status;
}

const struct command command_record = {
    .name = "record",
    .summary = "run a command, and record it and its children",
    .words = "-- COMMAND...",
    .examples = "profctl record -- ./game --level 3\n"
                "profctl record -o game.profd -- ./game\n"
                "profctl record --repeat 5 --label branch=main -o base.profd -- ./benchmark\n"
                "profctl record --functions -- ./built-with-finstrument-functions",
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE",
             "add the run to this portable file, in place of the daemon's store"},
            {"functions", 0, NULL,
             "record a -finstrument-functions build that does not link the client"},
            {"memory", 0, NULL, "record malloc and free"},
            {"locks", 0, NULL, "record pthread mutexes and rwlocks"},
            {"min-duration", 0, "TIME",
             "keep only zones this long singly; counts and totals cover all"},
            {"repeat", 0, "N", "run it N times, as one recording; a failure ends the series"},
            {"label", 0, "KEY=VALUE", "label its processes; may be repeated", true},
            {0},
        },
    .words_end_flags = true,
    .failure_status = EXIT_RECORD_FAILED,
    .run = run_record,
};
