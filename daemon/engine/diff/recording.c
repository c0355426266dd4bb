#include "diff/recording.h"

#include "base/map.h"
#include "query/answers.h"
#include "query/warnings.h"
#include "store/db/schema.h"
#include "store/read/untraced.h"

#include <inttypes.h>

static void add_stats(struct side *side, unsigned repeat, const struct profile *profile,
                      const struct site_stats *stats) {
    const struct profile_figures *sampled = profile_figures(profile, stats);
    struct side_figures figures = {
        site_stats_count(stats), site_stats_total(stats), stats->sums[STAT_SELF], stats->finished,
        sampled->samples,        sampled->self_variance,  sampled->total_variance};
    if (figures.count <= 0 && figures.total <= 0)
        return;
    struct side_zone *zone = side_add(side, repeat, profile_site(profile, stats->site), &figures);
    zone->is_control = !profile_picks_site(profile, stats->site);
    enum source source = profile_source(profile, stats->site);
    /* `query` shows what was recorded of a zone that was switched off, but no gate may trust it. */
    if (source == SOURCE_TRACED && untraced_cause(profile->process, stats->site))
        source = SOURCE_DROPPED;
    zone->source = MAX(zone->source, source);
}

static void add_process(struct side *side, unsigned repeat, struct profile_reader *reader,
                        struct process *process, struct table *warnings) {
    CLEANUP(profile_free) struct profile *profile = profile_read(reader, process, 0);
    MAP_FOR_EACH(const struct site_stats, stats, profile->summary->site_stats)
        add_stats(side, repeat, profile, stats);
    side->zone_cost = MAX(side->zone_cost, process->zone_cost);
    /* The command's own signal is the side's failure. */
    bool has_died = strcmp(process->state, PROCESS_VANISHED) == 0 ||
                    (strcmp(process->state, PROCESS_KILLED) == 0 && !process->run->signal);
    side->has_crash |= has_died && process->until > process->end;
    if (strcmp(process->state, PROCESS_RUNNING) == 0 && process->until > process->end)
        table_note_inexact(warnings, NOTE_UNFINISHED, "%s (pid %" PRId64 ") is still running.",
                           process->name, process->pid);
}

static void note_ending(struct side *side, const struct run *run, struct table *warnings) {
    if (run->recorded && !run->finished)
        table_note_inexact(warnings, NOTE_UNFINISHED,
                           "the command of run %" PRId64 " was not seen to end.", run->id);
    else if (!side->failure && run->signal)
        side->failure = g_strdup_printf("signal %d", run->signal);
    else if (!side->failure && run->exit_status)
        side->failure = g_strdup_printf("status %d", run->exit_status);
}

/* Returns whether the filter picks any process, or -errno. */
static int add_repeat(struct side *side, struct database *database, const struct filter *filter,
                      struct error *err) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, database, filter, err));
    catalog->status.interrupted = side->interrupted;
    catalog->status.interrupted_data = side->interrupted_data;
    CLEANUP(table_free) struct table *warnings = table_new(NULL);
    CLEANUP(profile_reader_free)
    struct profile_reader *reader = profile_reader_new(catalog, warnings);
    if (side->is_of_samples)
        profile_reader_use_only_samples(reader);
    unsigned repeat = side->n_repeats++;
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        add_process(side, repeat, reader, process, warnings);
    profile_reader_note(reader);
    POINTERS_FOR_EACH(const struct run, run, catalog->runs) {
        note_ending(side, run, warnings);
        g_array_append_vals(side->runs, &run->id, 1);
    }
    if (side->zones->len == 0 && side->is_of_samples)
        warnings_explain_nothing(catalog, warnings, "samples",
                                 "Take some with `profctl record --sample`.");
    else if (side->zones->len == 0)
        warnings_explain_nothing(catalog, warnings, "zones", HOW_TO_RECORD_ZONES);
    /* Lost samples would pass for a function that has become faster. */
    warnings_add(catalog,
                 warning_rules_of(side->is_of_samples ? &question_samples : &question_query),
                 warnings);
    side_take_warnings(side, warnings);
    TRY(catalog_check(catalog, err));
    return catalog->processes->len > 0;
}

int recording_read(struct side *side, struct database *database, const struct filter *filter,
                   bool alone, struct error *err) {
    int64_t recording = alone ? 0 : recording_of_run(database, filter->run), empty_run = 0;
    if (!recording) {
        TRY(add_repeat(side, database, filter, err));
        return 0;
    }
    struct filter repeat = *filter;
    repeat.run = 0;
    while ((repeat.run = recording_next_run(database, recording, repeat.run))) {
        int has_processes;
        TRY(has_processes = add_repeat(side, database, &repeat, err));
        empty_run = has_processes ? empty_run : repeat.run;
    }
    /* A run without those processes would count as a repeat that took no time. */
    if (empty_run && side->zones->len) {
        g_autofree char *doubt = g_strdup_printf(
            "run %" PRId64 " lacks the processes that other repeats have.", empty_run);
        side_doubt(side, NOTE_EMPTY, doubt);
    }
    return database_check(database, err);
}

/* The name of a picked zone of @other that is not among @names, or NULL. */
static const char *zone_not_among(const struct side *other, GHashTable *names) {
    POINTERS_FOR_EACH(const struct side_zone, zone, other->zones)
        if (!zone->is_control && !g_hash_table_contains(names, zone->site.name))
            return zone->site.name;
    return NULL;
}

/* A recording supersedes earlier ones of the same command. But a run of another command may be a
 * second benchmark, and the gate must not pass as though it had judged that benchmark's zones. */
static int look_at_other_commands(struct side *side, struct database *database,
                                  const struct filter *filter, struct error *err) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    POINTERS_FOR_EACH(const struct side_zone, zone, side->zones)
        g_hash_table_add(names, (void *)zone->site.name);
    g_autoptr(GArray) runs =
        recordings_of_other_commands(database, recording_of_run(database, filter->run));
    struct filter of_other = *filter;
    for (guint i = 0; i < runs->len && !side->zones_left_out; i++) {
        CLEANUP(side_free) struct side *other = side_new("");
        other->is_of_samples = side->is_of_samples;
        of_other.run = g_array_index(runs, int64_t, i);
        TRY(add_repeat(other, database, &of_other, err));
        const char *name = zone_not_among(other, names);
        if (!name)
            continue;
        side->zones_left_out = g_strdup_printf(
            "Run %" PRId64 " is of another command, and has zones that are not compared, such as "
            "'%s'. Pick a program with --process, or give each a file of its own.",
            of_other.run, name);
    }
    return database_check(database, err);
}

int recording_read_file(struct side *side, struct database *database, const struct filter *filter,
                        struct error *err) {
    struct filter newest = *filter;
    newest.run = recordings_newest_run(database, filter->process);
    side->runs_left_out =
        recordings_count_other_runs(database, recording_of_run(database, newest.run));
    if (side->runs_left_out) {
        g_autofree char *sentence = g_strdup_printf(
            "Only the recording that ends with run %" PRId64 " is compared. Runs count together "
            "if one `profctl record --repeat` made them. For the others, see",
            newest.run);
        CLEANUP(note_free) struct note *note = note_new(NOTE_INFO, NOTE_LEFT_OUT, sentence);
        side_add_note(side, note_suggest(note, "runs"));
    }
    TRY(recording_read(side, database, &newest, false, err));
    return look_at_other_commands(side, database, &newest, err);
}
