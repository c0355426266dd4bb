/* Does what its arguments say, so that a test shows the whole program that it runs:
 *
 *     zones-script begin main threads 4 [ write work 1000 ] await go end
 *
 * A zone's category is the part of its name before a dot. Each zone call must keep errno. */
#include "sandbox.h"
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MAX_WORDS = 256, MAX_OPEN = 16, OWN_FILES = 32, ERRNO_MARK = 12345 };

static char **words;
static profd_site sites[MAX_WORDS]; /* one for each word, so that zones take the fast path */
static char categories[MAX_WORDS][16];
static _Thread_local profd_zone open_zones[MAX_OPEN];
static _Thread_local int n_open;
static pthread_barrier_t meeting;

static void run_steps(char **step);

static profd_zone begin_zone(char **name) {
    errno = ERRNO_MARK;
    profd_zone zone = profd_zone_begin(&sites[name - words]);
    CHECK(errno == ERRNO_MARK);
    return zone;
}

static void end_zone(profd_zone zone) {
    errno = ERRNO_MARK;
    profd_zone_end(zone);
    CHECK(errno == ERRNO_MARK);
}

static void step_write(char **at) {
    for (long left = atol(at[1]); left > 0; left--)
        end_zone(begin_zone(at));
}

static void step_begin(char **at) {
    CHECK(n_open < MAX_OPEN);
    open_zones[n_open++] = begin_zone(at);
}

static void step_end(char **at) {
    (void)at;
    CHECK(n_open > 0);
    end_zone(open_zones[--n_open]);
}

static void step_nest(char **at) {
    long depth = atol(at[1]);
    profd_zone *zones = calloc((size_t)depth, sizeof(*zones));
    for (long i = 0; i < depth; i++)
        zones[i] = begin_zone(at);
    while (depth-- > 0)
        end_zone(zones[depth]);
    free(zones);
}

static void step_leak(char **at) {
    for (long left = atol(at[1]); left > 0; left--)
        begin_zone(at);
}

/* Writes zones in small bursts until a file appears, and reports how many. */
static void step_tick(char **at) {
    long count = 0;
    for (; !file_exists(at[1]); sleep_us(500))
        for (int i = 0; i < 10; i++, count++)
            end_zone(begin_zone(at));
    report(at[0], count);
}

static void step_names(char **at) {
    for (long i = 0, count = atol(at[1]); i < count; i++) {
        char name[64];
        snprintf(name, sizeof(name), "%s-%ld", at[0], i);
        PROFD_ZONE(name);
    }
}

static void step_touch(char **at) {
    touch(at[0]);
}

static void step_await(char **at) {
    await_file(at[0]);
}

/* Writes a line to one FIFO, and waits for one from another. */
static void step_hand_over(char **at) {
    int fd = open(at[0], O_WRONLY);
    CHECK(write(fd, "\n", 1) == 1);
    close(fd);
    for (char byte = 0; !byte; close(fd))
        CHECK(read(fd = open(at[1], O_RDONLY), &byte, 1) >= 0);
}

static void step_say(char **at) {
    report(at[0], 1);
}

static void step_usage(char **at) {
    report_usage(at[0]);
}

static void step_exit(char **at) {
    exit(atoi(at[0]));
}

static void step_die(char **at) {
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    if (strcmp(at[0], "abort") == 0)
        abort();
    if (strcmp(at[0], "_exit") == 0)
        _exit(3);
    signal(SIGSEGV, SIG_DFL);
    raise(strcmp(at[0], "SIGSEGV") == 0 ? SIGSEGV : SIGKILL);
}

static void step_repeat(char **at) {
    for (long left = atol(at[0]); left > 0; left--)
        run_steps(at + 2);
}

static void *run_thread(void *steps) {
    run_steps(steps);
    return NULL;
}

static pthread_t start_thread(void *(*run)(void *), char **steps) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_t thread;
    CHECK(pthread_create(&thread, &small, run, steps) == 0);
    pthread_attr_destroy(&small);
    return thread;
}

