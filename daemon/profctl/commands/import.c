#include "import/import.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/daemon_conn.h"
#include "cli/progress.h"
#include "import/writer.h"
#include "store/db/default_path.h"

#include <errno.h>
#include <signal.h>

static volatile sig_atomic_t stopping_signal;

static void note_signal(int number) {
    stopping_signal = number;
}

/* Call it before writing the store. While the files are only being read there is nothing to undo,
 * so a signal may simply end the process. */
static void catch_signals(void) {
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (signal(numbers[i], note_signal) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static bool report_progress(const char *stage, double share, int64_t bytes_read) {
    progress_show(stage, share, share < 0 && bytes_read ? text_bytes(bytes_read).text : "");
    return !stopping_signal;
}

/* The store that the other commands will read: the daemon's, or else the user's. */
static int find_store(char **out, struct error *err) {
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = NULL;
    int result = daemon_conn_new(&conn, NULL, err);
    if (result == -ENOENT) {
        g_autofree char *folder = g_path_get_dirname(*out = store_default_path());
        if (g_mkdir_with_parents(folder, 0700) != 0)
            return error_set(err, -errno, "cannot create the folder %s: %s", folder,
                             g_strerror(errno));
        return import_writer_check(*out, err);
    }
    TRY(result);
    TRY(daemon_conn_locate_store(conn, out, err));
    return import_writer_check(*out, err);
}

static int choose_store(char **out, const char *output, struct error *err) {
    if (g_strcmp0(output, "-") == 0)
        return error_set(err, -EINVAL, "import writes a store, so -o takes a file, not -");
    if (output)
        return import_writer_check(*out = g_strdup(output), err);
    struct error why;
    int result = find_store(out, &why);
    return result < 0
               ? error_set(err, result,
                           "%.380s; import into a file of your own with -o FILE, and read it "
                           "with --db FILE",
                           why.text)
               : 0;
}

static int import_files(char **paths, const char *store_path, struct table *summary,
                        struct error *err) {
    static const struct import_progress progress = {report_progress};
    signal(SIGXFSZ, SIG_IGN);
    CLEANUP(import_free) struct import *import = NULL;
    TRY(import_read(&import, paths, &progress, err));
    catch_signals();
    return import_store(import, store_path, summary, err);
}

static int run_import(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    if (line->n_words == 0)
        return error_set(err, -EINVAL, "import needs a trace to read, or - for standard input");
    const char *output = command_line_take(line, "output");
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    g_autofree char *store_path = NULL;
    TRY(choose_store(&store_path, output, err));
    CLEANUP(table_free) struct table *summary = table_new(&renderer->sink);
    int result = import_files(line->words, store_path, summary, err);
    progress_clear();
    if (result == -EINTR && stopping_signal) {
        log_line("interrupted; nothing was imported");
        signal(stopping_signal, SIG_DFL);
        raise(stopping_signal);
    }
    TRY(result);
    return command_print(summary, err);
}

const struct command command_import = {
    .name = "import",
    .summary = "store other tools' traces as a run; they may be Chrome JSON, spall or Perfetto, "
               "gzipped or not, and - is standard input",
    .words = "FILE...",
    .examples = "profctl import trace.json && profctl query --top 20\n"
                "profctl import game.spall -o game.profd\n"
                "profctl import $(find build -name '*.cpp.json') -o build.profd\n"
                "uftrace dump --chrome | profctl import -",
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE",
             "add the run to this portable file, in place of the daemon's store"},
            FLAG_FORMAT,
            {0},
        },
    .run = run_import,
};
