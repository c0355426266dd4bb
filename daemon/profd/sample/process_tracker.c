#include "sample/process_tracker.h"

#include "base/map.h"
#include "base/procfs.h"
#include "ring/clock.h"
#include "sample/blocked_thread.h"
#include "sample/missed_ticks.h"
#include "symbols/perf_map.h"
#include "trace/event.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

enum { NAME_BYTES = 16, MAX_COMMAND_BYTES = 4096 };
/* Each look copies a few stacks of new waits, and more of those that have lasted since the last. */
enum { LOOK_EVERY_NS = 10000000, NEW_WAITS_A_LOOK = 4, WAITS_A_LOOK = 32 };

struct task_group {
    uint32_t pid, inner_pid, threads, uid;
    int root_fd;
    char *command;
    bool has_generated_code, is_unreadable;
};

struct task {
    uint32_t tid, origin;
    struct task_group *group;
    char name[NAME_BYTES];
    struct missed_ticks ticks;
    uint32_t cpu;
    int64_t stackless_since; /* when it blocked, until its stack is taken; otherwise 0 */
    /* Where it waits: the kernel's sample as it leaves its CPU, or a copy from /proc. A copy is
     * good only if it turns out that the thread did not run before `copied_at`. */
    struct bytes stack;
    int64_t copied_at;
};

struct process_tracker {
    const struct sampling_settings *settings;
    struct mapped_files *files;
    struct bytes *notices;
    GHashTable *groups, *tasks;
    int64_t time;
    bool has_begun, infers_kernel;
    int64_t looked_at;
};

static void tell(struct process_tracker *process_tracker, struct sampler_record record) {
    record.time = record.time ? record.time : process_tracker->time;
    sampler_record_write(process_tracker->notices, &record);
}

/* Tells the copy of a blocked thread's stack, if the thread is known to have slept until @time. */
static void settle_copy(struct process_tracker *process_tracker, struct task *task, int64_t time) {
    if (!task->copied_at)
        return;
    if (task->copied_at <= time)
        tell(process_tracker, (struct sampler_record){
                                  NOTICE_BLOCKED_THREAD, task->group->pid, task->tid,
                                  task->copied_at, (uint64_t)task->cpu * CPU_STATES + CPU_BLOCKED,
                                  reader_of(task->stack.data, task->stack.length)});
    task->copied_at = 0;
    bytes_clear(&task->stack);
}

static void tell_state(struct process_tracker *process_tracker, struct task *task,
                       enum cpu_state state, uint32_t cpu) {
    if (!process_tracker->settings->switches)
        return;
    struct sampler_record record = {SAMPLER_STATE, task->group->pid, task->tid,
                                    .value = (uint64_t)cpu * CPU_STATES + state};
    tell(process_tracker, record);
    record.data = reader_of(task->stack.data, task->stack.length);
    if (state == CPU_BLOCKED && task->stack.length)
        tell(process_tracker, record);
    task->cpu = cpu;
    task->stackless_since = state == CPU_BLOCKED && !task->stack.length ? process_tracker->time : 0;
    bytes_clear(&task->stack);
}

static int64_t period_of(const struct process_tracker *process_tracker) {
    return 1000000000 / process_tracker->settings->hz;
}

static void tell_missed_ticks(struct process_tracker *process_tracker, struct task *task) {
    for (int64_t time; (time = missed_ticks_next(&task->ticks, period_of(process_tracker),
                                                 process_tracker->time));)
        tell(process_tracker,
             (struct sampler_record){SAMPLER_SAMPLE, task->group->pid, task->tid, time});
}

