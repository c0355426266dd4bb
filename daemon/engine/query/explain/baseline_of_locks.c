#include "query/explain/baseline.h"

#include "query/lock_summary.h"

void baseline_of_locks(struct baseline *baseline, struct catalog *catalog) {
    CLEANUP(lock_summary_free)
    struct lock_summary *summary = lock_summary_read(catalog, USERS_ARE_THREADS);
    const struct lock_ids *ids = lock_summary_ids(summary);
    for (uint32_t id = 1; id <= ids->identities->len; id++) {
        const struct lock_stats *stats = lock_summary_stats(summary, id);
        if (stats->longest_wait <= baseline->chosen.duration)
            continue;
        const struct lock_identity *lock = lock_ids_identity(ids, id);
        baseline->chosen = (struct instance){.process = lock->process,
                                             .site = process_site(lock->process, lock->site),
                                             .kind = INSTANCE_STRETCH,
                                             .track = stats->longest_wait_track,
                                             .start = stats->longest_wait_start,
                                             .end = stats->longest_wait_start + stats->longest_wait,
                                             .duration = stats->longest_wait};
        histogram_clear(&baseline->durations);
        histogram_merge(&baseline->durations, &stats->waits);
    }
    if (baseline->chosen.process)
        baseline_find_usual(baseline);
}
