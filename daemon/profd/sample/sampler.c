#include "sample/sampler.h"

#include "ring/clock.h"
#include "sample/blocked_thread.h"
#include "sample/process_tracker.h"
#include "sample/stacks.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* Poll often enough that most short-lived processes are still there to be looked at. */
enum { BUSY_POLL_MS = 10, QUIET_POLL_MS = 100, QUIET_AFTER_POLLS = 100 };
enum { REPORT_NS = 100000000, REPORT_BYTES = 1 << 20 };
/* Stack copies wait while symbols are read: some seconds of them, for each busy CPU. */
enum { BACKLOG_BYTES_PER_CPU = 64 << 20, MIN_BACKLOG_CPUS = 4, MAX_BACKLOG_CPUS = 32 };
enum { FULL_PACKET_BYTES = 32 << 10 };

struct sampler {
    struct sampling_settings settings;
    /* Of struct bytes that hold notices; a pointer to the sampler marks the end. */
    GAsyncQueue *reports;
    atomic_size_t backlog;
    atomic_bool is_unwanted;

    /* The second thread's: */
    struct frame_writer *frames;
    struct stacks *stacks;
    struct bytes packet, stack;
};

static void send_packet(struct sampler *sampler) {
    if (sampler->packet.length &&
        send(STDIN_FILENO, sampler->packet.data, sampler->packet.length, MSG_NOSIGNAL) < 0)
        atomic_store(&sampler->is_unwanted, true);
    sampler->packet.length = 0;
}

static void pass_on(struct sampler *sampler, const struct sampler_record *record) {
    sampler_record_write(&sampler->packet, record);
    if (sampler->packet.length >= FULL_PACKET_BYTES || record->type == SAMPLER_UNTIL)
        send_packet(sampler);
}

static void pass_on_frames(void *data) {
    struct sampler *sampler = data;
    CLEANUP(bytes_clear) struct bytes blob = {0};
    frame_writer_take(sampler->frames, &blob);
    if (blob.length)
        pass_on(sampler, &(struct sampler_record){SAMPLER_FRAMES,
                                                  .data = reader_of(blob.data, blob.length)});
}

static void name_sample(struct sampler *sampler, struct sampler_record *record) {
    struct raw_sample sample;
    uint32_t frames[SAMPLE_MAX_FRAMES];
    if (record->type == NOTICE_BLOCKED_THREAD)
        blocked_thread_parse(record->data, &sample);
    else
        perf_parse_sample(record->data, &sampler->settings, &sample);
    /* Every wait is in the kernel, so its stack needs no frame to say so. */
    if (record->type != SAMPLER_SAMPLE) {
        record->type = SAMPLER_STATE;
        sample.is_in_kernel = false;
    }
    uint32_t count = stacks_walk(sampler->stacks, record->pid, record->time, &sample, frames);
    pass_on_frames(sampler);
    sample_pack_stack(&sampler->stack, frames, count);
    record->data = reader_of(sampler->stack.data, sampler->stack.length);
}

static void take_notice(struct sampler *sampler, struct sampler_record record) {
    if (record.type == NOTICE_PERF_MAP)
        return stacks_add_perf_map(sampler->stacks, record.pid, GSIZE_TO_POINTER(record.value));
    if (atomic_load(&sampler->is_unwanted))
        return;
    if (record.type == NOTICE_MAPPING) {
        struct mapping mapping;
        memcpy(&mapping, record.data.at, sizeof(mapping));
        return stacks_map(sampler->stacks, record.pid, &mapping);
    }
    if (record.type == NOTICE_FORK)
        return stacks_fork(sampler->stacks, record.pid, (uint32_t)record.value);
    if (record.type == SAMPLER_PROCESS_END)
        stacks_forget(sampler->stacks, record.pid);
    if (record.type == SAMPLER_SAMPLE || record.type == NOTICE_BLOCKED_THREAD ||
        (record.type == SAMPLER_STATE && reader_left(&record.data)))
        name_sample(sampler, &record);
    pass_on(sampler, &record);
}

static void *run_namer(void *data) {
    struct sampler *sampler = data;
    sampler->frames = frame_writer_new();
    frame_writer_limit(sampler->frames, FULL_PACKET_BYTES, pass_on_frames, sampler);
    sampler->stacks = stacks_new(sampler->frames, &sampler->settings);
    for (void *next; (next = g_async_queue_pop(sampler->reports)) != sampler;) {
        struct bytes *report = next;
        struct reader in = reader_of(report->data, report->length);
        while (reader_left(&in))
            take_notice(sampler, sampler_record_read(&in));
        atomic_fetch_sub(&sampler->backlog, report->length);
        bytes_clear(report);
        g_free(report);
    }
    stacks_free(sampler->stacks);
    frame_writer_free(sampler->frames);
    bytes_clear(&sampler->packet);
    bytes_clear(&sampler->stack);
    return NULL;
}

