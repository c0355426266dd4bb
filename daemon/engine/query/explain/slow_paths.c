#include "query/explain/slow_paths.h"

#include "base/map.h"
#include "query/order.h"

/* No more peers are read once they have taken this many events. */
enum { PEER_EFFORT = 4000000 };
/* Calls whose costs differ by less than this factor cost the same. */
static const double SAME_COST = 1.25;

static const struct {
    const char *name, *wording;
} causes[] = {
    [PART_WORK] = {"slower_calls"},
    [PART_LOCK] = {"lock_wait", "waited for"},
    [PART_BLOCKED] = {"blocked", "off the CPU: slept or blocked"},
    [PART_PREEMPTED] = {"preempted", "off the CPU: preempted"},
    [PART_SUSPENDED] = {"suspended", "its fiber was switched out"},
    [PART_PAUSED] = {"paused", "paused"},
    [PART_HIDDEN] = {"hidden", "in fibers, or zones too short to keep"},
    [CAUSE_MORE_CALLS] = {"more_calls"},
};

const char *cause_name(enum cause cause) {
    return causes[cause].name;
}

/* Of the figure at @offset in struct path_time. A peer that lacks the path has 0. */
static int64_t median_of(const struct path_time *const *peers, unsigned count, size_t offset) {
    double values[BASELINE_PEERS] = {0};
    for (unsigned i = 0; i < count; i++)
        values[i] = peers[i] ? (double)*(const int64_t *)((const char *)peers[i] + offset) : 0;
    qsort(values, count, sizeof(*values), compare_doubles);
    return (int64_t)values[count ? (count - 1) / 2 : 0];
}

static int compare_paths(const void *left, const void *right) {
    const struct path_time *a = left, *b = right;
    return (a->path > b->path) - (a->path < b->path);
}

static struct path_time usual_time(const GPtrArray *readings, const struct path_time *own) {
    const struct path_time *peers[BASELINE_PEERS];
    unsigned count = readings->len;
    for (unsigned i = 0; i < count; i++) {
        const GArray *times = readings->pdata[i];
        peers[i] = bsearch(own, times->data, times->len, sizeof(*own), compare_paths);
    }
    struct path_time usual = {own->path, median_of(peers, count, offsetof(struct path_time, count)),
                              median_of(peers, count, offsetof(struct path_time, self))};
    for (size_t part = 0; usual.self && part < TIME_PARTS; part++)
        usual.parts[part] =
            median_of(peers, count, offsetof(struct path_time, parts) + part * sizeof(int64_t));
    return usual;
}

/* CAUSE_MORE_CALLS if the number of calls grew by a larger factor than the cost of one call.
 * Otherwise, the time_part that grew most beyond what the extra calls account for. */
static enum cause find_cause(const struct excess *excess) {
    const struct path_time *own = &excess->own, *usual = &excess->usual;
    double growth = usual->count ? (double)own->count / (double)usual->count : 0, most = 0;
    enum cause cause = CAUSE_MORE_CALLS;
    if (growth > 1 && growth * growth * (double)usual->self >= (double)own->self)
        return cause;
    for (int part = 0; part < TIME_PARTS; part++) {
        double rest = (double)own->parts[part] - growth * (double)usual->parts[part];
        if (rest > most) {
            most = rest;
            cause = part;
        }
    }
    return cause == CAUSE_SLOWER_CALLS && !usual->count ? CAUSE_MORE_CALLS : cause;
}

struct slow_paths slow_paths_find(struct breakdown *breakdown, const struct baseline *baseline,
                                  int64_t limit) {
    struct slow_paths paths = {breakdown_read(breakdown, &baseline->chosen),
                               g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                               top_n_new(limit, 0)};
    for (int64_t most = breakdown_effort(breakdown) + PEER_EFFORT;
         paths.peers->len < baseline->n_peers && breakdown_effort(breakdown) < most;)
        g_ptr_array_add(paths.peers, breakdown_read(breakdown, &baseline->peers[paths.peers->len]));
    ARRAY_FOR_EACH(const struct path_time, own, paths.own) {
        int64_t extra = own->self - usual_time(paths.peers, own).self;
        if (extra > 0)
            top_n_add(paths.ranking, own, extra, 0);
    }
    return paths;
}

void slow_paths_clear(struct slow_paths *paths) {
    top_n_free(paths->ranking);
    g_ptr_array_unref(paths->peers);
    g_array_unref(paths->own);
}

struct excess slow_paths_excess(const struct slow_paths *paths, const struct path_time *own) {
    struct excess excess = {*own, usual_time(paths->peers, own)};
    excess.extra = excess.own.self - excess.usual.self;
    excess.cause = find_cause(&excess);
    return excess;
}

char *cause_text(const struct excess *excess) {
    const struct path_time *own = &excess->own, *usual = &excess->usual;
    if (causes[excess->cause].wording)
        return g_strdup(causes[excess->cause].wording);
    if (!usual->count)
        return g_strdup("not usually called");
    double cost = (double)own->self / (double)MAX(own->count, 1);
    double usual_cost = (double)usual->self / (double)usual->count;
    if (excess->cause == CAUSE_MORE_CALLS)
        return g_strconcat("more calls, ",
                           cost > usual_cost * SAME_COST   ? "and slower"
                           : cost * SAME_COST < usual_cost ? "each cheaper"
                                                           : "same cost each",
                           NULL);
    if (own->count == 1)
        return g_strdup("slower");
    return g_strconcat("slower calls", own->count > usual->count ? ", and more" : "", NULL);
}
