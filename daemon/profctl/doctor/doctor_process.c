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
#define CLIENT_SIGNATURE "PROFD_RESERVE"

enum { SMALLEST_ARENA_BYTES = 4 * ARENA_ALIGN, CLIENT_ADDRESS_BYTES = 2 << 20 };

static struct table *ask_daemon(const struct diagnosis *diagnosis, const char *ask,
                                const char *option, const char *value) {
    struct table *answer = table_new(&ask_discard);
    g_autoptr(GHashTable) options = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(options, (void *)option, (void *)value);
    /* Ignore errors. The daemon has just given its status, and an empty answer here only leaves out
     * one finding. */
    if (diagnosis->conn)
        daemon_conn_ask(diagnosis->conn, ask, options, answer, &(struct error){0});
    return answer;
}

/* One row: run, name, state, cause. */
static struct table *ask_for_past(const struct diagnosis *diagnosis, pid_t pid) {
    g_autofree char *query =
        g_strdup_printf("SELECT run, name, state, cause FROM processes WHERE %s = %d ORDER BY "
                        "process_key DESC LIMIT 1",
                        diagnosis->daemon_is_outside ? "inner_pid" : "pid", pid);
    return ask_daemon(diagnosis, "sql", "sql", query);
}

static bool was_refused(struct diagnosis *diagnosis, pid_t pid) {
    g_autofree char *number = g_strdup_printf("%d", pid);
    CLEANUP(table_free) struct table *answer = ask_daemon(diagnosis, "refusal", "pid", number);
    struct cell reason = table_get_field(answer, "reason");
    if (reason.type == CELL_TEXT)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "refused", "The daemon refused it: %s.",
                      reason.text);
    return reason.type == CELL_TEXT;
}

static bool was_cut_off(struct diagnosis *diagnosis, const struct table *past) {
    if (!table_rows(past) || strcmp(table_cell(past, 0, 2)->text, PROCESS_CUT_OFF) != 0)
        return false;
    diagnosis_add(diagnosis, FINDING_PROBLEM, "cut_off",
                  "The daemon cut it off: %s. What came before is in run %" PRId64 ".",
                  table_cell(past, 0, 3)->text, table_cell(past, 0, 0)->integer);
    return true;
}

static void suggest_inner_pids(struct diagnosis *diagnosis, pid_t pid) {
    ARRAY_FOR_EACH(const struct recorded, recorded, diagnosis->recorded)
        if (recorded->inner_pid == pid && recorded->pid != pid && !diagnosis->daemon_is_outside)
            diagnosis_add(diagnosis, FINDING_WARNING, "inner_pid",
                          "%s is pid %d in its container, and is recording as pid %" PRId64 ".",
                          recorded->name, pid, recorded->pid);
}

static void examine_gone(struct diagnosis *diagnosis, pid_t pid) {
    CLEANUP(table_free) struct table *past = ask_for_past(diagnosis, pid);
    bool is_incomplete =
        table_rows(past) && strcmp(table_cell(past, 0, 2)->text, PROCESS_INCOMPLETE) == 0;
    if (was_cut_off(diagnosis, past) || (is_incomplete && was_refused(diagnosis, pid)))
        return;
    if (table_rows(past))
        diagnosis_add(diagnosis, FINDING_OK, "ended",
                      "It was %s, and has ended (%s). See `profctl query --run %" PRId64 "`.",
                      table_cell(past, 0, 1)->text, table_cell(past, 0, 2)->text,
                      table_cell(past, 0, 0)->integer);
    else if (!was_refused(diagnosis, pid))
        diagnosis_add(diagnosis, FINDING_PROBLEM, "no_process", "There is no such process%s.",
                      diagnosis->conn ? ", and the store has none" : "");
}

