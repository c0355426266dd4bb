#include "record/recorder.h"

#include "base/text.h"
#include "cli/stops.h"
#include "proto/folder.h"
#include "query/suggestion.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/wait.h>

enum { EXIT_CHECK_US = 500 };

#define SCRATCH "/store"

/* If we give up waiting, the daemon goes on, and finishes the file when it can. */
static int stop_private_daemon(struct recorder *recorder, struct error *err) {
    pid_t pid = recorder->private_daemon;
    if (pid <= 0)
        return 0;
    recorder->private_daemon = 0;
    if (recorder->scratch) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return 0;
    }
    kill(pid, SIGTERM);
    int status = 0;
    for (struct stops_wait wait = {0}; waitpid(pid, &status, WNOHANG) == 0; g_usleep(EXIT_CHECK_US))
        if ((recorder->conn && recorder->conn->is_abandoned) || stops_end_wait(&wait))
            return error_set(err, -EINTR, "%s is whole only once profd (pid %d) has exited",
                             recorder->output, pid);
    return status == 0 ? 0
                       : error_set(err, -EIO, "%s may be incomplete: profd did not stop cleanly",
                                   recorder->output);
}

void recorder_free(struct recorder *recorder) {
    if (!recorder)
        return;
    struct error err;
    if (stop_private_daemon(recorder, &err) == -EINTR)
        log_line("%s", err.text);
    daemon_conn_free(recorder->conn);
    const char *const leftovers[] = {
        "/lock", FOLDER_PRODUCERS, FOLDER_VIEWERS, SCRATCH, SCRATCH "-wal", SCRATCH "-shm", ""};
    for (size_t i = 0; recorder->private_folder && i < G_N_ELEMENTS(leftovers); i++) {
        g_autofree char *path = g_strconcat(recorder->private_folder, leftovers[i], NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (target)
            remove(target);
        remove(path);
    }
    g_free(recorder->private_folder);
    g_free(recorder->scratch);
    g_free(recorder);
}

static int reach_usual_daemon(struct recorder *recorder, struct error *err) {
    int connected = daemon_conn_new(&recorder->conn, NULL, err);
    /* A user who may not ask the system's daemon can still have one of their own. */
    if (connected == -ENOENT || (connected == -EACCES && !getenv("PROFD_DIR")))
        return daemon_conn_start_users_daemon(&recorder->conn, err);
    return connected < 0 ? connected : daemon_conn_check_takes_programs(recorder->conn, err);
}

static int start_private_daemon(struct recorder *recorder, struct error *err) {
    const char *name = "profd-XXXXXX", *parent = g_get_tmp_dir();
    g_autofree char *folder = g_build_filename(
        parent[0] == '/' && strlen(parent) + strlen(name) < FOLDER_MAX_LENGTH ? parent : "/tmp",
        name, NULL);
    /* Open to other users, since the command may change to one. Only we can read what is recorded.
     */
    if (!g_mkdtemp_full(folder, 0711))
        return error_set(err, -errno, "cannot create %s: %s", folder, g_strerror(errno));
    recorder->private_folder = STEAL(folder);
    if (!recorder->output)
        recorder->scratch = g_strconcat(recorder->private_folder, SCRATCH, NULL);
    TRY(recorder->private_daemon = daemon_conn_start_private_daemon(
            recorder->private_folder, recorder->output ?: recorder->scratch, err));
    return daemon_conn_new(&recorder->conn, recorder->private_folder, err);
}

int recorder_new(struct recorder **out, const char *output, struct error *err) {
    CLEANUP(recorder_free) struct recorder *recorder = g_new0(struct recorder, 1);
    recorder->output = output;
    TRY((output ? start_private_daemon : reach_usual_daemon)(recorder, err));
    *out = STEAL(recorder);
    return 0;
}

int recorder_new_scratch(struct recorder **out, struct error *err) {
    CLEANUP(recorder_free) struct recorder *recorder = g_new0(struct recorder, 1);
    TRY(start_private_daemon(recorder, err));
    *out = STEAL(recorder);
    return 0;
}

int recorder_finish(struct recorder *recorder, struct error *err) {
    return stop_private_daemon(recorder, err);
}

int recorder_new_token(int64_t *token, struct error *err) {
    if (getrandom(token, sizeof(*token), 0) != sizeof(*token))
        return error_set(err, -errno, "cannot get random bytes: %s", g_strerror(errno));
    return 0;
}

void recorder_suggest(const struct recorder *recorder, const char *command) {
    g_autofree char *file = recorder->output ? text_for_shell(recorder->output) : NULL;
    log_line("next: profctl %s%s%s", command, file ? " --db " : "", file ? file : "");
}

GHashTable *options_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
}

void options_set_number(GHashTable *options, const char *name, int64_t number) {
    g_hash_table_insert(options, (void *)name, g_strdup_printf("%" PRId64, number));
}
