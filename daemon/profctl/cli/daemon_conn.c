#include "cli/daemon_conn.h"

#include "base/procfs.h"
#include "cli/permission_help.h"
#include "cli/stops.h"
#include "proto/folder.h"
#include "proto/message.h"
#include "store/db/file_id.h"
#include "store/db/file_lock.h"
#include "table/packed_table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MAX_REPLY_BYTES = 1 << 30, RIVAL_TRIES = 100, RIVAL_PAUSE_US = 30000, PATIENCE_MS = 10000 };

void daemon_conn_free(struct daemon_conn *conn) {
    if (!conn)
        return;
    channel_free(conn->channel);
    close_cleanup(&conn->socket);
    g_free(conn->folder);
    g_free(conn);
}

/* @option is SO_RCVTIMEO or SO_SNDTIMEO. 0 ms means no limit. */
static void set_time_limit(int socket, int option, int ms) {
    struct timeval limit = {ms / 1000, ms % 1000 * 1000L};
    setsockopt(socket, SOL_SOCKET, option, &limit, sizeof(limit));
}

static int not_taken(const char *folder, struct error *err) {
    return error_set(err, -ETIMEDOUT,
                     "the daemon in %s has not taken the request in %d s; it may be stopped, "
                     "or failing to start; see its log (`journalctl -u profd`)",
                     folder, PATIENCE_MS / 1000);
}

/* A killed daemon leaves its symbolic link behind. If the link leads into /tmp, any user may create
 * a socket under that name once the old one has been cleaned away. */
static bool leads_to_a_stranger(const char *path) {
    struct stat link, target;
    return lstat(path, &link) == 0 && stat(path, &target) == 0 && target.st_uid != link.st_uid &&
           target.st_uid != 0 && target.st_uid != geteuid();
}

static int no_daemon(const char *folder, const char *path, struct error *err) {
    g_autofree char *target = errno == ENOENT ? g_file_read_link(path, NULL) : NULL;
    if (!target)
        return error_set(err, -ENOENT, "no daemon is running in %s", folder);
    return error_set(err, -ENOENT,
                     "no daemon can be asked in %s: its socket for questions, %s, is not here, as "
                     "in a container that was given the folder to record",
                     folder, target);
}

static int connect_in(struct daemon_conn **out, const char *folder, struct error *err) {
    struct sockaddr_un address;
    if (!folder_address(&address, folder, FOLDER_VIEWERS))
        return error_set(err, -ENAMETOOLONG,
                         "the socket folder's path is too long (%zu bytes; at most %d): %s",
                         strlen(folder), FOLDER_MAX_LENGTH, folder);
    if (leads_to_a_stranger(address.sun_path))
        return error_set(err, -ENOENT,
                         "no daemon is running in %s: %s leads to another user's socket", folder,
                         address.sun_path);
    CLEANUP(daemon_conn_free) struct daemon_conn *conn = g_new0(struct daemon_conn, 1);
    conn->folder = g_strdup(folder);
    conn->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* connect() waits if a stopped daemon's backlog has filled up. */
    if (conn->socket >= 0)
        set_time_limit(conn->socket, SO_SNDTIMEO, PATIENCE_MS);
    if (conn->socket < 0 ||
        TEMP_FAILURE_RETRY(connect(conn->socket, (struct sockaddr *)&address, sizeof(address)))) {
        if (errno == EAGAIN)
            return not_taken(folder, err);
        if (errno == ENOENT || errno == ECONNREFUSED)
            return no_daemon(folder, address.sun_path, err);
        if (errno == EACCES)
            return permission_refusal(address.sun_path, err);
        return error_set(err, -errno, "cannot reach the daemon at %s: %s", address.sun_path,
                         g_strerror(errno));
    }
    set_time_limit(conn->socket, SO_SNDTIMEO, 0);
    if (!(conn->channel = channel_new(conn->socket, MAX_REPLY_BYTES)))
        return error_set(err, -ENOMEM, "out of memory");
    *out = STEAL(conn);
    return 0;
}

static const char *chosen_folder(void) {
    const char *folder = getenv("PROFD_DIR");
    return folder && folder[0] ? folder : NULL;
}

int daemon_conn_search(struct daemon_conn **out, char **folder, struct error *err) {
    char users[FOLDER_BYTES];
    folder_of_user(users);
    struct folder_search search = {chosen_folder(), users};
    int result = -ENOENT;
    *folder = NULL;
    while (result == -ENOENT && folder_search_next(&search)) {
        /* Where there is no system daemon, the user's folder is the one to name in the error. */
        if (*folder && !g_file_test(search.folder, G_FILE_TEST_IS_DIR))
            break;
        g_free(*folder);
        *folder = g_strdup(search.folder);
        result = folder_search_is_safe(&search)
                     ? connect_in(out, search.folder, err)
                     : error_set(err, -ENOENT, "no daemon is running in %s", search.folder);
    }
    return result;
}

int daemon_conn_new(struct daemon_conn **out, const char *folder, struct error *err) {
    if (folder)
        return connect_in(out, folder, err);
    g_autofree char *tried = NULL;
    int result = daemon_conn_search(out, &tried, err);
    bool is_systems = !chosen_folder() && strcmp(tried, FOLDER_SYSTEM) == 0;
    return result == -EACCES && is_systems ? permission_fall_back(err) : result;
}

