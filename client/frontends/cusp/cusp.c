/* CUSP's profiler: each scope is a zone for profd, and a node in its thread's own call tree. */
#include "call_report.h"
#include "intern.h"
#include "monotonic.h"
#include "range_stack.h"

#include <errno.h>
#include <profd_cusp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Past this, a new thread adds to the tree of one that has ended. */
enum { MAX_TREES = 256 };

struct profiled_thread {
    /* Must be first: the report's list of threads is cast back to this struct. */
    struct reported_thread reported;
    pthread_mutex_t lock; /* others take it only while they hold report_lock */
    bool has_ended;
};

static pthread_mutex_t report_lock = PTHREAD_MUTEX_INITIALIZER;
static struct call_report report;
static int64_t run_start_ns;
static pthread_key_t exit_key;
static bool has_exit_key;
static _Thread_local struct profiled_thread *own;
static profd_site plain_site = {.size = sizeof(profd_site), .name = "cusp"};

#define FOR_EACH_THREAD(thread)                                                                    \
    for (struct profiled_thread *thread = (struct profiled_thread *)report.threads; thread;        \
         thread = (struct profiled_thread *)thread->reported.next)

static void set_title(struct reported_thread *thread) {
    if (gettid() == getpid())
        snprintf(thread->title, sizeof(thread->title), "/Main");
    else
        snprintf(thread->title, sizeof(thread->title), "/Thread %d", (int)gettid());
}

static struct profiled_thread *add_thread_to_report(void) {
    struct reported_thread **end = &report.threads;
    struct profiled_thread *ended = NULL;
    size_t count = 0;
    FOR_EACH_THREAD(thread) {
        ended = thread->has_ended ? thread : ended;
        end = &thread->reported.next;
        count++;
    }
    if (count >= MAX_TREES && ended) {
        ended->has_ended = false;
        snprintf(ended->reported.title, sizeof(ended->reported.title), "/Other threads");
        return ended;
    }
    struct profiled_thread *fresh = calloc(1, sizeof(*fresh));
    if (fresh) {
        pthread_mutex_init(&fresh->lock, NULL);
        set_title(&fresh->reported);
        *end = &fresh->reported;
    }
    return fresh;
}

/* Returns NULL if there is no memory; otherwise unlock_own_tree() must follow. */
static struct call_tree *lock_own_tree(void) {
    if (!own) {
        int saved_errno = errno;
        pthread_mutex_lock(&report_lock);
        if ((own = add_thread_to_report()))
            call_tree_start(&own->reported.tree, monotonic_ns());
        pthread_mutex_unlock(&report_lock);
        if (has_exit_key)
            pthread_setspecific(exit_key, own);
        errno = saved_errno;
        if (!own)
            return NULL;
    }
    pthread_mutex_lock(&own->lock);
    return &own->reported.tree;
}

static void unlock_own_tree(void) {
    pthread_mutex_unlock(&own->lock);
}

static void lock_report(void) {
    pthread_mutex_lock(&report_lock);
}

static void unlock_report(void) {
    pthread_mutex_unlock(&report_lock);
}

static void on_thread_exit(void *value) {
    struct profiled_thread *thread = value;
    lock_report();
    call_tree_finish(&thread->reported.tree, monotonic_ns());
    thread->has_ended = true;
    own = NULL;
    unlock_report();
}

/* The other threads are gone, perhaps in the middle of changing their trees. */
static void on_fork_in_child(void) {
    report.threads = own ? &own->reported : NULL;
    if (own) {
        own->reported.next = NULL;
        set_title(&own->reported);
    }
    unlock_report();
}

__attribute__((constructor)) static void start_run(void) {
    run_start_ns = monotonic_ns();
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    pthread_atfork(lock_report, unlock_report, on_fork_in_child);
}

void profd_cusp_enter(const char *name) {
    name = name ? name : "(unnamed)";
    struct call_function *function = NULL;
    struct call_tree *tree = lock_own_tree();
    if (tree) {
        function = call_tree_enter(tree, name, monotonic_ns());
        unlock_own_tree();
    }
    thread_ranges_push(0, function ? profd_zone_begin(&function->site)
                                   : profd_zone_begin_named(&plain_site, name, PROFD_TO_NUL));
}

void profd_cusp_exit(void) {
    thread_ranges_pop(0);
    struct call_tree *tree = lock_own_tree();
    if (tree) {
        call_tree_leave(tree, monotonic_ns());
        unlock_own_tree();
    }
}

static void set_running(bool running) {
    struct call_tree *tree = lock_own_tree();
    if (tree) {
        call_tree_set_running(tree, running, monotonic_ns());
        unlock_own_tree();
    }
}

void profd_cusp_pause(void) {
    set_running(false);
    profd_pause(&plain_site);
}

void profd_cusp_unpause(void) {
    profd_resume(&plain_site);
    set_running(true);
}

/* Locks every thread's tree. Returns the current time, which no time in any tree exceeds. */
static int64_t stop_all_threads(void) {
    lock_report();
    FOR_EACH_THREAD(thread) {
        pthread_mutex_lock(&thread->lock);
    }
    return monotonic_ns();
}

static void release_all_threads(void) {
    FOR_EACH_THREAD(thread) {
        pthread_mutex_unlock(&thread->lock);
    }
    unlock_report();
}

void profd_cusp_reset(void) {
    int64_t now_ns = stop_all_threads();
    run_start_ns = now_ns;
    FOR_EACH_THREAD(thread) {
        call_tree_reset(&thread->reported.tree, now_ns);
    }
    release_all_threads();
    profd_reset();
}

void profd_cusp_detect(int count, const char *const *words) {
    char line[4096] = "";
    size_t used = 0;
    for (int i = 0; words && i < count && words[i] && used < sizeof(line); i++)
        used += (size_t)snprintf(line + used, sizeof(line) - used, "%s%s", i ? " " : "", words[i]);
    if (!line[0])
        return;
    lock_report();
    report.command = intern_text(line, strlen(line));
    unlock_report();
    profd_message(&plain_site, PROFD_INFO, 0, line, PROFD_TO_NUL);
}

/* What a scope costs in its tree, from the fastest of a few rounds. A zone's cost is left out,
 * since measuring it would fill the recording. report_lock guards the scratch tree. */
static double measure_overhead_ns(void) {
    enum { ROUNDS = 5, PAIRS = 1000 };
    static struct call_tree scratch;
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = monotonic_ns();
        call_tree_start(&scratch, start_ns);
        for (int pair = 0; pair < PAIRS; pair++) {
            call_tree_enter(&scratch, "overhead", monotonic_ns());
            call_tree_leave(&scratch, monotonic_ns());
        }
        int64_t elapsed_ns = monotonic_ns() - start_ns;
        least_ns = elapsed_ns < least_ns ? elapsed_ns : least_ns;
    }
    return (double)least_ns / PAIRS;
}

/* The report is written to memory first, so that a slow reader of the output holds up no other
 * thread. */
void profd_cusp_dump(void) {
    int saved_errno = errno;
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    int64_t now_ns = stop_all_threads();
    FOR_EACH_THREAD(thread) {
        call_tree_settle(&thread->reported.tree, now_ns);
    }
    report.run_ns = now_ns - run_start_ns;
    if (report.overhead_ns == 0)
        report.overhead_ns = measure_overhead_ns();
    call_report_write(&report, memory ? memory : stdout);
    release_all_threads();
    if (memory && fclose(memory) == 0)
        fwrite(text, 1, length, stdout);
    fflush(stdout);
    free(text);
    errno = saved_errno;
}
