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
    [CAUSE_BETWEEN_PARTS] = {"between_parts", "in none of its zones: queued, or waiting"},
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
    struct path_time usual = {own->path,
                              .count = median_of(peers, count, offsetof(struct path_time, count)),
                              .self = median_of(peers, count, offsetof(struct path_time, self))};
    for (size_t part = 0; usual.self && part < TIME_PARTS; part++)
        usual.parts[part] =
            median_of(peers, count, offsetof(struct path_time, parts) + part * sizeof(int64_t));
    return usual;
}

/* A call that works for longer than a time slice is preempted whenever its CPU is shared, for a
 * time that grows with its work. The work is then the cause, and the preemption follows from it. */
static bool work_explains_preemption(const struct excess *excess, enum cause work) {
    enum { TIME_SLICE_NS = 1000000, MOST_THREADS_ON_A_CPU = 64 };
    int64_t extra_work = excess->by_cause[work];
    return extra_work > MAX(excess->usual.parts[PART_WORK], TIME_SLICE_NS) &&
           extra_work > excess->by_cause[CAUSE_PREEMPTED] / MOST_THREADS_ON_A_CPU;
}

/* Each time_part is charged with what it grew by, beyond what the extra calls account for. More
 * calls and slower calls count as one cause, which is named after the one with the larger factor.
 * Returns that cause. */
static enum cause divide_extra(struct excess *excess) {
    const struct path_time *own = &excess->own, *usual = &excess->usual;
    double growth = usual->count ? (double)own->count / (double)usual->count : 0;
    for (int part = 0; part < TIME_PARTS; part++)
        excess->by_cause[part] =
            own->parts[part] -
            (int64_t)MIN(growth * (double)usual->parts[part], (double)own->parts[part]);
    int64_t of_calls =
        growth > 1 ? (int64_t)MIN((growth - 1) * (double)usual->self, (double)excess->extra) : 0;
    int64_t of_work = excess->by_cause[CAUSE_SLOWER_CALLS];
    bool is_more = !usual->count || (double)of_calls * growth >= (double)MAX(of_work, 1);
    enum cause work = is_more ? CAUSE_MORE_CALLS : CAUSE_SLOWER_CALLS;
    excess->by_cause[CAUSE_SLOWER_CALLS] = 0;
    excess->by_cause[work] = of_calls + of_work;
    return work;
}

bool excess_has_cause(const struct excess *excess, enum cause cause) {
    for (unsigned i = 0; i < excess->n_causes; i++)
        if (excess->causes[i] == cause)
            return true;
    return false;
}

/* The largest of those that are not listed yet, or CAUSES. */
static enum cause next_cause(const struct excess *excess) {
    enum cause next = CAUSES;
    for (enum cause cause = 0; cause < CAUSES; cause++)
        if (!excess_has_cause(excess, cause) &&
            excess->by_cause[cause] > (next == CAUSES ? 0 : excess->by_cause[next]))
            next = cause;
    return next;
}

static struct excess excess_over(const struct path_time *own, struct path_time usual) {
    struct excess excess = {*own, usual, own->self - usual.self};
    enum cause work = divide_extra(&excess), cause = next_cause(&excess);
    if (cause == CAUSES || (cause == CAUSE_PREEMPTED && work_explains_preemption(&excess, work)))
        cause = work;
    do {
        excess.causes[excess.n_causes++] = cause;
        cause = next_cause(&excess);
    } while (cause != CAUSES && is_large_part(excess.by_cause[cause], excess.extra));
    return excess;
}

struct excess excess_of_all(const struct path_time *own) {
    return excess_over(own, (struct path_time){own->path, .count = own->count});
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
    return excess_over(own, usual_time(paths->peers, own));
}

char *cause_text(const struct excess *excess, enum cause cause) {
    const struct path_time *own = &excess->own, *usual = &excess->usual;
    if (causes[cause].wording)
        return g_strdup(causes[cause].wording);
    if (!usual->count)
        return g_strdup("not usually called");
    double cost = (double)own->self / (double)MAX(own->count, 1);
    double usual_cost = (double)usual->self / (double)usual->count;
    if (cause == CAUSE_MORE_CALLS)
        return g_strconcat("more calls, ",
                           cost > usual_cost * SAME_COST   ? "and slower"
                           : cost * SAME_COST < usual_cost ? "each cheaper"
                                                           : "same cost each",
                           NULL);
    if (own->count == 1)
        return g_strdup("slower");
    return g_strconcat("slower calls", own->count > usual->count ? ", and more" : "", NULL);
}
