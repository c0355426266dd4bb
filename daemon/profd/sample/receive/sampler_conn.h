/* sampler_conn.h: what one sampler has sent, from its socket to the store. The collector's thread
 * owns it. A sampled process has a trace builder of its own. If it is instrumented, its samples are
 * stored under its producer's process, however late that joins. */
#pragma once

#include "collect/producer_table.h"
#include "sample/sampler_record.h"

/* What becomes of a process that outlives a sampling which was stopped on purpose. */
#define PROCESS_LEFT_RUNNING "left running"

/* The stored process that an image's events go to. */
struct image_target {
    int64_t process; /* in the store; 0 for nowhere yet */
    bool is_shared;  /* shared with a producer, which records how the process ended */
    int64_t until;   /* the end that its running threads were last given */
};

/* One program in one process: from a fork or an exec, to an exec or the end. */
struct image {
    uint32_t pid, inner_pid, uid;
    char *name, *command;
    struct builder *builder;
    GHashTable *tracks; /* by tid, as the sampler sees it */
    GHashTable *frames; /* the builder's numbers, by the connection's */
    struct name_share names;
    uint32_t first_track, next_track;
    int64_t start, end;
    const char *ending, *cause; /* a PROCESS_* state, once it has ended */
    bool is_wanted;             /* store it however briefly it lived */
    bool is_finished, closes_window;

    struct image_target target, written;
    int64_t producer_process; /* found since the last commit, or 0 */
    struct batch *batch; /* waiting to be committed; it covers the time up to the next member */
    int64_t batch_until;
};

struct sampler_conn {
    struct sampling_settings settings;
    uint64_t token; /* of the run */
    char *labels;
    bool is_foreign; /* its pids are those of another namespace */
    struct producer_table *producer_table;

    struct frame_table *frames;
    GPtrArray *images;   /* oldest first */
    GHashTable *running; /* the same, by pid */
    int64_t until, samples, lost, threads;
    uint64_t serial;
    int64_t run, written_run;
    int64_t seen_process; /* producers up to this one have been matched with images */
};

struct sampler_conn *sampler_conn_new(struct producer_table *producer_table,
                                      const struct sampling_settings *settings, uint64_t token,
                                      const char *labels, bool is_foreign);
void sampler_conn_free(struct sampler_conn *conn);
/* On failure, the records before the bad one are kept. */
int sampler_conn_read_packet(struct sampler_conn *conn, struct reader packet, struct error *err);
void sampler_conn_end(struct sampler_conn *conn, const char *state, const char *cause);

/* Returns whether there is anything to write. *@postponed is set if some must wait a moment. */
bool sampler_conn_take_batches(struct sampler_conn *conn, bool hellos_are_heard, bool *postponed);
void sampler_conn_write_batches(struct sampler_conn *conn);
void sampler_conn_batches_committed(struct sampler_conn *conn);