/* A thread writes each of its records while it runs. */
static void follow_ticks(struct process_tracker *process_tracker, struct task *task,
                         const struct perf_record *record) {
    if (!process_tracker->infers_kernel)
        return;
    bool is_switch = record->header.type == PERF_RECORD_SWITCH;
    bool is_switch_out = is_switch && record->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (is_switch && !is_switch_out)
        missed_ticks_pause(&task->ticks);
    tell_missed_ticks(process_tracker, task);
    if (is_switch_out)
        missed_ticks_pause(&task->ticks);
    else
        missed_ticks_run(&task->ticks, record->cpu, process_tracker->time,
                         record->header.type == PERF_RECORD_SAMPLE ? period_of(process_tracker)
                                                                   : 0);
}

/* A sample that was lost must not pass for a tick in the kernel. */
static void forget_ticks(struct process_tracker *process_tracker) {
    MAP_FOR_EACH(struct task, task, process_tracker->tasks)
        missed_ticks_pause(&task->ticks);
}

static void task_free(void *data) {
    missed_ticks_clear(&((struct task *)data)->ticks);
    bytes_clear(&((struct task *)data)->stack);
    g_free(data);
}

static void group_free(void *data) {
    struct task_group *group = data;
    close_cleanup(&group->root_fd);
    g_free(group->command);
    g_free(group);
}

/* Returns NULL if the process has ended, or has called exec since. */
static char *read_command(uint32_t pid, const char *name) {
    size_t length;
    g_autofree char *command = procfs_read(procfs_live_thread(pid), "cmdline", &length);
    g_autofree char *present_name = procfs_name(pid, pid);
    for (size_t i = 0; i < length; i++)
        command[i] = command[i] ? command[i] : ' ';
    return length && strcmp(name, present_name) == 0
               ? g_strchomp(g_strndup(command, MAX_COMMAND_BYTES))
               : NULL;
}

static void look_at_root(struct task_group *group, uint32_t tid) {
    g_autofree char *path = procfs_path(tid, "root");
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return;
    close_cleanup(&group->root_fd);
    group->root_fd = fd;
}

/* @before, if given, is the process's parent, or the same process before an exec. */
static struct task_group *start_group(struct process_tracker *process_tracker, uint32_t pid,
                                      const char *name, const struct task_group *before,
                                      bool is_fork) {
    g_autofree char *status = procfs_read(pid, "status", NULL);
    char *command = is_fork && before ? g_strdup(before->command) : read_command(pid, name);
    struct task_group *group = g_new(struct task_group, 1);
    *group = (struct task_group){
        .pid = pid,
        .inner_pid = (uint32_t)procfs_number(status, "NStgid", pid),
        .uid = (uint32_t)procfs_number(status, "Uid", before ? before->uid : getuid()),
        .root_fd =
            before ? fcntl(before->root_fd, F_DUPFD_CLOEXEC, 0) : open("/", O_PATH | O_CLOEXEC),
        .command = command ? command : g_strdup(name),
    };
    look_at_root(group, pid);
    map_set(process_tracker->groups, pid, group);
    process_tracker->has_begun = true;
    g_autoptr(GString) texts = g_string_append_c(g_string_new(name), '\0');
    g_string_append(texts, group->command);
    tell(process_tracker, (struct sampler_record){SAMPLER_PROCESS, pid,
                                                  .value = map_pair(group->inner_pid, group->uid),
                                                  .data = reader_of(texts->str, texts->len)});
    return group;
}

static void name_task(struct process_tracker *process_tracker, struct task *task,
                      const char *name) {
    g_strlcpy(task->name, name, sizeof(task->name));
    tell(process_tracker,
         (struct sampler_record){SAMPLER_THREAD_NAME, task->group->pid, task->tid,
                                 .data = reader_of(task->name, strlen(task->name))});
}

static struct task *start_task(struct process_tracker *process_tracker, struct task_group *group,
                               uint32_t tid, const char *name) {
    struct task *task = map_ensure(process_tracker->tasks, tid, sizeof(*task));
    missed_ticks_clear(&task->ticks);
    bytes_clear(&task->stack);
    *task = (struct task){.tid = tid, .group = group};
    group->threads++;
    g_autofree char *status = procfs_read(tid, "status", NULL);
    tell(process_tracker,
         (struct sampler_record){SAMPLER_THREAD, group->pid, tid,
                                 .value = (uint64_t)procfs_number(status, "NSpid", tid)});
    name_task(process_tracker, task, name);
    return task;
}