static void step_spawn(char **at) {
    pthread_detach(start_thread(run_thread, at + 1));
}

static void step_threads(char **at) {
    unsigned count = (unsigned)atoi(at[0]);
    pthread_t *threads = calloc(count, sizeof(*threads));
    pthread_barrier_init(&meeting, NULL, count);
    for (unsigned i = 0; i < count; i++)
        threads[i] = start_thread(run_thread, at + 2);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&meeting);
    free(threads);
}

static void step_meet(char **at) {
    (void)at;
    pthread_barrier_wait(&meeting);
}

static void *run_if_tid_is_right(void *at) {
    if (gettid() != atoi(*(char **)at))
        return NULL;
    run_steps((char **)at + 2);
    return at;
}

/* For a pid namespace of its own. The last thread may hold the id a little past its join. */
static void step_thread_with_id(char **at) {
    CHECK(getpid() == 1);
    void *ran = NULL;
    for (int tries = 0; !ran; tries++, sleep_us(1000)) {
        int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
        CHECK(tries < 10000 && fd >= 0 && dprintf(fd, "%d", atoi(at[0]) - 1) > 0);
        close(fd);
        pthread_join(start_thread(run_if_tid_is_right, at), &ran);
    }
}

static void step_setname(char **at) {
    CHECK(pthread_setname_np(pthread_self(), at[0]) == 0);
}