/* Returns whether the daemon has asked the sampler to send everything up to now. */
static bool hear_daemon(struct sampler *sampler, uint64_t *serial) {
    bool has_asked = false;
    ssize_t length;
    while ((length = recv(STDIN_FILENO, serial, sizeof(*serial), MSG_DONTWAIT)) > 0)
        has_asked = true;
    if (length == 0 || errno != EAGAIN)
        atomic_store(&sampler->is_unwanted, true);
    return has_asked;
}

static void report(struct sampler *sampler, struct bytes *notices, int64_t until, uint64_t serial) {
    sampler_record_write(notices,
                         &(struct sampler_record){SAMPLER_UNTIL, .time = until, .value = serial});
    atomic_fetch_add(&sampler->backlog, notices->length);
    g_async_queue_push(sampler->reports, g_memdup2(notices, sizeof(*notices)));
    *notices = (struct bytes){0};
}

static void watch(struct sampler *sampler, struct perf_rings *rings, struct mapped_files *files,
                  int64_t started) {
    CLEANUP(bytes_clear) struct bytes notices = {0};
    struct process_tracker *process_tracker = process_tracker_new(
        &sampler->settings, files, &notices, started, !perf_rings_sample_kernel(rings));
    uint64_t serial = 0;
    size_t max_backlog = (size_t)BACKLOG_BYTES_PER_CPU *
                         CLAMP(g_get_num_processors(), MIN_BACKLOG_CPUS, MAX_BACKLOG_CPUS);
    int64_t read_until = started, reported = started;
    for (int quiet_polls = 0; !atomic_load(&sampler->is_unwanted);) {
        /* Meanwhile the kernel drops what does not fit, and counts it. */
        if (atomic_load(&sampler->backlog) > max_backlog) {
            g_usleep(BUSY_POLL_MS * G_TIME_SPAN_MILLISECOND);
            continue;
        }
        perf_rings_wait(rings, STDIN_FILENO,
                        quiet_polls < QUIET_AFTER_POLLS ? BUSY_POLL_MS : QUIET_POLL_MS);
        bool is_asked = hear_daemon(sampler, &serial);
        int64_t now = clock_now();
        size_t length_before = notices.length;
        uint64_t lost = perf_rings_read(rings, now, process_tracker_take, process_tracker);
        if (lost)
            process_tracker_lose(process_tracker, lost, read_until, now);
        read_until = now;
        process_tracker_look_at_blocked(process_tracker, now);
        quiet_polls = notices.length > length_before ? 0 : MIN(quiet_polls + 1, QUIET_AFTER_POLLS);
        bool is_done = process_tracker_is_done(process_tracker);
        if (is_asked || is_done || notices.length >= REPORT_BYTES || now - reported >= REPORT_NS) {
            process_tracker_advance(process_tracker, now);
            report(sampler, &notices, reported = now, serial);
        }
        if (is_done)
            break;
    }
    if (notices.length)
        report(sampler, &notices, read_until, serial);
    process_tracker_free(process_tracker);
}

static bool parse_settings(int argc, char **argv, struct sampling_settings *settings) {
    gint64 numbers[5];
    if (argc != G_N_ELEMENTS(numbers))
        return false;
    for (int i = 0; i < argc; i++)
        if (!g_ascii_string_to_signed(argv[i], 10, i < 2, INT32_MAX, &numbers[i], NULL))
            return false;
    *settings = (struct sampling_settings){(int)numbers[0], (int)numbers[1], (int)numbers[2],
                                           numbers[3], numbers[4]};
    return true;
}

static void prepare_process(void) {
    /* Ctrl-C and Ctrl-Z are for the program. */
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int sampler_main(int argc, char **argv) {
    struct sampler sampler = {0};
    if (!parse_settings(argc, argv, &sampler.settings)) {
        log_line(SAMPLER_FLAG " is for profctl to use; see `profctl sample --help`");
        return 2;
    }
    prepare_process();
    CLEANUP(perf_rings_free) struct perf_rings *rings = NULL;
    struct sampler_status status = {0};
    struct error err = {""};
    status.failure = perf_rings_new(&rings, &sampler.settings, &err);
    g_strlcpy(status.why, err.text, sizeof(status.why));
    int64_t started = clock_now();
    if (send(STDIN_FILENO, &status, sizeof(status), MSG_NOSIGNAL) < 0 || status.failure)
        return 2;
    struct mapped_files *files = mapped_files_new();
    sampler.reports = g_async_queue_new();
    GThread *namer = g_thread_new("namer", run_namer, &sampler);
    watch(&sampler, rings, files, started);
    g_clear_pointer(&rings, perf_rings_free);
    g_async_queue_push(sampler.reports, &sampler);
    g_thread_join(namer);
    g_async_queue_unref(sampler.reports);
    mapped_files_free(files);
    return 0;
}