static void end_task(struct process_tracker *process_tracker, uint32_t tid) {
    struct task *task = map_get(process_tracker->tasks, tid);
    if (!task)
        return;
    struct task_group *group = task->group;
    tell(process_tracker, (struct sampler_record){SAMPLER_THREAD_END, group->pid, tid});
    map_remove(process_tracker->tasks, tid);
    if (--group->threads > 0)
        return;
    tell(process_tracker, (struct sampler_record){SAMPLER_PROCESS_END, group->pid});
    map_remove(process_tracker->groups, group->pid);
}

static void tell_perf_map(struct process_tracker *process_tracker, struct task_group *group,
                          uint32_t tid) {
    group->has_generated_code = true;
    /* It may have changed its user since it started. */
    g_autofree char *status = procfs_read(tid, "status", NULL);
    struct perf_map *map = perf_map_new(group->root_fd, group->inner_pid,
                                        (uint32_t)procfs_number(status, "Uid", group->uid));
    tell(process_tracker,
         (struct sampler_record){NOTICE_PERF_MAP, group->pid, .value = (uintptr_t)map});
}

/* Anonymous memory, but not [vdso] or [vsyscall]; or shared memory, which shows as deleted. */
static bool may_be_generated(const struct mapped_name *name) {
    return name->inode ? g_str_has_suffix(name->path, " (deleted)")
                       : !g_str_has_prefix(name->path, "[v");
}

static void add_mapping(struct process_tracker *process_tracker, const struct task *task,
                        const struct mapped_name *name, struct mapping mapping) {
    if (name->inode)
        look_at_root(task->group, task->tid);
    if (!task->group->has_generated_code && may_be_generated(name))
        tell_perf_map(process_tracker, task->group, task->tid);
    mapped_files_find(process_tracker->files, task->tid, task->group->root_fd, name, &mapping);
    tell(process_tracker, (struct sampler_record){NOTICE_MAPPING, task->group->pid,
                                                  .data = reader_of(&mapping, sizeof(mapping))});
}

static void read_mappings(struct process_tracker *process_tracker, const struct task *task) {
    g_autoptr(GArray) mappings = procfs_mappings(task->tid);
    ARRAY_FOR_EACH(const struct procfs_mapping, found, mappings)
        if (found->is_executable)
            add_mapping(process_tracker, task,
                        &(struct mapped_name){found->path, found->device, found->inode,
                                              process_tracker->time},
                        (struct mapping){found->start, found->end, found->offset});
}

/* For a thread that started before sampling did, or whose start record was lost. */
static struct task *discover_task(struct process_tracker *process_tracker, uint32_t pid,
                                  uint32_t tid) {
    struct task_group *known = map_get(process_tracker->groups, pid);
    g_autofree char *process_name = procfs_name(pid, pid);
    g_autofree char *name = procfs_name(pid, tid);
    struct task *task = start_task(
        process_tracker,
        known ? known : start_group(process_tracker, pid, process_name, NULL, false), tid, name);
    if (!known)
        read_mappings(process_tracker, task);
    return task;
}

struct process_tracker *process_tracker_new(const struct sampling_settings *settings,
                                            struct mapped_files *files, struct bytes *notices,
                                            int64_t time, bool infers_kernel) {
    struct process_tracker *process_tracker = g_new(struct process_tracker, 1);
    *process_tracker = (struct process_tracker){settings,
                                                files,
                                                notices,
                                                map_new(group_free),
                                                map_new(task_free),
                                                time,
                                                !settings->from_exec,
                                                infers_kernel};
    g_autoptr(GArray) tids = procfs_threads(settings->pid);
    ARRAY_FOR_EACH(const uint32_t, tid, tids) {
        char state = procfs_state(*tid);
        if (!settings->from_exec && state != 'X')
            tell_state(process_tracker,
                       discover_task(process_tracker, (uint32_t)settings->pid, *tid),
                       state == 'R' ? CPU_RUNNING : CPU_BLOCKED, 0);
    }
    return process_tracker;
}

