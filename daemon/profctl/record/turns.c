#include "record/turns.h"

#include "base/map.h"
#include "base/text.h"
#include "cli/ask.h"
#include "cli/progress.h"
#include "cli/stops.h"
#include "diff/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { OUTPUT_SHOWN_BYTES = 4096, MAX_SCRATCH_BYTES = 64 << 20 };

/* Plain words are run without a shell, which would be sampled and traced with the command. */
static int parse_command(char ***argv, const char *command, struct error *err) {
    if (strpbrk(command, "|&;<>(){}$`*?[~#=!\n")) {
        *argv = g_strdupv((char *[]){"/bin/sh", "-c", (char *)command, NULL});
        return 0;
    }
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(command, NULL, argv, &failure))
        return error_set(err, -EINVAL, "cannot run '%s': %s", command, failure->message);
    return child_check(**argv, err);
}

int turns_new(struct turns **out, struct runner *runner, char *const commands[SIDES],
              const struct filter *filter, struct error *err) {
    CLEANUP(turns_free) struct turns *turns = g_new(struct turns, 1);
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC),
        output = memfd_create("output", MFD_CLOEXEC);
    *turns = (struct turns){runner, filter, .streams = {input, output, output}};
    if (input < 0 || output < 0 || fcntl(output, F_SETFL, O_APPEND) != 0)
        return error_set(err, -errno, "cannot redirect the commands: %s", g_strerror(errno));
    for (int side = 0; side < SIDES; side++) {
        turns->series[side] = (struct series){{.streams = turns->streams}, commands[side]};
        TRY(parse_command(&turns->series[side].child.argv, commands[side], err));
        g_autofree char *label = text_for_shell(commands[side]);
        turns->sides[side] = side_new(label);
    }
    *out = STEAL(turns);
    return 0;
}

void turns_free(struct turns *turns) {
    if (!turns)
        return;
    for (int side = 0; side < SIDES; side++) {
        g_strfreev(turns->series[side].child.argv);
        side_free(turns->sides[side]);
    }
    database_free(turns->database);
    close_cleanup(&turns->streams[STDIN_FILENO]);
    close_cleanup(&turns->streams[STDOUT_FILENO]);
    g_free(turns);
}

static void show_end_of_output(int output) {
    char end[OUTPUT_SHOWN_BYTES];
    off_t from = lseek(output, 0, SEEK_END) - OUTPUT_SHOWN_BYTES;
    ssize_t length = pread(output, end, sizeof(end), MAX(from, 0));
    progress_clear();
    if (length > 0 && fwrite(end, 1, (size_t)length, stderr) && end[length - 1] != '\n')
        fputc('\n', stderr);
}

/* Fails if the command did, unless it was asked to stop. Otherwise drops the command's output. */
static int check_end(struct turns *turns, int side, const struct child_end *end,
                     struct error *err) {
    int output = turns->streams[STDOUT_FILENO];
    if ((end->signal || end->exit_status) && !stops_were_asked()) {
        show_end_of_output(output);
        return error_set(err, -ECHILD, "%s ended with %s %d", turns->sides[side]->label,
                         end->signal ? "signal" : "status", end->signal ?: end->exit_status);
    }
    if (ftruncate(output, 0) != 0)
        return error_set(err, -errno, "cannot drop a command's output: %s", g_strerror(errno));
    return 0;
}

int turns_warm_up(struct turns *turns, struct error *err) {
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(turns->runner->environment), "PROFD_ENABLE", "0", TRUE);
    for (int side = 0; side < SIDES && !stops_were_asked(); side++) {
        struct child_end end;
        TRY(child_run(&turns->series[side].child, environment, NULL, NULL, &end, err));
        TRY(check_end(turns, side, &end, err));
    }
    return 0;
}

static bool has_zones_in_last_repeat(const struct side *side) {
    POINTERS_FOR_EACH(const struct side_zone, zone, side->zones)
        if (zone->repeats->len == side->n_repeats)
            return true;
    return false;
}

static int read_run(struct turns *turns, struct side *side, int64_t run, struct error *err) {
    const struct recorder *recorder = turns->runner->recorder;
    if (!turns->database)
        TRY(ask_open_store(&turns->database, recorder->output ?: recorder->scratch, err));
    struct filter filter = *turns->filter;
    filter.run = run;
    TRY(recording_read(side, turns->database, &filter, true, err));
    if (side->doubts->len)
        return error_set(err, -EIO, "a run of %s is inexact: %s", side->label,
                         ((const struct note *)side->doubts->pdata[0])->sentence);
    if (has_zones_in_last_repeat(side))
        return 0;
    const char *cause = "";
    POINTERS_FOR_EACH(const struct note, note, side->notes)
        cause = note->code == NOTE_EMPTY ? note->text : cause;
    return error_set(err, -ENODATA, "a run of %s recorded nothing to compare. %s", side->label,
                     cause);
}

/* A run that is 0 is skipped. */
static int remove_runs(struct turns *turns, const int64_t runs[SIDES], struct error *err) {
    for (int side = 0; side < SIDES; side++) {
        g_autoptr(GHashTable) options = options_new();
        options_set_number(options, "runs", runs[side]);
        CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
        if (runs[side])
            TRY(daemon_conn_ask(turns->runner->recorder->conn, "rm", options, answer, err));
    }
    return 0;
}

int turns_add_pair(struct turns *turns, struct error *err) {
    int64_t runs[SIDES] = {0};
    int first = g_random_boolean() ? BASE : NEW;
    for (int turn = 0; turn < SIDES; turn++) {
        int side = (first + turn) % SIDES;
        struct child_end end;
        TRY(runner_run(turns->runner, &turns->series[side], &end, err));
        runs[side] = turns->runner->run;
        TRY(check_end(turns, side, &end, err));
        if (stops_were_asked())
            return remove_runs(turns, runs, err);
    }
    for (int side = 0; side < SIDES; side++)
        TRY(read_run(turns, turns->sides[side], runs[side], err));
    const char *scratch = turns->runner->recorder->scratch;
    struct stat status;
    if (scratch && stat(scratch, &status) == 0 && status.st_size > MAX_SCRATCH_BYTES)
        TRY(remove_runs(turns, runs, err));
    return 0;
}
