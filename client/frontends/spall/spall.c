/* spall's events, each put on the timeline of its profile, pid and tid at the caller's own time. */
#include "intern.h"
#include "monotonic.h"
#include "range_stack.h"

#include <errno.h>
#include <inttypes.h>
#include <profd_spall.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define OFFSET_UNKNOWN INT64_MIN
#define MAX_NS (INT64_C(1) << 62)

/* These outlast spall_quit(), since spall lets other threads go on filling their buffers. */
struct profd_spall {
    const char *label;
    long double tick_ns;
    int64_t opened_ns;
    _Atomic int64_t offset_ns;
    struct spall_timeline *_Atomic timelines;
    _Atomic bool is_closed;
};

struct spall_timeline {
    uint64_t id;
    uint32_t pid, tid;
    _Atomic unsigned holder; /* a lock on the members below: the holder's fork generation, or 0 */
    struct profd_spall *profile; /* set once it is on that profile's list */
    struct spall_timeline *next;
    struct range_stack open;
    uint64_t latest_ns;
    const char *thread_name, *title;
    const char *titled_process; /* the process name that the title was made with */
    struct process_name *process;
};

struct process_name {
    const char *_Atomic text;
};

/* Incremented at each fork(). In the child, that unlocks the timelines which the parent's other
 * threads held. */
static unsigned generation = 1;
/* Stops a signal handler's event from waiting for a timeline that its own thread holds. */
static _Thread_local volatile bool is_busy;
static profd_site zone_site = {.size = sizeof(profd_site), .name = "(unnamed)"};

static void on_fork_in_child(void) {
    generation++;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, on_fork_in_child);
}

struct profd_spall *profd_spall_open(const char *file_name, double tick_ns) {
    static struct intern_table profiles = {sizeof(struct profd_spall)};
    static _Atomic uint64_t n_profiles;
    if (!file_name || !(tick_ns > 0 && tick_ns < (double)MAX_NS))
        return NULL;
    const char *slash = strrchr(file_name, '/'), *base = slash ? slash + 1 : file_name;
    const char *label = intern_text(base, strlen(base));
    struct intern_key key = {.numbers = {atomic_fetch_add(&n_profiles, 1)}};
    struct profd_spall *profile = label ? intern_add(&profiles, &key) : NULL;
    if (!profile)
        return NULL;
    *profile = (struct profd_spall){label, tick_ns, monotonic_ns(), OFFSET_UNKNOWN};
    profd_run_name(file_name);
    return profile;
}

/* If the profile's first time looks like CLOCK_MONOTONIC, times are used as they are. Otherwise
 * they are shifted so that the first is now. */
static uint64_t to_monotonic(struct profd_spall *profile, int64_t ns) {
    int64_t offset_ns = atomic_load(&profile->offset_ns);
    if (offset_ns == OFFSET_UNKNOWN) {
        int64_t now_ns = monotonic_ns();
        int64_t found_ns = ns >= profile->opened_ns && ns <= now_ns ? 0 : now_ns - ns;
        if (atomic_compare_exchange_strong(&profile->offset_ns, &offset_ns, found_ns))
            offset_ns = found_ns;
    }
    if (__builtin_add_overflow(ns, offset_ns, &ns))
        return INT64_MAX;
    return ns > 0 ? (uint64_t)ns : 0;
}

static struct process_name *process_name_of(const struct profd_spall *profile, uint32_t pid) {
    static struct intern_table names = {sizeof(struct process_name)};
    return intern_add(&names, &(struct intern_key){.numbers = {(uintptr_t)profile, pid}});
}

static void prepare_timeline(void *value, const struct intern_key *key) {
    static _Atomic uint64_t n_timelines;
    struct spall_timeline *timeline = value;
    timeline->pid = (uint32_t)key->numbers[1];
    timeline->tid = (uint32_t)key->numbers[2];
    timeline->id = (atomic_fetch_add(&n_timelines, 1) + 1) << 32 | timeline->tid;
}

static void hold(struct spall_timeline *timeline) {
    for (int tries = 0; atomic_exchange(&timeline->holder, generation) == generation; tries++) {
        int saved_errno = errno;
        if (tries > 100)
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
        errno = saved_errno;
    }
}

static void let_go(struct spall_timeline *timeline) {
    /* Release pairs with hold()'s exchange. */
    atomic_store_explicit(&timeline->holder, 0, memory_order_release);
    is_busy = false;
}

/* Returns the timeline, locked, or NULL. */
static struct spall_timeline *take_timeline(struct profd_spall *profile, uint32_t pid,
                                            uint32_t tid) {
    static struct intern_table timelines = {sizeof(struct spall_timeline), prepare_timeline};
    if (!profile || is_busy || atomic_load(&profile->is_closed))
        return NULL;
    is_busy = true;
    struct spall_timeline *timeline =
        intern_add(&timelines, &(struct intern_key){.numbers = {(uintptr_t)profile, pid, tid}});
    if (!timeline) {
        is_busy = false;
        return NULL;
    }
    hold(timeline);
    if (!timeline->profile) {
        timeline->profile = profile;
        timeline->process = process_name_of(profile, pid);
        timeline->next = atomic_load(&profile->timelines);
        while (!atomic_compare_exchange_weak(&profile->timelines, &timeline->next, timeline))
            continue;
    }
    return timeline;
}

