#include "analysis/index_job.h"

#include "analysis/slices/outline_job.h"
#include "analysis/snapshot_job.h"
#include "base/map.h"
#include "store/read/catalog.h"

struct index_job {
    struct snapshot_job *snapshots; /* either may be NULL */
    struct outline_job *outlines;
    GHashTable *given_up;
};

struct index_job *index_job_new(struct database *database, int64_t process, GHashTable *given_up) {
    struct index_job job = {snapshot_job_new(database, process),
                            outline_job_new(database, process, given_up), given_up};
    return job.snapshots || job.outlines ? g_memdup2(&job, sizeof(job)) : NULL;
}

void index_job_free(struct index_job *job) {
    if (!job)
        return;
    snapshot_job_free(job->snapshots);
    outline_job_free(job->outlines);
    g_free(job);
}

bool index_job_has_events(const struct index_job *job) {
    return job->outlines || snapshot_job_has_events(job->snapshots);
}

void index_job_run(struct index_job *job, struct database *database, atomic_bool *stop) {
    if (job->snapshots && snapshot_job_has_events(job->snapshots))
        snapshot_job_run(job->snapshots, database, stop);
    if (job->outlines)
        outline_job_run(job->outlines, database, stop);
}

bool index_job_store(const struct index_job *job, struct database *database) {
    bool has_snapshots = job->snapshots && snapshot_job_store(job->snapshots, database);
    bool has_outlines = job->outlines && outline_job_store(job->outlines, database, job->given_up);
    return has_snapshots || has_outlines;
}

int index_jobs_do_all(struct database *database, int64_t run,
                      int (*commit)(void *data, struct error *err), void *data, struct error *err) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, database, &(struct filter){.all_runs = !run, .run = run}, err));
    g_autoptr(GHashTable) given_up = map_new(NULL);
    atomic_bool stop = false;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        for (bool stored = true; stored;) {
            CLEANUP(index_job_free)
            struct index_job *job = index_job_new(database, process->id, given_up);
            if (!job)
                break;
            index_job_run(job, database, &stop);
            database_begin_writing(database);
            stored = index_job_store(job, database);
            int result = commit(data, err);
            if (result)
                return result;
        }
    return database_check(database, err);
}
