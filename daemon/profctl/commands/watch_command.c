#include "commands/watch_command.h"

#include "base/map.h"
#include "base/text.h"
#include "cli/stops.h"
#include "store/retention/watches.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

enum { STORE_CHECK_US = 250000, CHILD_CHECK_US = 10000, GRACE_US = 2000000, MAX_WAITING = 10 };

static void set_number(char ***environment, const char *name, int64_t number) {
    *environment = g_environ_setenv(*environment, name, text_integer(number).text, TRUE);
}

static char **environment_of(const struct miss_report *report) {
    char **environment = g_get_environ();
    set_number(&environment, "PROFD_MISS", report->id);
    set_number(&environment, "PROFD_MISS_WATCH", report->watch);
    set_number(&environment, "PROFD_MISS_COUNT", report->misses_of_watch);
    set_number(&environment, "PROFD_MISS_RUN", report->run);
    set_number(&environment, "PROFD_MISS_PID", report->pid);
    set_number(&environment, "PROFD_MISS_TID", report->tid);
    set_number(&environment, "PROFD_MISS_START_UNIX_NS", report->start_unix_ns);
    set_number(&environment, "PROFD_MISS_DURATION_NS", report->duration);
    set_number(&environment, "PROFD_MISS_OVER_NS", report->over);
    environment = g_environ_setenv(environment, "PROFD_MISS_NAME", report->name, TRUE);
    environment = g_environ_setenv(environment, "PROFD_MISS_PROCESS", report->process, TRUE);
    return g_environ_setenv(environment, "PROFD_MISS_THREAD", report->thread, TRUE);
}

/* In a session of its own, the command can be ended together with all that it has started. */
static void prepare_child(void *mask) {
    setsid();
    sigprocmask(SIG_SETMASK, mask, NULL);
}

/* Returns whether the child has ended. It is not reaped, so its group's id stays in use. */
static bool wait_for_end(pid_t child, int64_t limit_us, bool heeds_stops) {
    for (int64_t start = g_get_monotonic_time();; g_usleep(CHILD_CHECK_US)) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid)
            return true;
        if (g_get_monotonic_time() - start >= limit_us || (heeds_stops && stops_were_asked()))
            return false;
    }
}

static void run_for(const struct watch_command *command, const struct miss_report *report) {
    log_at(LOG_LEVEL_INFO, "miss %" PRId64 ": %.100s took %s in %s; watch %" PRId64 " has had %s",
           report->id, report->name, text_duration(report->duration).text, report->process,
           report->watch, text_count(report->misses_of_watch).text);
    g_auto(GStrv) environment = environment_of(report);
    g_autoptr(GError) error = NULL;
    GPid child;
    if (!g_spawn_async(NULL, command->argv, environment,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
                       (void *)stops_hold(), &child, &error))
        return log_line("miss %" PRId64 ": %s", report->id, error->message);
    bool has_ended = wait_for_end(child, command->timeout_ns / 1000, true);
    if (!has_ended) {
        kill(-child, SIGTERM);
        wait_for_end(child, GRACE_US, false);
        kill(-child, SIGKILL);
    }
    int status = 0;
    waitpid(child, &status, 0);
    g_autofree char *failure =
        !has_ended && stops_were_asked() ? g_strdup("was interrupted")
        : !has_ended                     ? g_strdup_printf("was ended at its --timeout of %s",
                                                           text_duration(command->timeout_ns).text)
        : WIFSIGNALED(status) ? g_strdup_printf("died: %s", g_strsignal(WTERMSIG(status)))
        : status              ? g_strdup_printf("failed with status %d", WEXITSTATUS(status))
                              : NULL;
    if (failure)
        log_line("miss %" PRId64 ": %s %s", report->id, command->argv[0], failure);
}

int watch_command_start(struct watch_command *command, struct error *err) {
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, command->store_path, err));
    command->store_id = database->followed_store;
    command->last_miss = database_last_id(database, "miss");
    return database_check(database, err);
}

static bool is_active(struct database *database, int64_t id) {
    g_autoptr(GArray) watches = watches_load(database);
    ARRAY_FOR_EACH(const struct watch, watch, watches)
        if (watch->id == id)
            return true;
    return false;
}

struct store_news {
    GArray *reports;
    int64_t passed_over;
    bool is_removed;
};

/* The store is not held open, since the daemon needs it to itself on a full disk. */
static int read_news(const struct watch_command *command, struct store_news *news,
                     struct error *err) {
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, command->store_path, err));
    if (database->followed_store != command->store_id)
        return error_set(err, -ESTALE, "another store has replaced %s, and the watch went with it",
                         command->store_path);
    news->is_removed = command->watch && !is_active(database, command->watch);
    news->reports = watches_report_kept(database, command->watch, command->last_miss, MAX_WAITING,
                                        &news->passed_over);
    return database_check(database, err);
}

static void act_on(struct watch_command *command, const struct store_news *news) {
    if (news->passed_over)
        log_line("misses come faster than %s runs, so it is not run for %s of them",
                 command->argv[0], text_count(news->passed_over).text);
    ARRAY_FOR_EACH(const struct miss_report, report, news->reports) {
        if (!stops_were_asked())
            run_for(command, report);
        command->last_miss = report->id;
    }
}

int watch_command_follow(struct watch_command *command, struct error *err) {
    signal(SIGCHLD, SIG_DFL);
    for (bool was_failing = false; !stops_were_asked(); g_usleep(STORE_CHECK_US)) {
        struct store_news news = {0};
        int result = read_news(command, &news, err);
        g_autoptr(GArray) reports G_GNUC_UNUSED = news.reports;
        if (result == -ESTALE)
            return result;
        if (result < 0 && !was_failing)
            log_line("cannot read the misses, and will keep trying: %s", err->text);
        if ((was_failing = result < 0))
            continue;
        act_on(command, &news);
        if (news.is_removed) {
            log_at(LOG_LEVEL_INFO, "watch %" PRId64 " has been removed", command->watch);
            break;
        }
    }
    return 0;
}