static const char *make_title(const struct spall_timeline *timeline, const char *process_name) {
    char process[24] = "", thread[24], title[1024];
    if (timeline->pid)
        snprintf(process, sizeof(process), "process %" PRIu32, timeline->pid);
    snprintf(thread, sizeof(thread), "thread %" PRIu32, timeline->tid);
    process_name = process_name ? process_name : process;
    snprintf(title, sizeof(title), "%s (%s%s%s)",
             timeline->thread_name ? timeline->thread_name : thread, process_name,
             process_name[0] ? ", " : "", timeline->profile->label);
    return intern_text(title, strlen(title));
}

static void enter(struct spall_timeline *timeline) {
    const char *process_name = timeline->process ? atomic_load(&timeline->process->text) : NULL;
    if (!timeline->title || process_name != timeline->titled_process) {
        timeline->title = make_title(timeline, process_name);
        timeline->titled_process = process_name;
    }
    profd_timeline_enter(timeline->title, PROFD_TO_NUL, timeline->id);
}

static uint64_t advance(struct spall_timeline *timeline, long double ticks) {
    long double exact_ns = ticks * timeline->profile->tick_ns;
    uint64_t ns = timeline->latest_ns;
    /* An impossible time, such as a NaN, must not set the profile's offset. */
    if (exact_ns > -MAX_NS && exact_ns < MAX_NS)
        ns = to_monotonic(timeline->profile, (int64_t)(exact_ns + (exact_ns < 0 ? -0.5L : 0.5L)));
    else if (!ns)
        ns = (uint64_t)monotonic_ns();
    timeline->latest_ns = ns > timeline->latest_ns ? ns : timeline->latest_ns;
    return ns;
}

/* Callers often include a literal's NUL in its length. */
static size_t true_length(const char *text, long length) {
    return text && length > 0 ? strnlen(text, (size_t)length) : 0;
}

bool profd_spall_begin(struct profd_spall *profile, uint32_t pid, uint32_t tid, const char *name,
                       long name_length, const char *args, long args_length, long double ticks) {
    struct spall_timeline *timeline = take_timeline(profile, pid, tid);
    if (!timeline)
        return false;
    uint64_t ns = advance(timeline, ticks);
    size_t name_bytes = true_length(name, name_length), args_bytes = true_length(args, args_length);
    profd_zone zone = 0;
    if (profd_recording()) {
        enter(timeline);
        zone = profd_zone_begin_at(&zone_site, name_bytes ? name : NULL, name_bytes, ns);
        if (args_bytes)
            profd_zone_text(zone, args, args_bytes);
        profd_timeline_leave();
    }
    range_stack_push(&timeline->open, zone);
    let_go(timeline);
    return true;
}

/* Returns false if nothing was open. */
static bool end_innermost(struct spall_timeline *timeline, uint64_t ns) {
    profd_zone zone;
    int level = range_stack_pop(&timeline->open, &zone);
    if (zone) {
        enter(timeline);
        profd_zone_end_at(zone, ns);
        profd_timeline_leave();
    }
    return level >= 0;
}

bool profd_spall_end(struct profd_spall *profile, uint32_t pid, uint32_t tid, long double ticks) {
    struct spall_timeline *timeline = take_timeline(profile, pid, tid);
    if (!timeline)
        return false;
    if (!end_innermost(timeline, advance(timeline, ticks)))
        report_surplus_end();
    let_go(timeline);
    return true;
}

bool profd_spall_name_thread(struct profd_spall *profile, uint32_t pid, uint32_t tid,
                             const char *name, long length) {
    struct spall_timeline *timeline = take_timeline(profile, pid, tid);
    if (!timeline)
        return false;
    timeline->thread_name = intern_text(name, true_length(name, length));
    /* A timeline that has no zone yet gets its title with its first zone. */
    bool is_shown = timeline->title;
    timeline->title = NULL;
    if (is_shown) {
        enter(timeline);
        profd_timeline_leave();
    }
    let_go(timeline);
    return true;
}

bool profd_spall_name_process(struct profd_spall *profile, uint32_t pid, const char *name,
                              long length) {
    struct process_name *process = profile ? process_name_of(profile, pid) : NULL;
    if (process)
        atomic_store(&process->text, intern_text(name, true_length(name, length)));
    return process;
}

/* As in spall's viewer, a zone that is still open ends at its thread's latest time. */
void profd_spall_close(struct profd_spall *profile) {
    if (!profile || is_busy || atomic_exchange(&profile->is_closed, true))
        return;
    for (struct spall_timeline *each = atomic_load(&profile->timelines); each; each = each->next) {
        is_busy = true;
        hold(each);
        while (end_innermost(each, each->latest_ns))
            continue;
        if (each->title && each->process &&
            atomic_load(&each->process->text) != each->titled_process) {
            enter(each);
            profd_timeline_leave();
        }
        range_stack_clear(&each->open);
        let_go(each);
    }
}