static void examine_recorded(struct diagnosis *diagnosis, const struct recorded *recorded) {
    if (!recorded->run) {
        diagnosis_add(diagnosis, FINDING_OK, "joined",
                      "It has joined the daemon, and its events wait to be stored.");
        return;
    }
    diagnosis_add(diagnosis, FINDING_OK, "recording",
                  "It is recording in run %" PRId64 ": %s %s so far.", recorded->run,
                  text_count(recorded->zones).text, text_plural(recorded->zones, "zone", "zones"));
    CLEANUP(table_free)
    struct table *newest =
        ask_daemon(diagnosis, "sql", "sql", "SELECT ifnull(max(run), 0) FROM processes");
    if (table_rows(newest) && table_cell(newest, 0, 0)->integer > recorded->run)
        diagnosis_add(diagnosis, FINDING_WARNING, "older_run",
                      "Questions show the newest run, which is another. Add --run %" PRId64
                      ", or --all.",
                      recorded->run);
    if (recorded->switched_off[0])
        diagnosis_add(diagnosis, recorded->zones ? FINDING_WARNING : FINDING_PROBLEM,
                      "switched_off",
                      "PROFD_OFF or `profctl disable` has switched off: %s. `profctl enable '*'` "
                      "undoes that.",
                      recorded->switched_off);
    if (recorded->lost)
        diagnosis_add(diagnosis, FINDING_WARNING, "losing",
                      "It has lost %s events to full rings. Raise PROFD_MEMORY, or set "
                      "PROFD_ON_FULL=wait.",
                      text_count(recorded->lost).text);
}

static bool descends_from(pid_t pid, pid_t ancestor) {
    CLEANUP(proc_info_free) struct proc_info *child = NULL;
    return pid > 0 && proc_info_new(&child, pid, &(struct error){0}) == 0 &&
           (child->parent == ancestor || descends_from(child->parent, ancestor));
}

static void examine_children(struct diagnosis *diagnosis, const struct proc_info *proc_info) {
    ARRAY_FOR_EACH(const struct recorded, recorded, diagnosis->recorded) {
        if (diagnosis->daemon_is_outside || !descends_from((pid_t)recorded->pid, proc_info->pid))
            continue;
        diagnosis_add(diagnosis, FINDING_WARNING, "child_records",
                      "It started %s (pid %" PRId64 "), which is recording in run %" PRId64 ".",
                      recorded->name, recorded->pid, recorded->run);
        return;
    }
}

static bool has_client(struct diagnosis *diagnosis, const struct proc_info *proc_info) {
    /* Also recognise the library by its name, since an upgrade may have replaced the file. */
    POINTERS_FOR_EACH(const char, path, proc_info->code)
        if (strstr(path, "/libprofclient.so"))
            return true;
    if (proc_info->has_arena || proc_info_code_holds(proc_info, CLIENT_SIGNATURE))
        return true;
    if (proc_info_code_holds(proc_info, "__cyg_profile_func_enter"))
        diagnosis_add(diagnosis, FINDING_PROBLEM, "functions_not_linked",
                      "It was built with -finstrument-functions, but has not loaded the client. "
                      "Link it with -lprofclient, or run it under `profctl record --functions`.");
    else
        diagnosis_add(diagnosis, FINDING_PROBLEM, "not_linked",
                      "It has not loaded the client. Build it with `pkg-config --cflags --libs "
                      "profclient` and without -DPROFD_DISABLE, or run it unchanged under "
                      "`profctl record --sample`.");
    return false;
}

static bool is_within_limits(struct diagnosis *diagnosis, const struct proc_info *proc_info) {
    uint64_t file_bytes = procfs_limit(proc_info->thread, "Max file size");
    uint64_t files = procfs_limit(proc_info->thread, "Max open files");
    uint64_t addresses = procfs_limit(proc_info->thread, "Max address space");
    if (file_bytes < SMALLEST_ARENA_BYTES)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "file_size_limit",
                      "Its file size limit (ulimit -f) is %s, and its shared memory needs %s.",
                      text_bytes((int64_t)file_bytes).text, text_bytes(SMALLEST_ARENA_BYTES).text);
    else if (procfs_open_files(proc_info->thread) + 2 > files)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "open_files_limit",
                      "It is at its limit of %" PRIu64 " open files (ulimit -n), and joining "
                      "takes two.",
                      files);
    else if (procfs_mapped_bytes(proc_info->thread) + CLIENT_ADDRESS_BYTES > addresses / 4 * 3)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "address_limit",
                      "It is near its address space limit of %s (ulimit -v), whose last quarter "
                      "the client leaves alone.",
                      text_bytes((int64_t)addresses).text);
    else
        return true;
    return false;
}

