/* producer.h: one recording process, from its hello to its last commit. The collector's thread
 * owns it. Events go ring -> builder -> batch -> store, and the ring's space is given back only
 * once the batch is committed; a batch whose commit fails is kept for the next try. */
#pragma once

#include "collect/listener.h"
#include "collect/proc_metrics.h"
#include "collect/producer_stats.h"
#include "store/write/writer.h"
#include "symbols/symbols.h"

enum { PRODUCER_OPEN_ZONE_BYTES = 64 << 20, PRODUCER_SNAPSHOT_BYTES = 16 << 20 };

/* A daemon that is not stalled looks at each process more often than this. */
#define PRODUCER_PROMPT_NS INT64_C(750000000)

struct producer {
    int64_t id; /* in the store; 0 before its first commit */
    int64_t run;
    pid_t pid;
    uid_t uid;
    int pidfd;
    uv_poll_t *death_watch;
    struct arena_view *view;
    struct builder *builder;
    struct ring_reader *ring_reader;
    struct proc_metrics proc_metrics;
    struct producer_stats producer_stats;
    GHashTable *modules;        /* descriptors + 1 of modules and debug files, by id */
    GArray *new_modules;        /* the ids of those that the symbol service has not seen */
    GHashTable *function_names; /* by the arena's id, for rules */
    size_t function_name_bytes;

    const char *ending; /* a PROCESS_* state once nothing more will be written, else NULL */
    char *cause;
    bool broken, has_news, wants_commit, is_finished, threads_want_names, closes_window;
    int64_t seen_alive, ended, committed;
    int64_t losses_stored;

    struct batch *batch; /* waiting to be committed, together with the next member */
    struct process_progress progress;
    int64_t written_id, written_run;

    /* Until growing_until, the backlog is growing fast enough to poll. */
    int64_t looked, growing_until;
    uint64_t growth_per_ms; /* in bytes, when it last grew that fast */
    uint64_t unread;
    uint64_t batch_bytes; /* the most backlog that the next batch may take */
    bool owes_events;     /* a viewer is waiting for events that were written before it asked */
    int64_t owed_cpu_ns;  /* CPU time spent reading those events so far */
    int64_t work_ns;      /* spent on its batches, and not yet charged to it */
    int64_t lead_ns;      /* how much more time it has had than its user's other producers */
};

/* Takes ownership of the hello request's arena. Returns 0 and a NULL producer if the arena has
 * nothing more to read. */
int producer_new(struct producer **out, struct hello_request *hello_request,
                 struct database *database, const struct clock *clock, struct error *err);
void producer_free(struct producer *producer);
DEFINE_CLEANUP(struct producer *, producer_free)

/* Takes the hello request's module. */
void producer_add_module(struct producer *producer, struct hello_request *hello_request);
bool producer_is_dead(const struct producer *producer);
/* Ends the producer if its process has ended. */
void producer_check_death(struct producer *producer);
/* What is in the rings now is still read. The process ends at @time or at its last event. */
void producer_end(struct producer *producer, const char *state, const char *cause, int64_t time);
/* Nothing more is read, and the program is told to stop recording. */
void producer_cut_off(struct producer *producer, const char *reason);

/* Notes where the rings' heads are. Returns the backlog. */
uint64_t producer_look(struct producer *producer, int64_t now);
/* Notes that a viewer is waiting for the backlog that producer_look() found. */
void producer_note_owed(struct producer *producer);
/* Reads part of the backlog into a batch. It touches only this producer, so any thread may. */
void producer_make_batch(struct producer *producer, int64_t now);
void producer_write_batch(struct producer *producer, struct database *database,
                          const struct clock *clock);
void producer_batch_committed(struct producer *producer, struct symbols *symbols, int64_t now);
int64_t producer_pending_losses(const struct producer *producer);
/* The producer's share of the daemon's memory, apart from its window and whatever has its own
 * quota. */
size_t producer_bytes(const struct producer *producer);

void producer_learn_names(struct producer *producer, const struct symbol_job *job);
bool producer_add_rule(struct producer *producer, const char *pattern, bool off);
