/* source.h: one process, as the source of one signal: who it is, and how far it has been
 * exported. It outlives the catalogs, so each round calls otlp_source_attach(). */
#pragma once

#include "export/otlp/batch.h"
#include "store/read/shipping.h"

struct otlp_source {
    struct process *process;
    struct otlp_batch *batch;
    GBytes *resource;
    uint64_t seed;       /* of the ids that the program does not give; the same in every export */
    int64_t unix_offset; /* before the run's first suspend */
    int64_t chunk;       /* the checkpoint */
};

/* The attributes that the environment gives every process. */
int otlp_read_common_attributes(GHashTable *pairs, struct error *err);
/* @fingerprint is from provenance_fingerprints(), and @common from the function above. */
void otlp_source_init(struct otlp_source *source, struct process *process, struct otlp_batch *batch,
                      uint64_t fingerprint, const char *host, GHashTable *common);
void otlp_source_attach(struct otlp_source *source, struct process *process);
/* One of the process's times, as ns since 1970. */
int64_t otlp_source_date(const struct otlp_source *source, int64_t time);
void otlp_source_clear(struct otlp_source *source);
/* Never 0. Any change of @number or @salt gives an unrelated id. */
uint64_t otlp_source_make_id(const struct otlp_source *source, int64_t number, uint64_t salt);
/* Logs that @what, of the time from @start to @end, could not be exported. */
void otlp_source_log_gap(const struct otlp_source *source, const char *what, int64_t start,
                         int64_t end);
