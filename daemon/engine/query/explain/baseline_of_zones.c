/* The summaries say where the longest call and the usual ones are, so only that much is decoded. */
#include "query/explain/baseline.h"

#include "analysis/event_filter.h"
#include "analysis/interval.h"
#include "base/map.h"
#include "store/read/candidate_ranges.h"
#include "store/where/grouped_totals.h"

/* The search for peers stops when it reaches either limit. */
enum { ENOUGH_USUAL_CALLS = 4 * BASELINE_PEERS, CANDIDATE_RANGES_SEARCHED = 4 };

/* A zone that ended out of order has no place in the nesting, which makes it a span here. */
static struct instance instance_of(const struct item *item) {
    struct interval interval = interval_ended_by(item);
    bool is_zone = item->event.type == EVENT_END;
    return (struct instance){.process = item->process,
                             .site = process_site(item->process, interval.site),
                             .kind = is_zone ? INSTANCE_ZONE : INSTANCE_SPAN,
                             .track = item->track,
                             .level = is_zone ? item->zone.depth + 1 : 0,
                             .start = interval.start,
                             .end = interval.end,
                             .duration = interval_duration_ended_by(item),
                             .is_open = interval.is_open};
}

static struct cursor *read_zones(const struct candidate_range *candidate, unsigned flags) {
    struct scan_range range = {candidate->process, candidate->since, candidate->until};
    return cursor_of_scan(range.process->catalog,
                          &(struct scan){&range, 1, INTERVAL_END_EVENTS, flags | CURSOR_ANY_ORDER});
}

static bool picks_site(const struct wanted *wanted, struct process *process, uint32_t site) {
    return wanted->name ? strcmp(process_site(process, site)->name, wanted->name) == 0
                        : process_picks_site(process, site);
}

static bool next_picked(struct cursor *cursor, const struct wanted *wanted, struct instance *out) {
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (picks_site(wanted, item->process, interval_ended_by(item).site)) {
            *out = instance_of(item);
            return true;
        }
    }
    return false;
}

static void search(struct baseline *baseline, const struct wanted *wanted,
                   struct candidate_range candidate, unsigned flags) {
    CLEANUP(cursor_free) struct cursor *cursor = read_zones(&candidate, flags);
    for (struct instance instance; next_picked(cursor, wanted, &instance);) {
        if (wanted_prefers(wanted, &instance, &baseline->chosen))
            baseline->chosen = instance;
        if (!flags && instance.duration >= candidate.score)
            return;
    }
}

static int64_t score_longest(struct process *process, const struct site_stats *stats, void *data) {
    return !histogram_is_empty(&stats->finished) && picks_site(data, process, stats->site)
               ? stats->finished.max
               : -1;
}

static void find_longest(struct baseline *baseline, struct catalog *catalog,
                         const struct wanted *wanted) {
    g_autoptr(GArray) candidates = candidate_ranges_ranked(catalog, score_longest, (void *)wanted);
    ARRAY_FOR_EACH(const struct candidate_range, candidate, candidates)
        if (!baseline->chosen.process || candidate->score > baseline->chosen.duration)
            search(baseline, wanted, *candidate, 0);
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        if (process->since <= process->end && process->end <= process->until)
            search(baseline, wanted, (struct candidate_range){process, process->end, process->end},
                   CURSOR_OPEN_ZONES);
}

static struct candidate_range moment_of(const struct wanted *wanted, struct process *process) {
    int64_t time = wanted_time(wanted, process);
    return (struct candidate_range){process, time - WANTED_SLACK_NS, time + WANTED_SLACK_NS};
}

static GArray *running_zones(const struct wanted *wanted, struct process *process) {
    GArray *running = g_array_new(FALSE, FALSE, sizeof(struct instance));
    struct candidate_range moment = moment_of(wanted, process);
    CLEANUP(cursor_free)
    struct cursor *cursor = read_zones(&moment, CURSOR_LATER_ENDS | CURSOR_OPEN_ZONES);
    for (struct instance instance; next_picked(cursor, wanted, &instance);)
        if (wanted_prefers(wanted, &instance, &(struct instance){0}))
            g_array_append_val(running, instance);
    return running;
}

/* How far the instance is over its zone's median. A zone with no other calls has no median to
 * exceed, so it ranks last. */
static int64_t excess_of(const struct instance *instance, struct summary *summary) {
    const struct histogram *durations = &summary_stats(summary, 0, instance->site->id)->finished;
    return histogram_count(durations) + instance->is_open > 1
               ? instance->duration - histogram_percentile(durations, 50)
               : INT64_MIN + instance->level;
}