/* For a process that can reach the daemon, but that the daemon has not heard from. */
static void examine_silence(struct diagnosis *diagnosis, const struct proc_info *proc_info) {
    if (proc_info->has_arena && !diagnosis->conn)
        diagnosis_add(diagnosis, FINDING_OK, "joined", "It has joined the daemon in %s.",
                      diagnosis->folder);
    else if (proc_info->state == 'T' || proc_info->state == 't')
        diagnosis_add(diagnosis, FINDING_PROBLEM, "stopped",
                      "It is stopped, by a signal or a debugger. It joins when it runs again.");
    else if (proc_info->has_arena)
        diagnosis_add(diagnosis, FINDING_PROBLEM, "not_rejoined",
                      "It joined an earlier daemon, and joins this one at its next events.");
    else
        diagnosis_add(diagnosis, FINDING_PROBLEM, "no_events",
                      "It can reach the daemon, but has made no event since the daemon started. "
                      "It joins within about a second of running instrumented code.");
}

static void examine_absent(struct diagnosis *diagnosis, const struct proc_info *proc_info) {
    if (!has_client(diagnosis, proc_info))
        return;
    if (proc_info->has_arena) {
        CLEANUP(table_free) struct table *past = ask_for_past(diagnosis, proc_info->pid);
        if (was_cut_off(diagnosis, past))
            return;
    }
    if ((!proc_info->has_arena && !is_within_limits(diagnosis, proc_info)) ||
        !examine_route(diagnosis, proc_info))
        return;
    if (!was_refused(diagnosis, proc_info->pid))
        examine_silence(diagnosis, proc_info);
    if (proc_info->has_seccomp && !proc_info->has_arena)
        diagnosis_add(diagnosis, FINDING_WARNING, "seccomp",
                      "It has a seccomp filter, which must allow socket (AF_UNIX), connect, "
                      "sendmsg, memfd_create and ftruncate.");
}

static const struct recorded *find_recorded(const struct diagnosis *diagnosis,
                                            const struct proc_info *proc_info) {
    /* The daemon gives 0 for a process outside its own pid namespace. */
    ARRAY_FOR_EACH(const struct recorded, recorded, diagnosis->recorded)
        if (diagnosis->daemon_is_outside || !recorded->pid
                ? recorded->inner_pid == proc_info->inner_pid && proc_info->has_arena
                : recorded->pid == proc_info->pid)
            return recorded;
    return NULL;
}

void examine_process(struct diagnosis *diagnosis, pid_t pid) {
    CLEANUP(proc_info_free) struct proc_info *proc_info = NULL;
    struct error err;
    if (proc_info_new(&proc_info, pid, &err) < 0) {
        examine_gone(diagnosis, pid);
        suggest_inner_pids(diagnosis, pid);
        return;
    }
    diagnosis->name = g_strdup(proc_info->name);
    bool is_open = proc_info_look_inside(proc_info, &err) == 0;
    const struct recorded *recorded = find_recorded(diagnosis, proc_info);
    if (recorded)
        examine_recorded(diagnosis, recorded);
    else if (is_open)
        examine_absent(diagnosis, proc_info);
    else if (!was_refused(diagnosis, proc_info->pid))
        diagnosis_add(diagnosis, FINDING_PROBLEM, "cannot_inspect",
                      "It runs as uid %u, and cannot be looked into (%s). Run this with sudo.",
                      proc_info->uid, err.text);
    if (is_open)
        examine_variables(diagnosis, proc_info);
    if (recorded)
        return;
    examine_children(diagnosis, proc_info);
    suggest_inner_pids(diagnosis, pid);
}
