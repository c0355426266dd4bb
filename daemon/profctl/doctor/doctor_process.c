/* Why one process is, or is not, in the answers. */
#include "doctor/doctor.h"

#include "base/map.h"
#include "base/procfs.h"
#include "base/text.h"
#include "cli/ask.h"
#include "proto/arena.h"
#include "store/db/schema.h"

#include <inttypes.h>

/* A text that every copy of the client holds, however it was linked. */
#define CLIENT_MARK "PROFD_RESERVE"

enum { SMALLEST_ARENA_BYTES = 4 * ARENA_ALIGN, CLIENT_ADDRESS_BYTES = 2 << 20 };

static struct table *ask_daemon(const struct examination *examination, const char *ask,
                                const char *option, const char *value) {
    struct table *answer = table_new(&ask_discard);
    g_autoptr(GHashTable) options = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(options, (void *)option, (void *)value);
    /* The daemon has just given its status; an empty answer now only leaves a finding out. */
    if (examination->link)
        link_ask(examination->link, ask, options, answer, &(struct error){0});
    return answer;
}

/* One row: run, name, state, cause. */
static struct table *ask_for_past(const struct examination *examination, pid_t pid) {
    g_autofree char *query =
        g_strdup_printf("SELECT run, name, state, cause FROM processes WHERE %s = %d ORDER BY "
                        "process_key DESC LIMIT 1",
                        examination->daemon_is_outside ? "inner_pid" : "pid", pid);
    return ask_daemon(examination, "sql", "sql", query);
}

static bool was_refused(struct examination *examination, pid_t pid) {
    g_autofree char *number = g_strdup_printf("%d", pid);
    CLEANUP(table_free) struct table *answer = ask_daemon(examination, "refusal", "pid", number);
    struct cell reason = table_get_field(answer, "reason");
    if (reason.type == CELL_TEXT)
        examination_add(examination, FINDING_PROBLEM, "refused", "The daemon refused it: %s.",
                        reason.text);
    return reason.type == CELL_TEXT;
}

static bool was_cut_off(struct examination *examination, const struct table *past) {
    if (!table_rows(past) || strcmp(table_cell(past, 0, 2)->text, PROCESS_CUT_OFF) != 0)
        return false;
    examination_add(examination, FINDING_PROBLEM, "cut_off",
                    "The daemon cut it off: %s. What came before is in run %" PRId64 ".",
                    table_cell(past, 0, 3)->text, table_cell(past, 0, 0)->integer);
    return true;
}

static void suggest_inner_pids(struct examination *examination, pid_t pid) {
    ARRAY_FOR_EACH(const struct recorded, recorded, examination->recorded)
        if (recorded->inner_pid == pid && recorded->pid != pid && !examination->daemon_is_outside)
            examination_add(examination, FINDING_WARNING, "inner_pid",
                            "%s is pid %d in its container, and is recording as pid %" PRId64 ".",
                            recorded->name, pid, recorded->pid);
}

static void examine_gone(struct examination *examination, pid_t pid) {
    CLEANUP(table_free) struct table *past = ask_for_past(examination, pid);
    bool is_incomplete =
        table_rows(past) && strcmp(table_cell(past, 0, 2)->text, PROCESS_INCOMPLETE) == 0;
    if (was_cut_off(examination, past) || (is_incomplete && was_refused(examination, pid)))
        return;
    if (table_rows(past))
        examination_add(examination, FINDING_OK, "ended",
                        "It was %s, and has ended (%s). See `profctl query --run %" PRId64 "`.",
                        table_cell(past, 0, 1)->text, table_cell(past, 0, 2)->text,
                        table_cell(past, 0, 0)->integer);
    else if (!was_refused(examination, pid))
        examination_add(examination, FINDING_PROBLEM, "no_process", "There is no such process%s.",
                        examination->link ? ", and the store has none" : "");
}

