/* export.h: handing a catalog to another tool, in constant memory: as a file, or by serving or
 * shipping it. A new format is a file and a row in profctl's commands/export.c. */
#pragma once

#include "export/output.h"
#include "query/suggestion.h"
#include "query/warnings.h"
#include "store/read/cursor.h"
#include "store/read/follow.h"

struct export_job {
    struct catalog *catalog;
    struct output *output;         /* NULL if the exporter delivers by itself */
    struct table *report;          /* for notes on what was folded, clipped or left out */
    struct suggestion_scope scope; /* for commands in the output */
    GHashTable *filters;           /* the same: the filter's options by name, as they were given */
    /* Called now and then with the share that is done, if not NULL. */
    void (*show_progress)(double share);
    uint32_t items; /* see export_note_progress() */
    /* Has the daemon store what programs have written; NULL if a file is being read. */
    int (*settle)(struct error *err);
    GHashTable *flags;        /* see export_flag() */
    bool shows_samples_apart; /* so call paths of zones need no note on --samples */
    bool follow;              /* go on with export_next_round() after what is stored */
    /* As link_wait_for_commit(); NULL if a file is being followed. */
    int (*wait_for_commit)(void *daemon, int timeout_ms);
    void *daemon;
    bool is_idle;            /* this round has no new events */
    struct follow following; /* without --follow, it stays at the start */
    struct warnings_kept of_dropped;
    /* A bit for each run, since a run that was freed may get another process. */
    GHashTable *runs_read;
    bool is_last_round, has_missed_processes;
    int64_t slices; /* that timeline_write() wrote */
    /* The catalog's, with threads kept apart, if the caller has read it for several jobs. */
    const struct heap_summary *heap;
};

struct exporter {
    const char *name, *summary;
    int (*write)(struct export_job *job, struct error *err);
    bool is_binary, is_always_gzipped, needs_a_file;
    const struct flag *flags;      /* its own, ended by a NULL name; or NULL */
    const char *delivery_flags[2]; /* those of @flags with which it delivers by itself */
    bool can_follow;
    bool delivers_itself; /* it serves or ships, so it takes no -o and gets no output */
    /* The exporter remembers how far it got. It takes all runs unless one is named, even if there
     * are none yet. It follows at its own pace, and writes its own report. */
    bool keeps_own_place;
    bool follows_by_shipping; /* the same, but only with --follow */
};

extern const struct exporter exporter_perfetto, exporter_chrome, exporter_spall;
extern const struct exporter exporter_speedscope, exporter_folded, exporter_pprof, exporter_sqlite;
extern const struct exporter exporter_profd;
extern const struct exporter exporter_tracy;
extern const struct exporter exporter_clickhouse, exporter_otlp;

bool exporter_takes(const struct exporter *exporter, const char *flag);

static inline bool exporter_keeps_place(const struct exporter *exporter, bool follow) {
    return exporter->keeps_own_place || (follow && exporter->follows_by_shipping);
}

/* Writes to @path, or to standard output if that is NULL. The caller fills in the job, all but its
 * catalog and output. The report gets a title and notes. */
int export_run(const struct exporter *exporter, struct database *database,
               const struct filter *filter, const char *path, struct export_job job,
               struct error *err);

/* The value of one of the exporter's own flags: NULL if not given, "true" if it takes none. */
const char *export_flag(const struct export_job *job, const char *name);

void export_show_progress(const struct export_job *job, const struct item *item);

/* Call it for each item of a long read. */
static inline void export_note_progress(struct export_job *job, const struct item *item) {
    job->items += item->steps ? item->steps->count : 1;
    if (G_LIKELY(job->items < 1 << 18))
        return;
    job->items = 0;
    if (job->show_progress)
        export_show_progress(job, item);
}

/* For an exporter that delivers by itself, once it knows where to. The job takes @output. */
void export_write_to(struct export_job *job, struct output *output);

/* Whether a follower has had its first SIGINT or SIGTERM. */
bool export_is_asked_to_stop(void);

/* Call it after writing all that the catalog holds. With --follow it flushes the output, pauses
 * briefly, advances the catalog and returns 1. follow_cursor() then gives only what has been
 * stored since, which may be nothing.
 *
 * It returns 0 when the export is over: without --follow, once the run has ended, or after a first
 * SIGINT or SIGTERM. */
int export_next_round(struct export_job *job, struct error *err);
/* Between rounds, frees the processes for which export_drops() is true. @release is called first,
 * with an array of them. */
void export_drop_spent(struct export_job *job,
                       void (*release)(void *data, const GPtrArray *dropped), void *data);
/* Whether the process has ended and been read. The catalog's first process always stays, since
 * the range's end and the report are worked out from its run. */
bool export_drops(const struct process *process);
