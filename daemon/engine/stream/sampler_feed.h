/* sampler_feed.h: between the sampler, which is `profd --sampler`, and whoever starts it.
 *
 * Its standard input is a SOCK_SEQPACKET socket, the feed. Its first packet is a struct
 * sampler_verdict. Each later one has whole records: five varints, as in struct feed_record, then
 * sized data. The daemon sends a 64-bit serial number to ask for all that has happened, and closes
 * the feed to stop the sampler. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/debuginfod_environment.h"
#include "base/error.h"
#include "proto/patching.h"

#include <errno.h>
#include <sys/socket.h>

#define SAMPLER_FLAG "--sampler"

enum { FEED_VERSION = 1, FEED_PACKET_BYTES = 128 << 10 };
enum { SAMPLING_USUAL_HZ = 1000, SAMPLING_MAX_HZ = 50000 };
/* SAMPLING_FITTED_STACK is not a size: it asks for as much as suits the rate and the kernel's
 * buffers. */
enum { SAMPLING_FITTED_STACK = 1, SAMPLING_MAX_STACK_BYTES = 63 << 10 };

struct sampling_settings {
    int pid, hz;
    int stack_bytes; /* to copy for DWARF unwinding; 0 follows only frame pointers */
    bool switches, from_exec;
};

struct sampler_verdict {
    int failure; /* 0, or -errno with: */
    struct error why;
};

enum feed_type {
    FEED_FRAMES,      /* data: a blob of stack frames, numbered within the feed */
    FEED_PROCESS,     /* value: its inner pid << 32 | uid; data: its name, a NUL, its command */
    FEED_PROCESS_END, /* value: 1 if by exec */
    FEED_THREAD,      /* value: its tid in its own namespace */
    FEED_THREAD_NAME, /* data */
    FEED_THREAD_END,
    FEED_SAMPLE, /* data: as an EVENT_SAMPLE's text */
    FEED_STATE,  /* value: the CPU * CPU_STATES + a cpu_state */
    FEED_LOSS,   /* value: how many records of any thread, since the last FEED_UNTIL */
    FEED_UNTIL,  /* all up to this time has been sent; value: the last serial number heard */
    FEED_TYPES,
};

struct feed_record {
    uint32_t type, pid, tid;
    int64_t time;
    uint64_t value;
    struct reader data;
};

static inline void feed_record_write(struct bytes *out, const struct feed_record *record) {
    const uint64_t fields[] = {record->type, record->pid, record->tid, (uint64_t)record->time,
                               record->value};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        bytes_add_unsigned(out, fields[i]);
    bytes_add_sized(out, record->data.at, reader_left(&record->data));
}

static inline struct feed_record feed_record_read(struct reader *in) {
    struct feed_record record;
    record.type = (uint32_t)reader_at_most(in, INT32_MAX);
    record.pid = (uint32_t)reader_at_most(in, INT32_MAX);
    record.tid = (uint32_t)reader_at_most(in, INT32_MAX);
    record.time = (int64_t)reader_at_most(in, INT64_MAX);
    record.value = reader_unsigned(in);
    record.data = reader_sized(in);
    return record;
}

/* Starts @program as a sampler that is no child of ours. Returns our end of its feed, or -errno. */
static inline int sampling_start(const char *program, const struct sampling_settings *settings,
                                 struct error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(err, -errno, "cannot start a sampler: %s", g_strerror(errno));
    CLEANUP(close) int ours = ends[0];
    g_autofree char *words =
        g_strdup_printf("profd " SAMPLER_FLAG " %d %d %d %d %d", settings->pid, settings->hz,
                        settings->stack_bytes, settings->switches, settings->from_exec);
    g_auto(GStrv) arguments = g_strsplit(words, " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment = debuginfod_environment();
    const char *returns = getenv(RETURN_STUBS_VARIABLE);
    if (returns)
        environment = g_environ_setenv(environment, RETURN_STUBS_VARIABLE, returns, TRUE);
    g_autoptr(GError) failure = NULL;
    bool started = g_spawn_async_with_fds("/", argv, environment,
                                          G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_STDOUT_TO_DEV_NULL |
                                              G_SPAWN_STDERR_TO_DEV_NULL,
                                          NULL, NULL, NULL, ends[1], -1, -1, &failure);
    close(ends[1]);
    return started ? steal_fd(&ours)
                   : error_set(err, -ENOEXEC, "cannot start a sampler: %s", failure->message);
}