static void pack_request(msgpack_packer *packer, const char *ask, GHashTable *options) {
    msgpack_pack_map(packer, options ? 3 : 2);
    message_pack_text(packer, "version");
    msgpack_pack_int(packer, VIEWER_PROTOCOL_VERSION);
    message_pack_text(packer, "ask");
    message_pack_text(packer, ask);
    if (!options)
        return;
    message_pack_text(packer, "options");
    msgpack_pack_map(packer, g_hash_table_size(options));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, options);
    for (void *name, *value; g_hash_table_iter_next(&iter, &name, &value);) {
        message_pack_text(packer, name);
        message_pack_text(packer, value);
    }
}

void daemon_conn_send(struct daemon_conn *conn, const char *ask, GHashTable *options) {
    pack_request(channel_packer(conn->channel), ask, options);
    /* Ignore a failure here. The daemon may have sent its reason for closing, which the next
     * receive will report. */
    channel_send(conn->channel);
}

/* An answer may take any time, but a daemon reads a request at once. An unread request has reached
 * a socket with no daemon behind it, such as systemd keeps when the daemon cannot start. */
static bool request_is_unread(const struct daemon_conn *conn) {
    int unread = 0;
    return ioctl(conn->socket, SIOCOUTQ, &unread) == 0 && unread > 0;
}

/* This and the next return whether there is a reply, or fail. */
static int receive_plainly(struct daemon_conn *conn, const msgpack_object **reply,
                           struct error *err) {
    if (!conn->may_wait &&
        TEMP_FAILURE_RETRY(
            poll(&(struct pollfd){.fd = conn->socket, .events = POLLIN}, 1, PATIENCE_MS)) == 0 &&
        request_is_unread(conn))
        return not_taken(conn->folder, err);
    return channel_receive(conn->channel, reply) > 0;
}

static int abandoned(const struct daemon_conn *conn, struct error *err) {
    return error_set(err, -EINTR,
                     "stopped waiting for the daemon in %s; it will store what was recorded once "
                     "it goes on",
                     conn->folder);
}

static int receive_unless_stopped(struct daemon_conn *conn, const msgpack_object **reply,
                                  struct error *err) {
    set_time_limit(conn->socket, SO_RCVTIMEO, STOPS_CHECK_MS);
    struct stops_wait wait = {0};
    int result;
    for (int checks = 1; (result = channel_receive(conn->channel, reply)) == -EAGAIN; checks++) {
        conn->is_abandoned = stops_end_wait(&wait);
        bool is_ignored = checks >= PATIENCE_MS / STOPS_CHECK_MS && request_is_unread(conn);
        if (is_ignored && !conn->may_wait)
            return not_taken(conn->folder, err);
        /* If a signal ended the recording, its sender, such as timeout(1), may never send a second
         * one. So give up without one. */
        conn->is_abandoned |= is_ignored && stops_were_asked();
        if (conn->is_abandoned)
            return abandoned(conn, err);
    }
    return result > 0;
}

int daemon_conn_receive(struct daemon_conn *conn, const msgpack_object **reply, struct error *err) {
    int has_reply;
    TRY(has_reply = stops_are_held() ? receive_unless_stopped(conn, reply, err)
                                     : receive_plainly(conn, reply, err));
    conn->may_wait = true;
    if (!has_reply)
        return error_set(err, -ECONNRESET, "the daemon in %s stopped before it answered",
                         conn->folder);
    const msgpack_object *error = message_get(*reply, "error");
    if (error->type != MSGPACK_OBJECT_STR)
        return 0;
    g_autofree char *suggestion = packed_text(message_get(*reply, "suggestion"));
    error_format(err, "%.*s", (int)error->via.str.size, error->via.str.ptr);
    return error_suggest(err, -EREMOTEIO, "%s", suggestion);
}

/* Sends a request without waiting for the answer. It uses a new connection, since the daemon closes
 * a connection on which it cannot deliver a reply. */
static int leave_request(const struct daemon_conn *conn, const char *ask, GHashTable *options,
                         struct error *err) {
    CLEANUP(daemon_conn_free) struct daemon_conn *other = NULL;
    TRY(connect_in(&other, conn->folder, err));
    daemon_conn_send(other, ask, options);
    return abandoned(conn, err);
}

int daemon_conn_ask(struct daemon_conn *conn, const char *ask, GHashTable *options,
                    struct table *table, struct error *err) {
    if (conn->is_abandoned)
        return leave_request(conn, ask, options, err);
    daemon_conn_send(conn, ask, options);
    for (int last = 0; !last && !table->failure;) {
        const msgpack_object *reply;
        TRY(daemon_conn_receive(conn, &reply, err));
        if ((last = packed_table_read(table, reply)) < 0)
            return error_set(err, -EBADMSG, "the daemon in %s sent a malformed answer",
                             conn->folder);
    }
    return 0;
}

