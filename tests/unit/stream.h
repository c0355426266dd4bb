/* stream.h: a seeded random process, given both to the model and, through a builder and the writer,
 * to a real store. Batches, windows and restarts of the daemon fall anywhere. */
#pragma once

#include "model.h"
#include "store/read/catalog.h"
#include "store/write/writer.h"

struct stream_shape {
    uint32_t seed;
    int events, sites;
    int events_per_batch; /* on average */
    bool moves_zones;
    int64_t min_duration;
    bool is_busy;      /* long bursts of plain zones, close together */
    bool amends_zones; /* renames and colours open ones */
    bool annotates;    /* gives attributes to a few zones and spans */
};

struct stream {
    struct stream_shape shape;
    GRand *random;
    struct model model;
    char *folder;
    struct database *database;
    int64_t process;
    struct builder *builder;
};

#define STREAM_START INT64_C(1000000000)

struct stream *stream_new(struct stream_shape shape);
void stream_free(struct stream *stream);
DEFINE_CLEANUP(struct stream *, stream_free)

/* Half of these are the time of an event, or next to it, where mistakes of one would show. */
int64_t stream_random_time(struct stream *stream);
/* A @since of 0 and an @until of TRACE_MAX_TIME are left unset. */
struct catalog *stream_select(struct stream *stream, int64_t since, int64_t until);