static void step_fork(char **at) {
    pid_t child = strcmp(at[-1], "fork") == 0 ? fork() : _Fork();
    if (child == 0) {
        run_steps(at + 1);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static char **atfork_steps;

static void after_fork(void) {
    if (atfork_steps)
        run_steps(atfork_steps);
}

static void register_before_the_client(void) {
    pthread_atfork(NULL, NULL, after_fork);
}

__attribute__((section(".preinit_array"),
               used)) static void (*preinit)(void) = register_before_the_client;

static void step_atfork(char **at) {
    atfork_steps = at + 1;
}

static void step_daemon(char **at) {
    (void)at;
    CHECK(daemon(1, 1) == 0);
}

static void step_exec(char **at) {
    execvp(at[0], at);
    CHECK(!"exec");
}

static void step_reuse_descriptors(char **at) {
    (void)at;
    closefrom(STDERR_FILENO + 1);
    for (int fd = STDERR_FILENO + 1; fd < OWN_FILES; fd++)
        CHECK(open("own-file", O_RDWR | O_CREAT, 0644) == fd);
}

static void step_check_descriptors(char **at) {
    (void)at;
    struct stat own, status;
    CHECK(stat("own-file", &own) == 0 && own.st_size == 0);
    for (int fd = STDERR_FILENO + 1; fd < OWN_FILES; fd++)
        CHECK(fstat(fd, &status) == 0 && status.st_ino == own.st_ino && fcntl(fd, F_GETFD) == 0);
}

static void step_reserve(char **at) {
    report("reserve", profd_thread_reserve((size_t)atol(at[0]) << 10));
}

static void step_mlockall(char **at) {
    (void)at;
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
}

/* Maps all that RLIMIT_MEMLOCK has left, but for that many KiB. */
static void step_lock_all_but(char **at) {
    size_t page = (size_t)getpagesize(), spared = (size_t)atol(at[0]) << 10;
    void *kept = mmap(NULL, spared, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(kept != MAP_FAILED);
    for (int pages = 0;
         mmap(NULL, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;)
        CHECK(++pages < 100000);
    munmap(kept, spared);
}

/* Every kind of event, with new names, fibers and spans at each round. */
static void step_everything(char **at) {
    enum { KEPT = 2000 };
    static profd_span spans[KEPT];
    for (long i = 0, rounds = atol(at[0]); i < rounds; i++) {
        char name[] = {'n', (char)('a' + i % 26), (char)('a' + i / 26 % 26), '\0'};
        PROFD_ZONE_AS(zone, "everything");
        PROFD_TEXT(zone, name);
        PROFD_STACK(zone, 8);
        PROFD_SPAN_END(spans[i % KEPT]);
        spans[i % KEPT] = PROFD_SPAN_BEGIN("span");
        PROFD_PLOT(name, i);
        PROFD_FRAME();
        PROFD_FLOW("flow", i, PROFD_FLOW_START);
        PROFD_ALLOC(name, 4);
        PROFD_FREE(name);
        PROFD_FIBER_ENTER("fiber", i);
        PROFD_END(PROFD_BEGIN(name));
        PROFD_FIBER_LEAVE();
        profd_message(NULL, PROFD_INFO, 0, name, PROFD_TO_NUL);
        (void)PROFD_BEGIN("abandoned");
    }
}

static void step_count_faults(char **at) {
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    run_steps(at + 1);
    getrusage(RUSAGE_THREAD, &after);
    report("faults", after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt);
}

static void step_spans(char **at) {
    for (long left = atol(at[0]); left > 0; left--)
        (void)PROFD_SPAN_BEGIN("left open");
}

static void step_deny(char **at) {
    sandbox_deny(at[0]);
}

static void step_list_calls(char **at) {
    (void)at;
    sandbox_list_calls();
}

static void step_without_calls(char **at) {
    sandbox_forbid_all();
    run_steps(at + 1);
    syscall(SYS_exit_group, 0);
}

/* A block in brackets counts as one argument. */
static const struct step {
    const char *name;
    int n_arguments;
    void (*run)(char **arguments);
} steps[] = {
    {"write", 2, step_write},
    {"begin", 1, step_begin},
    {"end", 0, step_end},
    {"nest", 2, step_nest},
    {"leak", 2, step_leak},
    {"tick", 2, step_tick},
    {"names", 2, step_names},
    {"touch", 1, step_touch},
    {"await", 1, step_await},
    {"hand-over", 2, step_hand_over},
    {"say", 1, step_say},
    {"usage", 1, step_usage},
    {"exit", 1, step_exit},
    {"die", 1, step_die},
    {"repeat", 2, step_repeat},
    {"spawn", 1, step_spawn},
    {"threads", 2, step_threads},
    {"meet", 0, step_meet},
    {"thread-with-id", 2, step_thread_with_id},
    {"setname", 1, step_setname},
    {"fork", 1, step_fork},
    {"_Fork", 1, step_fork},
    {"atfork", 1, step_atfork},
    {"daemon", 0, step_daemon},
    {"exec", 1, step_exec},
    {"reuse-descriptors", 0, step_reuse_descriptors},
    {"check-descriptors", 0, step_check_descriptors},
    {"reserve", 1, step_reserve},
    {"mlockall", 0, step_mlockall},
    {"lock-all-but", 1, step_lock_all_but},
    {"everything", 1, step_everything},
    {"count-faults", 1, step_count_faults},
    {"spans", 1, step_spans},
    {"deny", 1, step_deny},
    {"list-calls", 0, step_list_calls},
    {"without-calls", 1, step_without_calls},
};

static char **skip_argument(char **at) {
    int depth = 0;
    do {
        CHECK(*at);
        depth += (**at == '[') - (**at == ']');
        at++;
    } while (depth > 0);
    return at;
}

static void run_steps(char **step) {
    while (*step && **step != ']') {
        const struct step *known = steps;
        while (strcmp(known->name, *step) != 0)
            CHECK(++known < steps + COUNT_OF(steps));
        char **arguments = ++step;
        for (int i = 0; i < known->n_arguments; i++)
            step = skip_argument(step);
        known->run(arguments);
    }
}

int main(int argc, char **argv) {
    CHECK(argc <= MAX_WORDS);
    words = argv;
    for (int i = 1; i < argc; i++) {
        const char *dot = strchr(argv[i], '.');
        snprintf(categories[i], sizeof(categories[i]), "%.*s", dot ? (int)(dot - argv[i]) : 0,
                 argv[i]);
        sites[i] =
            (profd_site){.size = sizeof(profd_site), .name = argv[i], .category = categories[i]};
    }
    run_steps(argv + 1);
}
