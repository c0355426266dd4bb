#include "query/profile/profile.h"

#include "base/map.h"
#include "query/profile/split.h"
#include "query/profile/zone_cpu.h"
#include "query/warnings.h"
#include "store/read/sampled_threads.h"
#include "store/read/untraced.h"

struct profile_reader {
    struct catalog *catalog;
    struct table *table;
    GHashTable *runs_with_functions;
    bool has_zones;
    struct functions *functions; /* NULL until samples are merged */
    int64_t samples;
    bool has_cpu_times, cpu_times_are_partial;
    bool lacks_samples; /* of a process whose functions were traced */
    bool has_sampled_functions, has_unmerged_zones, uses_only_samples;
};

struct profile_reader *profile_reader_new(struct catalog *catalog, struct table *table) {
    struct profile_reader *reader = g_new(struct profile_reader, 1);
    *reader = (struct profile_reader){catalog, table, map_new(NULL)};
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        reader->has_zones |= process->zones > 0;
        if (process->traces_functions)
            g_hash_table_add(reader->runs_with_functions, (void *)process->run);
    }
    return reader;
}

void profile_reader_use_only_samples(struct profile_reader *reader) {
    reader->uses_only_samples = true;
    reader->functions = functions_new(reader->catalog, false);
}

void profile_reader_free(struct profile_reader *reader) {
    if (!reader)
        return;
    g_hash_table_unref(reader->runs_with_functions);
    functions_free(reader->functions);
    g_free(reader);
}

void profile_reader_note(const struct profile_reader *reader) {
    bool has_lost =
        (reader->samples || reader->has_cpu_times) && catalog_lost_samples(reader->catalog);
    if (reader->has_cpu_times && (reader->cpu_times_are_partial || has_lost))
        table_note(reader->table, NOTE_LEFT_OUT,
                   "On-CPU, blocked and preempted times cover only the time whose context "
                   "switches were recorded.");
    if (reader->has_cpu_times)
        warnings_of_short_zones(reader->catalog, reader->table, false);
    if (reader->samples && has_lost)
        table_note(reader->table, NOTE_LEFT_OUT,
                   "Some samples were lost, so their time stays with the traced callers.");
    if (reader->lacks_samples)
        table_note(reader->table, NOTE_NOT_SAMPLED,
                   "Without samples, self times include the untraced functions that were called. "
                   "`profctl record --functions` samples them, as root or where "
                   "kernel.perf_event_paranoid is 2 or less.");
}

bool profile_reader_has_function_cpu(const struct profile_reader *reader) {
    /* Retention may have left neither samples nor context switches in the range. */
    return reader->has_sampled_functions && !reader->has_unmerged_zones &&
           (reader->samples || reader->has_cpu_times);
}

struct profile_figures *profile_ensure_figures(struct profile *profile, uint32_t track,
                                               uint32_t site) {
    return map_ensure(profile->figures, map_pair(track, site), sizeof(struct profile_figures));
}

static void add_cpu_times(struct profile *profile, unsigned options) {
    struct profile_reader *reader = profile->reader;
    bool is_partial = false;
    g_autoptr(GHashTable) zones =
        zone_cpu_read(profile->process, options & TOTALS_BY_TRACK, &is_partial);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, zones);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        const struct zone_cpu *zone = value;
        struct profile_figures figures = {.has_cpu_times = true,
                                          .has_self_cpu = true,
                                          .cpu = zone->total,
                                          .self_cpu = MAX(zone->self.on_cpu, 0),
                                          .self_preempted = zone->self.preempted};
        g_hash_table_insert(profile->figures, key, g_memdup2(&figures, sizeof(figures)));
        reader->has_cpu_times |= (options & PROFILE_CPU_TIMES) != 0;
        reader->cpu_times_are_partial |= is_partial;
    }
}

static struct profile *read_only_samples(struct profile_reader *reader, struct process *process,
                                         unsigned options) {
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){process, summary_new(), reader, true, map_new(g_free)};
    reader->samples += split_self_times(profile, reader->functions, options);
    return profile;
}

struct profile *profile_read(struct profile_reader *reader, struct process *process,
                             unsigned options) {
    if (reader->uses_only_samples)
        return read_only_samples(reader, process, options);
    struct totals totals = totals_read(process, options & ~(unsigned)PROFILE_CPU_TIMES);
    warnings_of_totals(process, &totals, reader->table);
    bool ranks_functions =
        g_hash_table_contains(reader->runs_with_functions, process->run) || !reader->has_zones;
    bool merges = ranks_functions && process_was_sampled(process, NULL, NULL);
    reader->lacks_samples |= process->traces_functions && !merges;
    reader->has_sampled_functions |= process->traces_functions && merges;
    reader->has_unmerged_zones |= process->zones > 0 && !merges;

    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){process, totals.summary, reader, merges, map_new(g_free)};
    if (merges || options & PROFILE_CPU_TIMES)
        add_cpu_times(profile, options);
    if (merges && !reader->functions)
        reader->functions = functions_new(reader->catalog, true);
    if (merges)
        reader->samples += split_self_times(profile, reader->functions, options);
    return profile;
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    summary_free(profile->summary);
    g_hash_table_unref(profile->figures);
    g_free(profile);
}

static const struct function *function_of(const struct profile *profile, uint32_t id) {
    return profile->has_samples ? functions_get(profile->reader->functions, id) : NULL;
}

const struct site *profile_site(const struct profile *profile, uint32_t id) {
    const struct function *function = function_of(profile, id);
    if (!function && profile->has_samples)
        function = functions_of_zone(profile->reader->functions, id);
    return function ? &function->site : process_site(profile->process, id);
}

bool profile_picks_site(const struct profile *profile, uint32_t id) {
    const struct function *function = function_of(profile, id);
    return function ? function->is_picked : process_picks_site(profile->process, id);
}

enum source profile_source(const struct profile *profile, uint32_t id) {
    const struct function *function = function_of(profile, id);
    /* A forked child goes on in calls that its parent has counted, such as that of main(). */
    if (function)
        return function->has_zones && !function->has_gaps && profile->process->traces_functions
                   ? SOURCE_TRACED
                   : SOURCE_SAMPLED;
    if (untraced_cause(profile->process, id) != UNTRACED_BY_BUDGET)
        return SOURCE_TRACED;
    return profile->has_samples ? SOURCE_SAMPLED : SOURCE_DROPPED;
}

const struct profile_figures *profile_figures(const struct profile *profile,
                                              const struct site_stats *stats) {
    static const struct profile_figures none;
    return map_get(profile->figures, map_pair(stats->track, stats->site)) ?: &none;
}
