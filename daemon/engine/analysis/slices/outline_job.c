#include "analysis/slices/outline_job.h"

#include "analysis/slices/outliner.h"
#include "base/map.h"

/* A job ends at the first state after this many outlines of a series, which keeps it short. */
enum { ENOUGH_OUTLINES = 16 };
enum { MAX_THINGS = 1 << 16 };
/* A stretch that is not full gets its outline once it is this long, so that the outline is there
 * before retention takes the events. */
#define LONG_STRETCH_NS INT64_C(120000000000)
/* A process that has ended with less than this is quick to draw from its events. */
enum { FEW_BYTES = SLICE_OUTLINE_BYTES / 2 };

struct outline_job {
    int64_t process;
    struct series_job {
        struct slice_series series;
        int64_t until;
        bool has_ended; /* its process has, at @until */
        bool has_given_up;
        GArray *outlines; /* of struct slice_outline; NULL if none is due */
    } series[SLICE_SERIES];
};

static uint64_t key_of(const struct slice_series *series) {
    return (uint64_t)series->process * SLICE_SERIES + (uint64_t)series->number;
}

static bool is_due(const struct series_job *job, int64_t since, struct slice_stretch stretch) {
    return stretch.is_full || stretch.end - since >= LONG_STRETCH_NS ||
           (job->has_ended && stretch.bytes >= FEW_BYTES);
}

static void plan_series(struct series_job *job, struct database *database,
                        struct slice_series_times times) {
    job->has_ended = !times.is_running;
    job->until = times.end - (job->has_ended ? 0 : 2 * slice_series_delay(&job->series));
    struct slice_outline_head last = slice_outlines_before(database, &job->series, INT64_MAX);
    int64_t since = last.id ? last.end + 1 : 0;
    if (since <= job->until && is_due(job, MAX(since, times.start),
                                      slice_series_measure(database, &job->series, since,
                                                           job->until, SLICE_OUTLINE_BYTES))) {
        job->outlines = g_array_new(FALSE, FALSE, sizeof(struct slice_outline));
        g_array_set_clear_func(job->outlines, (GDestroyNotify)slice_outline_clear);
    }
}

struct outline_job *outline_job_new(struct database *database, int64_t process,
                                    GHashTable *given_up) {
    struct outline_job job = {process};
    struct slice_series_times times = slice_series_times(database, process);
    bool any = false;
    for (int number = 0; number < SLICE_SERIES && times.end; number++) {
        struct series_job *own = &job.series[number];
        own->series = slice_series_of(process, number);
        if (!map_get(given_up, key_of(&own->series)))
            plan_series(own, database, times);
        any |= own->outlines != NULL;
    }
    return any ? g_memdup2(&job, sizeof(job)) : NULL;
}

void outline_job_free(struct outline_job *job) {
    for (int number = 0; job && number < SLICE_SERIES; number++)
        g_clear_pointer(&job->series[number].outlines, g_array_unref);
    g_free(job);
}

/* Keeps the outlines up to the last state, from which the next job goes on. */
static void run_series(struct series_job *job, struct process *process) {
    const struct scan_status *status = &process->catalog->status;
    struct slice_outline_head head = slice_outlines_last_state(status->database, &job->series);
    CLEANUP(slice_outline_clear) struct slice_outline last = {0};
    slice_outlines_read(status->database, &job->series, &head, &last);
    CLEANUP(outliner_free) struct outliner *outliner = outliner_new(process, job->series, &last);
    outliner->max_things = MAX_THINGS;
    guint kept = 0;
    while (kept < ENOUGH_OUTLINES && outliner->time < job->until) {
        struct slice_stretch stretch = outliner_measure(outliner, job->until);
        if (!job->has_ended && !is_due(job, MAX(outliner->time, process->start), stretch))
            break;
        struct slice_outline outline = {0};
        if (!outliner_step(outliner, stretch, &outline)) {
            job->has_given_up = !status->database->failure && !scan_is_interrupted(status);
            break;
        }
        g_array_append_val(job->outlines, outline);
        if (g_hash_table_size(status->damage)) {
            job->has_given_up = true;
            break;
        }
        if (outline.head.has_state || (job->has_ended && stretch.end == job->until))
            kept = job->outlines->len;
    }
    g_array_set_size(job->outlines, kept);
}

static bool is_set(void *stop) {
    return atomic_load((atomic_bool *)stop);
}

void outline_job_run(struct outline_job *job, struct database *database, atomic_bool *stop) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    struct filter filter = {.only_process = job->process};
    if (catalog_new(&catalog, database, &filter, &(struct error){0}) < 0 ||
        catalog->processes->len == 0)
        return;
    catalog->status.interrupted = is_set;
    catalog->status.interrupted_data = stop;
    for (int number = 0; number < SLICE_SERIES; number++)
        if (job->series[number].outlines)
            run_series(&job->series[number], catalog->processes->pdata[0]);
    database_check(database, &(struct error){0});
}

/* A chunk that came late, while the job ran, may have deleted the outline that it went on from. */
static bool store_series(const struct series_job *job, struct database *database) {
    if (!job->outlines || job->outlines->len == 0)
        return false;
    const struct slice_outline *first = &g_array_index(job->outlines, struct slice_outline, 0);
    int64_t late = slice_series_first_time_after(database, &job->series, first->last_chunk);
    ARRAY_FOR_EACH(const struct slice_outline, outline, job->outlines)
        if (outline->head.end < late)
            slice_outlines_add(database, &job->series, outline);
    return first->head.end < late;
}

bool outline_job_store(const struct outline_job *job, struct database *database,
                       GHashTable *given_up) {
    bool any = false;
    for (const struct series_job *own = job->series; own < job->series + SLICE_SERIES; own++) {
        any |= store_series(own, database);
        if (own->has_given_up)
            g_hash_table_add(given_up, GSIZE_TO_POINTER(key_of(&own->series)));
    }
    return any;
}