void process_tracker_free(struct process_tracker *process_tracker) {
    g_hash_table_unref(process_tracker->tasks);
    g_hash_table_unref(process_tracker->groups);
    g_free(process_tracker);
}

static gboolean is_in_group(void *tid, void *task, void *group) {
    (void)tid;
    return ((struct task *)task)->group == group;
}

static void take_exec(struct process_tracker *process_tracker, const struct perf_record *record,
                      const char *name) {
    struct task_group *before = NULL;
    if (g_hash_table_steal_extended(process_tracker->groups, GUINT_TO_POINTER(record->pid), NULL,
                                    (void **)&before)) {
        g_hash_table_foreach_remove(process_tracker->tasks, is_in_group, before);
        tell(process_tracker,
             (struct sampler_record){SAMPLER_PROCESS_END, record->pid, .value = 1});
    }
    struct task *task =
        start_task(process_tracker, start_group(process_tracker, record->pid, name, before, false),
                   record->tid, name);
    task->origin = record->origin;
    tell_state(process_tracker, task, CPU_RUNNING, record->cpu);
    follow_ticks(process_tracker, task, record);
    if (before)
        group_free(before);
}

static void take_fork(struct process_tracker *process_tracker, const struct task *parent,
                      const struct perf_record *record) {
    struct {
        uint32_t pid, parent_pid, tid;
    } child;
    memcpy(&child, record->body.at, sizeof(child));
    if (map_get(process_tracker->tasks, child.tid))
        return;
    struct task_group *group = map_get(process_tracker->groups, child.pid);
    if (!group) {
        group = start_group(process_tracker, child.pid, parent->name, parent->group, true);
        tell(process_tracker,
             (struct sampler_record){NOTICE_FORK, child.pid, .value = parent->group->pid});
        if (parent->group->has_generated_code)
            tell_perf_map(process_tracker, group, child.tid);
    }
    tell_state(process_tracker, start_task(process_tracker, group, child.tid, parent->name),
               CPU_PREEMPTED, record->cpu);
}

static void take_mapping(struct process_tracker *process_tracker, const struct task *task,
                         const struct perf_record *record) {
    struct {
        uint32_t pid, tid;
        uint64_t start, length, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } map;
    memcpy(&map, record->body.at, sizeof(map));
    add_mapping(process_tracker, task,
                &(struct mapped_name){(const char *)record->body.at + sizeof(map),
                                      makedev(map.major, map.minor), map.inode, record->time},
                (struct mapping){map.start, map.start + map.length, map.offset});
}

static enum cpu_state state_after(uint16_t flags) {
    return !(flags & PERF_RECORD_MISC_SWITCH_OUT)        ? CPU_RUNNING
           : flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? CPU_PREEMPTED
                                                         : CPU_BLOCKED;
}