static void examine_recorded(struct examination *examination, const struct recorded *recorded) {
    if (!recorded->run) {
        examination_add(examination, FINDING_OK, "joined",
                        "It has joined the daemon, and its events wait to be stored.");
        return;
    }
    examination_add(examination, FINDING_OK, "recording",
                    "It is recording in run %" PRId64 ": %s %s so far.", recorded->run,
                    text_count(recorded->zones).text,
                    text_plural(recorded->zones, "zone", "zones"));
    CLEANUP(table_free)
    struct table *newest =
        ask_daemon(examination, "sql", "sql", "SELECT ifnull(max(run), 0) FROM processes");
    if (table_rows(newest) && table_cell(newest, 0, 0)->integer > recorded->run)
        examination_add(examination, FINDING_WARNING, "older_run",
                        "Questions show the newest run, which is another. Add --run %" PRId64
                        ", or --all.",
                        recorded->run);
    if (recorded->switched_off[0])
        examination_add(examination, recorded->zones ? FINDING_WARNING : FINDING_PROBLEM,
                        "switched_off",
                        "PROFD_OFF or `profctl disable` has switched off: %s. `profctl enable '*'` "
                        "undoes that.",
                        recorded->switched_off);
    if (recorded->lost)
        examination_add(examination, FINDING_WARNING, "losing",
                        "It has lost %s events to full rings. Raise PROFD_MEMORY, or set "
                        "PROFD_ON_FULL=wait.",
                        text_count(recorded->lost).text);
}

static bool descends_from(pid_t pid, pid_t ancestor) {
    CLEANUP(suspect_free) struct suspect *child = NULL;
    return pid > 0 && suspect_new(&child, pid, &(struct error){0}) == 0 &&
           (child->parent == ancestor || descends_from(child->parent, ancestor));
}

static void examine_children(struct examination *examination, const struct suspect *suspect) {
    ARRAY_FOR_EACH(const struct recorded, recorded, examination->recorded) {
        if (examination->daemon_is_outside || !descends_from((pid_t)recorded->pid, suspect->pid))
            continue;
        examination_add(examination, FINDING_WARNING, "child_records",
                        "It started %s (pid %" PRId64 "), which is recording in run %" PRId64 ".",
                        recorded->name, recorded->pid, recorded->run);
        return;
    }
}

static bool has_client(struct examination *examination, const struct suspect *suspect) {
    /* By its name too, since an upgrade may have replaced the file. */
    POINTERS_FOR_EACH(const char, path, suspect->code)
        if (strstr(path, "/libprofclient.so"))
            return true;
    if (suspect->has_arena || suspect_code_holds(suspect, CLIENT_MARK))
        return true;
    if (suspect_code_holds(suspect, "__cyg_profile_func_enter"))
        examination_add(examination, FINDING_PROBLEM, "functions_not_linked",
                        "It was built with -finstrument-functions, but has not loaded the client. "
                        "Link it with -lprofclient, or run it under `profctl record --functions`.");
    else
        examination_add(examination, FINDING_PROBLEM, "not_linked",
                        "It has not loaded the client. Build it with `pkg-config --cflags --libs "
                        "profclient` and without -DPROFD_DISABLE, or run it unchanged under "
                        "`profctl record --sample`.");
    return false;
}