int daemon_conn_locate_store(struct daemon_conn *conn, char **path, struct error *err) {
    daemon_conn_send(conn, "locate", NULL);
    const msgpack_object *reply;
    TRY(daemon_conn_receive(conn, &reply, err));
    const msgpack_object *fields = message_get(reply, "fields");
    g_autofree char *store = packed_text(message_get(fields, "store"));
    g_autofree char *host = packed_text(message_get(fields, "host"));
    g_autofree char *theirs = packed_text(message_get(fields, "identity"));
    g_autofree char *ours = store_identity(store);
    if (!ours && errno == EACCES)
        return permission_refusal(store, err);
    if (!theirs[0])
        return error_set(err, -ESTALE, "the daemon's store, %s, has been moved or removed", store);
    if (g_strcmp0(ours, theirs) != 0)
        return error_set(err, -EREMOTE,
                         "this command reads the store's file, which is on another machine or in a "
                         "container (%s:%s); run it there, as in `ssh HOST profctl ... >FILE`",
                         host, store);
    *path = STEAL(store);
    return 0;
}

int daemon_conn_check_takes_programs(const struct daemon_conn *conn, struct error *err) {
    g_autofree char *path = g_strconcat(conn->folder, FOLDER_PRODUCERS, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return 0;
    return error_set(
        err, -EREMOTE,
        "%s has only a viewers' socket, such as ssh forwards, and programs record only "
        "to a daemon on their own machine; run this there, or unset PROFD_DIR",
        conn->folder);
}

int daemon_conn_follow(struct daemon_conn *conn, struct error *err) {
    daemon_conn_send(conn, "follow", NULL);
    const msgpack_object *reply;
    return daemon_conn_receive(conn, &reply, err);
}

/* Later replies carry no information, so they are not parsed. */
int daemon_conn_wait_for_commit(struct daemon_conn *conn, int timeout_ms) {
    if (poll(&(struct pollfd){.fd = conn->socket, .events = POLLIN}, 1, timeout_ms) <= 0)
        return 0;
    char replies[4096];
    return recv(conn->socket, replies, sizeof(replies), 0) > 0 ? 1 : -ECONNRESET;
}

char *daemon_conn_find_companion(const char *installed, const char *built) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    g_autofree char *in_build = g_canonicalize_filename(built, folder);
    return g_file_test(in_build, G_FILE_TEST_IS_REGULAR)
               ? STEAL(in_build)
               : g_canonicalize_filename(installed, folder);
}

/* Puts the daemon in its own session, so that Ctrl-C reaches the recorded program and not the
 * daemon. */
static void leave_terminal(void *is_private) {
    setsid();
    if (is_private)
        prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* Returns the daemon's pid once it is ready. The user's daemon outlives us, so it must not keep our
 * output open; it logs to /dev/null. */
static pid_t start_daemon(const char *const *arguments, bool is_private, struct error *err) {
    g_autofree char *program = daemon_conn_find_companion("profd", "../profd/profd");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program, "--ready-fd", "3", NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(err, -errno, "cannot start profd: %s", g_strerror(errno));
    CLEANUP(close) int ready = ends[0];
    GPid pid;
    g_autoptr(GError) failure = NULL;
    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)argv, NULL,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
            (is_private ? 0 : G_SPAWN_STDERR_TO_DEV_NULL),
        leave_terminal, is_private ? ends : NULL, -1, -1, -1, &ends[1], (const int[]){3}, 1, &pid,
        NULL, NULL, NULL, &failure);
    close(ends[1]);
    if (!started)
        return error_set(err, -ENOEXEC, "cannot start profd: %s", failure->message);
    char word[sizeof(err->text)] = "";
    if (read(ready, word, sizeof(word) - 1) > 0 && strcmp(word, "ready") == 0)
        return pid;
    waitpid(pid, NULL, 0);
    return error_set(err, strstr(word, LOCK_IN_USE) ? -EBUSY : -EIO, "%s",
                     word[0] ? word : "profd stopped as it started");
}

pid_t daemon_conn_start_private_daemon(const char *folder, const char *store_path,
                                       struct error *err) {
    return start_daemon((const char *[]){"--private", "--dir", folder, "--db", store_path, NULL},
                        true, err);
}

char *daemon_conn_private_folder(pid_t daemon) {
    static const char before[] = "\0--private\0--dir";
    size_t length;
    g_autofree char *arguments = procfs_read((uint32_t)daemon, "cmdline", &length);
    const char *found = memmem(arguments, length, before, sizeof(before));
    return found ? g_strdup(found + sizeof(before)) : NULL;
}

int daemon_conn_start_users_daemon(struct daemon_conn **out, struct error *err) {
    /* Another profctl may be starting one too, or the last one may be just stopping. */
    for (int tries = 0;; tries++) {
        pid_t pid = start_daemon((const char *[]){"--exit-when-idle", NULL}, false, err);
        struct error ignored;
        if (daemon_conn_new(out, NULL, pid < 0 ? &ignored : err) == 0)
            return 0;
        if (pid != -EBUSY || tries == RIVAL_TRIES)
            return pid < 0 ? pid : -EIO;
        g_usleep(RIVAL_PAUSE_US);
    }
}