void process_tracker_take(void *data, const struct perf_record *record) {
    struct process_tracker *process_tracker = data;
    uint32_t type = record->header.type;
    if (type == PERF_RECORD_LOST || type == PERF_RECORD_THROTTLE)
        return forget_ticks(process_tracker);
    process_tracker->time = MAX(process_tracker->time, record->time);
    struct task *task = map_get(process_tracker->tasks, record->tid);
    /* A thread that started while the perf events were being opened may have two of them, and
     * report everything twice. Use only one. */
    if ((int32_t)record->tid <= 0 || (task && task->origin && task->origin != record->origin))
        return;
    if (task) {
        settle_copy(process_tracker, task, record->time);
        follow_ticks(process_tracker, task, record);
    }
    if (record->is_leaving_cpu) {
        if (task) {
            task->stack.length = 0;
            bytes_add(&task->stack, record->body.at, reader_left(&record->body));
        }
        return;
    }
    if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        return take_exec(process_tracker, record,
                         (const char *)record->body.at + 2 * sizeof(uint32_t));
    if (type == PERF_RECORD_EXIT)
        return end_task(process_tracker, record->tid);
    if (!task && type == PERF_RECORD_SWITCH &&
        (!process_tracker->has_begun || procfs_state(record->tid) == 'X'))
        return;
    task = task ? task : discover_task(process_tracker, record->pid, record->tid);
    task->origin = record->origin;
    if (type == PERF_RECORD_SAMPLE) {
        tell(process_tracker, (struct sampler_record){SAMPLER_SAMPLE, task->group->pid, task->tid,
                                                      .data = record->body});
    } else if (type == PERF_RECORD_SWITCH) {
        tell_state(process_tracker, task, state_after(record->header.misc), record->cpu);
    } else if (type == PERF_RECORD_FORK) {
        take_fork(process_tracker, task, record);
    } else if (type == PERF_RECORD_MMAP2) {
        take_mapping(process_tracker, task, record);
    } else if (type == PERF_RECORD_COMM) {
        uint32_t ids[2];
        memcpy(ids, record->body.at, sizeof(ids));
        struct task *named = map_get(process_tracker->tasks, ids[1]);
        if (named)
            name_task(process_tracker, named, (const char *)record->body.at + sizeof(ids));
    }
}

void process_tracker_lose(struct process_tracker *process_tracker, uint64_t count, int64_t since,
                          int64_t time) {
    process_tracker->time = MAX(process_tracker->time, time);
    forget_ticks(process_tracker);
    g_autoptr(GHashTable) told = map_new(NULL);
    g_autoptr(GArray) gone = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    MAP_FOR_EACH(struct task, task, process_tracker->tasks) {
        task->stackless_since = task->copied_at = 0;
        bytes_clear(&task->stack);
        /* Each thread's last state is unknown from its last record on. */
        if (process_tracker->settings->switches)
            tell(process_tracker, (struct sampler_record){SAMPLER_STATE, task->group->pid,
                                                          task->tid, since, CPU_UNKNOWN});
        if (procfs_state(task->tid) == 'X')
            g_array_append_val(gone, task->tid);
        else if (g_hash_table_add(told, task->group))
            read_mappings(process_tracker, task);
    }
    tell(process_tracker, (struct sampler_record){SAMPLER_LOSS, .value = count});
    ARRAY_FOR_EACH(const uint32_t, tid, gone)
        end_task(process_tracker, *tid);
}

void process_tracker_look_at_blocked(struct process_tracker *process_tracker, int64_t time) {
    if (time - process_tracker->looked_at < LOOK_EVERY_NS)
        return;
    process_tracker->looked_at = time;
    int copies = 0;
    MAP_FOR_EACH(struct task, task, process_tracker->tasks) {
        settle_copy(process_tracker, task, time);
        bool is_new = time - task->stackless_since < LOOK_EVERY_NS;
        if (!task->stackless_since || task->group->is_unreadable ||
            copies >= (is_new ? NEW_WAITS_A_LOOK : WAITS_A_LOOK))
            continue;
        copies++;
        task->stackless_since = 0;
        task->group->is_unreadable = !blocked_thread_copy(task->tid, &task->stack);
        task->copied_at = task->stack.length ? clock_now() : 0;
    }
}

void process_tracker_advance(struct process_tracker *process_tracker, int64_t time) {
    if (!process_tracker->infers_kernel)
        return;
    process_tracker->time = MAX(process_tracker->time, time);
    MAP_FOR_EACH(struct task, task, process_tracker->tasks)
        tell_missed_ticks(process_tracker, task);
}

bool process_tracker_is_done(const struct process_tracker *process_tracker) {
    return process_tracker->has_begun && g_hash_table_size(process_tracker->groups) == 0;
}