static void find_running(struct baseline *baseline, struct catalog *catalog,
                         const struct wanted *wanted) {
    int64_t most = INT64_MIN;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        g_autoptr(GArray) running = running_zones(wanted, process);
        CLEANUP(summary_free)
        struct summary *summary =
            running->len && !catalog->filter.name ? totals_read(process, 0).summary : NULL;
        ARRAY_FOR_EACH(const struct instance, instance, running) {
            int64_t excess = summary ? excess_of(instance, summary) : 0;
            if (summary ? excess >= most : wanted_prefers(wanted, instance, &baseline->chosen)) {
                baseline->chosen = *instance;
                most = excess;
            }
        }
    }
}

static bool has_same_name(const struct baseline *baseline, const struct site *site) {
    return site == baseline->chosen.site || strcmp(site->name, baseline->chosen.site->name) == 0;
}

static void add_durations(struct baseline *baseline, struct process *process, bool among_matches) {
    struct scan_range range = totals_usual_range(process);
    CLEANUP(summary_free)
    struct summary *summary =
        (among_matches ? totals_of_matches : totals_of_range)(&process->catalog->status, &range, 0)
            .summary;
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
        if (has_same_name(baseline, process_site(process, stats->site)))
            histogram_merge(&baseline->durations, &stats->finished);
}

static int64_t score_usual(struct process *process, const struct site_stats *stats, void *data) {
    const struct baseline *baseline = data;
    if (!has_same_name(baseline, process_site(process, stats->site)))
        return -1;
    int64_t usual =
        baseline_count_below(&stats->finished, baseline->high + baseline->high / 32 + 1) -
        baseline_count_below(&stats->finished, baseline->low);
    return usual ? usual : -1;
}

static void find_peers(struct baseline *baseline, struct catalog *catalog,
                       const struct wanted *wanted) {
    g_autoptr(GArray) candidates = candidate_ranges_ranked(catalog, score_usual, baseline);
    int64_t found = 0;
    for (guint i = 0; i < candidates->len && found < ENOUGH_USUAL_CALLS &&
                      i < (baseline->n_peers > 2 ? CANDIDATE_RANGES_SEARCHED : BASELINE_PEERS);
         i++) {
        const struct candidate_range *candidate =
            &g_array_index(candidates, struct candidate_range, i);
        CLEANUP(cursor_free) struct cursor *cursor = read_zones(candidate, 0);
        for (struct instance peer;
             found < ENOUGH_USUAL_CALLS && next_picked(cursor, wanted, &peer);)
            found += has_same_name(baseline, peer.site) && baseline_offer_peer(baseline, &peer);
    }
}

static void find_matching_peers(struct baseline *baseline, struct process *process) {
    struct scan_range range = totals_usual_range(process);
    struct scan scan = {&range, 1, INTERVAL_END_EVENTS, CURSOR_ANY_ORDER,
                        .within = process_match_scopes(process)};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(process->catalog, &scan);
    int64_t found = 0;
    for (const struct item *item; found < ENOUGH_USUAL_CALLS && (item = cursor_next(cursor));) {
        struct instance peer = instance_of(item);
        found += has_same_name(baseline, peer.site) && item_meets_conditions(item) &&
                 baseline_offer_peer(baseline, &peer);
    }
}

void baseline_of_call(struct baseline *baseline, const struct instance *call, bool among_matches) {
    struct catalog *catalog = call->process->catalog;
    baseline->chosen = *call;
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        add_durations(baseline, process, among_matches);
    baseline_find_usual(baseline);
    if (histogram_count(&baseline->durations) + call->is_open <= 1)
        return;
    if (!among_matches)
        return find_peers(baseline, catalog, &(struct wanted){.name = call->site->name});
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        find_matching_peers(baseline, process);
}

int64_t baseline_count_matching(const struct instance *call) {
    CLEANUP(baseline_clear) struct baseline *matching = &(struct baseline){*call};
    POINTERS_FOR_EACH(struct process, process, call->process->catalog->processes)
        add_durations(matching, process, true);
    return (int64_t)histogram_count(&matching->durations) + call->is_open;
}

void baseline_of_zones(struct baseline *baseline, struct catalog *catalog,
                       const struct wanted *wanted) {
    (wanted->at.set ? find_running : find_longest)(baseline, catalog, wanted);
    if (baseline->chosen.process)
        baseline_of_call(baseline, &baseline->chosen, false);
}

const char *baseline_worst_outlier(struct catalog *catalog) {
    const char *name = NULL;
    int64_t most = 0;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        CLEANUP(summary_free) struct summary *summary = totals_read(process, 0).summary;
        MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
            if (histogram_count(&stats->finished) < 2)
                continue;
            int64_t excess = stats->finished.max - histogram_percentile(&stats->finished, 50);
            if (excess > most) {
                most = excess;
                name = process_site(process, stats->site)->name;
            }
        }
    }
    return name;
}
