#include "store/read/present.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/run_dates.h"

/* Two estimates of the time of the same boot differ by less than this. */
#define SAME_BOOT_WITHIN_NS INT64_C(100000000)

static int64_t clamped(int64_t time) {
    return CLAMP(time, -TRACE_MAX_TIME, TRACE_MAX_TIME);
}

/* Whether some run up to @earlier was still being recorded once @later had begun. */
static bool have_overlapped(struct database *database, const struct run *earlier,
                            const struct run *later) {
    return EXECUTE(database,
                   "SELECT 1 FROM process WHERE run BETWEEN 1 AND ?1"
                   " AND (state = '" PROCESS_RUNNING "' OR summarised_chunk >"
                   "  (SELECT min((SELECT min(id) FROM chunk WHERE process = p.id))"
                   "   FROM process p WHERE run = ?2)) LIMIT 1",
                   INTEGER(earlier->id), INTEGER(later->id));
}

/* When @earlier's machine booted, in @later's times; 0 if both ran in the same boot. The store has
 * no boot ids, and a step of the wall clock also moves run_unix_offset(). So this assumes a reboot
 * only if the runs did not overlap, and either the boot came after @earlier ended or the stored
 * times went back. */
static int64_t boot_before(struct database *database, const struct run *earlier,
                           const struct run *later) {
    int64_t between = clamped(run_unix_offset(later) - run_unix_offset(earlier));
    bool booted_after_end = between >= earlier->end, time_went_back = later->end < earlier->start;
    if (ABS(between) < SAME_BOOT_WITHIN_NS || !(booted_after_end || time_went_back) ||
        have_overlapped(database, earlier, later))
        return 0;
    /* A machine may boot with its wall clock behind. */
    return -MAX(between, clamped(earlier->end));
}

void present_find(struct database *database, GPtrArray *runs) {
    /* Until the last loop, `present` holds when the run's boot was, in the newest boot's times. */
    const struct run *later = NULL;
    int64_t moment = INT64_MIN;
    for (guint i = runs->len; i-- > 0;) {
        struct run *run = runs->pdata[i];
        if (run->imported)
            continue;
        run->present = later ? clamped(later->present + boot_before(database, run, later)) : 0;
        moment = MAX(moment, run->present + clamped(run->end));
        later = run;
    }
    POINTERS_FOR_EACH(struct run, run, runs)
        run->present = !run->imported ? moment - run->present : later ? RUN_LONG_PAST : run->end;
}
