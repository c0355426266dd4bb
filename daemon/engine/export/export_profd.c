#include "export/export.h"

#include "analysis/index_job.h"
#include "query/warnings.h"
#include "store/write/excerpt.h"

#include <errno.h>

static int commit(void *database, struct error *err) {
    return database_commit(database, err);
}

static int write_file(struct export_job *job, struct error *err) {
    const struct filter *filter = &job->catalog->filter;
    if (filter->name || filter->category || filter->where)
        return error_set(err, -EINVAL,
                         "export --format profd keeps every zone, so it takes no --zone, "
                         "--category or --where");
    CLEANUP(database_free) struct database *target = NULL;
    TRY(database_open_for_writing(&target, job->output->draft_path, err));
    if (filter->thread || filter->since.set || filter->until.set || filter->miss)
        warnings_of_short_zones(job->catalog, job->report, true);
    TRY(excerpt_write(job->catalog, target, job->show_progress, err));
    return index_jobs_do_all(target, 0, commit, target, err);
}

const struct exporter exporter_profd = {
    .name = "profd",
    .summary = "a small store of its own, for --db",
    .write = write_file,
    .needs_a_file = true,
};