static bool is_within_limits(struct examination *examination, const struct suspect *suspect) {
    uint64_t file_bytes = procfs_limit(suspect->thread, "Max file size");
    uint64_t files = procfs_limit(suspect->thread, "Max open files");
    uint64_t addresses = procfs_limit(suspect->thread, "Max address space");
    if (file_bytes < SMALLEST_ARENA_BYTES)
        examination_add(examination, FINDING_PROBLEM, "file_size_limit",
                        "Its file size limit (ulimit -f) is %s, and its shared memory needs %s.",
                        text_bytes((int64_t)file_bytes).text,
                        text_bytes(SMALLEST_ARENA_BYTES).text);
    else if (procfs_open_files(suspect->thread) + 2 > files)
        examination_add(examination, FINDING_PROBLEM, "open_files_limit",
                        "It is at its limit of %" PRIu64 " open files (ulimit -n), and joining "
                        "takes two.",
                        files);
    else if (procfs_mapped_bytes(suspect->thread) + CLIENT_ADDRESS_BYTES > addresses / 4 * 3)
        examination_add(examination, FINDING_PROBLEM, "address_limit",
                        "It is near its address space limit of %s (ulimit -v), whose last quarter "
                        "the client leaves alone.",
                        text_bytes((int64_t)addresses).text);
    else
        return true;
    return false;
}

/* All is in order on its way to the daemon, which has not heard from it. */
static void examine_silence(struct examination *examination, const struct suspect *suspect) {
    if (suspect->has_arena && !examination->link)
        examination_add(examination, FINDING_OK, "joined", "It has joined the daemon in %s.",
                        examination->folder);
    else if (suspect->state == 'T' || suspect->state == 't')
        examination_add(examination, FINDING_PROBLEM, "stopped",
                        "It is stopped, by a signal or a debugger. It joins when it runs again.");
    else if (suspect->has_arena)
        examination_add(examination, FINDING_PROBLEM, "not_rejoined",
                        "It joined an earlier daemon, and joins this one at its next events.");
    else
        examination_add(examination, FINDING_PROBLEM, "no_events",
                        "It can reach the daemon, but has made no event since the daemon started. "
                        "It joins within about a second of running instrumented code.");
}

static void examine_absent(struct examination *examination, const struct suspect *suspect) {
    if (!has_client(examination, suspect))
        return;
    if (suspect->has_arena) {
        CLEANUP(table_free) struct table *past = ask_for_past(examination, suspect->pid);
        if (was_cut_off(examination, past))
            return;
    }
    if ((!suspect->has_arena && !is_within_limits(examination, suspect)) ||
        !examine_route(examination, suspect))
        return;
    if (!was_refused(examination, suspect->pid))
        examine_silence(examination, suspect);
    if (suspect->has_seccomp && !suspect->has_arena)
        examination_add(examination, FINDING_WARNING, "seccomp",
                        "It has a seccomp filter, which must allow socket (AF_UNIX), connect, "
                        "sendmsg, memfd_create and ftruncate.");
}

static const struct recorded *find_recorded(const struct examination *examination,
                                            const struct suspect *suspect) {
    /* The daemon gives 0 for a process outside its own pid namespace. */
    ARRAY_FOR_EACH(const struct recorded, recorded, examination->recorded)
        if (examination->daemon_is_outside || !recorded->pid
                ? recorded->inner_pid == suspect->inner_pid && suspect->has_arena
                : recorded->pid == suspect->pid)
            return recorded;
    return NULL;
}

void examine_process(struct examination *examination, pid_t pid) {
    CLEANUP(suspect_free) struct suspect *suspect = NULL;
    struct error err;
    if (suspect_new(&suspect, pid, &err) < 0) {
        examine_gone(examination, pid);
        suggest_inner_pids(examination, pid);
        return;
    }
    examination->name = g_strdup(suspect->name);
    bool is_open = suspect_look_inside(suspect, &err) == 0;
    const struct recorded *recorded = find_recorded(examination, suspect);
    if (recorded)
        examine_recorded(examination, recorded);
    else if (is_open)
        examine_absent(examination, suspect);
    else if (!was_refused(examination, suspect->pid))
        examination_add(examination, FINDING_PROBLEM, "cannot_inspect",
                        "It runs as uid %u, and cannot be looked into (%s). Run this with sudo.",
                        suspect->uid, err.text);
    if (is_open)
        examine_variables(examination, suspect);
    if (recorded)
        return;
    examine_children(examination, suspect);
    suggest_inner_pids(examination, pid);
}
