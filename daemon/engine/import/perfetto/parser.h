/* parser.h: what the parts of the Perfetto parser share. A trace is a run of packets; those of a
 * sequence share interned names, defaults and clocks, and events name their tracks by uuid.
 *
 * The slices of a track that is no thread are spans. Such a track becomes a thread if it has a
 * name; otherwise its events go to the thread or process that owns it.
 *
 * A thread's counter is "NAME (tid N)". A flow is named for its first slice, and finishes at a
 * terminating id or else at its last event. */
#pragma once

#include "import/common/state.h"
#include "import/common/wire.h"

enum { PERFETTO_MONOTONIC = 3, PERFETTO_BOOTTIME = 6 };

// clang-format off
enum interned_table { INTERNED_CATEGORIES = 1, INTERNED_NAMES = 2, INTERNED_KEYS = 3, INTERNED_LOCATIONS = 4,
                      INTERNED_BODIES = 20, INTERNED_STRINGS = 29 };
// clang-format on

struct sequence {
    bool has_state, has_events;
    /* These are reset when the writer clears the sequence's incremental state. */
    GHashTable *interned;     /* the entries as they came, by table and id */
    GHashTable *counter_sums; /* by uuid */
    size_t state_bytes;
    uint64_t clock_id, track_uuid;
    struct bytes counter_uuids[2];  /* of extra counters: integers, then doubles */
    struct import_process *process; /* of the last thread that it described */
    /* From a thread descriptor packet, which writers used before there were tracks. */
    struct import_track *thread;
    int64_t microseconds;
    GHashTable *clocks; /* its own, by id */
};

struct described_track {
    uint64_t parent;
    struct import_track *track;  /* NULL until it has an event */
    struct import_track *thread; /* if it stands for one */
    struct import_process *process;
    char *name, *unit;
    bool is_described, is_counter, is_incremental;
    int64_t multiplier;
    uint32_t site; /* a counter's, once it has a value */
};

/* A trace may hold several machines, each with its own pids, uuids and clocks. */
struct machine {
    uint32_t id; /* 0 for the host, which recorded the trace */
    GHashTable *sequences, *tracks;
    GHashTable *clocks; /* by id */
    int64_t ahead;      /* of the host, on the trace's clock */
    bool is_synced, has_events;
};

struct perfetto_parser {
    struct import_state *state;
    GHashTable *machines;
    struct machine *machine; /* of the packet at hand */
    uint64_t trace_clock;
    bool clock_is_fixed;
    size_t bytes;
    struct args args;
    struct bytes categories, lists[6];
};

/* Counts memory that is held, and refuses the file past a limit. */
void perfetto_charge(struct perfetto_parser *perfetto, size_t bytes);
/* An entry of an interned table, or an empty message. */
struct reader perfetto_interned(const struct sequence *sequence, enum interned_table table,
                                uint64_t id);

void perfetto_add_snapshot(struct perfetto_parser *perfetto, struct sequence *sequence,
                           struct reader snapshot);
/* Ties a remote machine's clocks to the host's. */
void perfetto_sync_clocks(struct perfetto_parser *perfetto, struct sequence *sequence,
                          struct reader sync);
/* Converts to the trace's clock, and advances an incremental one. Returns false if it cannot. */
bool perfetto_convert_time(struct perfetto_parser *perfetto, struct sequence *sequence,
                           uint64_t clock_id, uint64_t timestamp, int64_t *out);

struct described_track *perfetto_track(struct perfetto_parser *perfetto, uint64_t uuid);
/* Returns the track that gets the events of @track. */
struct import_track *perfetto_use_track(struct perfetto_parser *perfetto,
                                        struct described_track *track);
struct import_process *perfetto_process(struct perfetto_parser *perfetto, int64_t pid);
struct import_process *perfetto_describe_process(struct perfetto_parser *perfetto,
                                                 struct reader message);
struct import_track *perfetto_describe_thread(struct perfetto_parser *perfetto,
                                              struct sequence *sequence, struct reader message);
void perfetto_describe_track(struct perfetto_parser *perfetto, struct sequence *sequence,
                             struct reader message);
void perfetto_track_free(void *track);
uint32_t perfetto_counter_site(struct perfetto_parser *perfetto, struct described_track *track);
/* Gives each track of the machine its process, now that no descriptor is still to come. */
void perfetto_place_tracks(struct perfetto_parser *perfetto);

/* @time is the packet's, or NULL if it has none. */
void perfetto_add_event(struct perfetto_parser *perfetto, struct sequence *sequence,
                        struct reader message, const int64_t *time);
/* Adds a debug annotation to perfetto->args. */
void perfetto_add_annotation(struct perfetto_parser *perfetto, const struct sequence *sequence,
                             struct reader message);
struct text perfetto_interned_text(const struct sequence *sequence, enum interned_table table,
                                   uint64_t id);
