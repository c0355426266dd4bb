#include "query/warnings.h"

#include "base/map.h"
#include "base/text.h"
#include "query/coverage.h"
#include "query/values/attribute_notes.h"
#include "store/db/schema.h"
#include "store/read/counts.h"
#include "store/read/process_names.h"
#include "store/read/provenance.h"

#include <inttypes.h>

enum { COMMAND_WIDTH = 40, PROCESSES_NAMED = 3 };

/* Returns the new total. */
static int64_t add_losses(struct catalog *catalog, int64_t lost[LOSS_KINDS]) {
    int64_t more[LOSS_KINDS], total = 0;
    catalog_count_losses(catalog, more);
    for (int kind = 0; kind < LOSS_KINDS; kind++)
        total += lost[kind] += more[kind];
    return total;
}

int64_t warnings_count_lost(struct catalog *catalog) {
    return add_losses(catalog, (int64_t[LOSS_KINDS]){0});
}

static bool is_in_state(const struct process *process, const char *state) {
    return strcmp(process->state, state) == 0;
}

void warnings_title(struct catalog *catalog, struct table *table) {
    warnings_title_with(catalog, (struct warnings_kept){0}, table);
}

void warnings_title_with(struct catalog *catalog, struct warnings_kept kept, struct table *table) {
    if (catalog->runs->len == 0)
        return;
    int64_t zones = kept.zones, processes = kept.processes + catalog->processes->len;
    bool running = false;
    const struct run *run = catalog->runs->pdata[0];
    g_autoptr(GHashTable) runs = map_new(NULL);
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        zones += process->zones;
        running |= is_in_state(process, PROCESS_RUNNING);
        g_hash_table_add(runs, (void *)(run = process->run));
    }
    g_autoptr(GString) title = g_string_new(NULL);
    int64_t n_runs = (catalog->filter.process || catalog->filter.labels) && processes
                         ? g_hash_table_size(runs)
                         : catalog->runs->len;
    n_runs = kept.runs ? kept.runs : n_runs;
    if (n_runs == 1) {
        const char *slash = memrchr(run->command, '/', strcspn(run->command, " "));
        bool too_long = slash && strlen(run->command) > COMMAND_WIDTH;
        g_autofree char *safe = text_for_terminal(run->name[0] ? run->name
                                                  : too_long   ? slash + 1
                                                               : run->command);
        g_autofree char *command = text_clip(safe, COMMAND_WIDTH, FALSE);
        g_string_printf(title, "run %" PRId64 ": %s; %s%s", run->id, command,
                        text_duration(run->end - run->start).text, running ? " so far" : "");
        table_set_field(table, "run", CELL_INT(run->id));
    } else {
        g_string_printf(title, "%" PRId64 " runs", n_runs);
    }
    if (processes > 1)
        g_string_append_printf(title, "; %" PRId64 " processes", processes);
    g_string_append_printf(title, "; %s %s; %s lost", text_count(zones).text,
                           text_plural(zones, "zone", "zones"),
                           text_count(add_losses(catalog, kept.lost)).text);
    overhead_describe(overhead_add(kept.overhead, catalog), title);
    table_set_title(table, "%s", title->str);
}

/* Returns whether any of the losses spoils the answer. */
static bool note_losses(struct catalog *catalog, int64_t lost[LOSS_KINDS],
                        struct warning_rules rules, struct table *table) {
    int64_t total = add_losses(catalog, lost);
    table_set_field(table, "lost", CELL_INT(total));
    g_autoptr(GString) list = g_string_new(NULL);
    bool spoils = false,
         by_zone = catalog->filter.name || catalog->filter.category || catalog->filter.where;
    /* Attributes and the ends of spans count as LOSS_OTHER. */
    unsigned spoiling =
        rules.inexact_after | by_zone << LOSS_ZONES | (catalog->conditions != NULL) << LOSS_OTHER;
    for (unsigned each = 0; each < LOSS_KINDS; each++) {
        if (lost[each])
            g_string_append_printf(list, "%s%s: %s", list->len ? ", " : "", loss_kind_name(each),
                                   text_count(lost[each]).text);
        spoils |= lost[each] && spoiling >> each & 1;
    }
    if (lost[LOSS_SAMPLES])
        note_set(
            table_note_at(table, spoiling >> LOSS_SAMPLES & 1 ? NOTE_INEXACT : NOTE_INFO, NOTE_LOST,
                          "The kernel dropped %s samples or context switches, which came faster "
                          "than they were read. A lower rate or --no-switches makes fewer.",
                          text_count(lost[LOSS_SAMPLES]).text),
            loss_kind_name(LOSS_SAMPLES), lost[LOSS_SAMPLES]);
    if (total == lost[LOSS_SAMPLES])
        return spoils;
    struct note *note =
        table_note_at(table, spoils ? NOTE_INEXACT : NOTE_INFO, NOTE_LOST,
                      "%s were lost (%s). Unless they came from signal handlers, a larger "
                      "PROFD_MEMORY or PROFD_ON_FULL=wait keeps them.",
                      spoils ? "events" : "Events", list->str);
    for (unsigned each = 0; each < LOSS_KINDS; each++)
        if (lost[each] && each != LOSS_SAMPLES)
            note_set(note, loss_kind_name(each), lost[each]);
    return spoils;
}

static struct note *set_process(struct note *note, const struct process *process) {
    return note_set(note_set(note, "run", process->run->id), "pid", process->pid);
}

static void set_range(struct note *note, const struct run *run, struct time_range range) {
    note_set(note, "start_ns", MAX(range.start - run->start, 0));
    note_set(note, "end_ns", range.end - run->start);
}

static void name_unfinished(struct catalog *catalog, int64_t *count, struct table *table) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        bool unfinished =
            is_in_state(process, PROCESS_INCOMPLETE) || is_in_state(process, PROCESS_CUT_OFF);
        if (unfinished && process->until > process->end && ++*count <= PROCESSES_NAMED)
            set_process(table_note_inexact(table, NOTE_UNFINISHED,
                                           "the recording of %s (pid %" PRId64 ") is %s: %s.",
                                           process->name, process->pid, process->state,
                                           process->cause),
                        process);
    }
}

static bool note_unfinished(struct catalog *catalog, int64_t count, struct table *table) {
    name_unfinished(catalog, &count, table);
    if (count > PROCESSES_NAMED)
        note_suggest(table_note(table, NOTE_UNFINISHED, "So are those of %s more; see",
                                text_count(count - PROCESSES_NAMED).text),
                     "processes");
    return count > 0;
}

static char *describe_range(const struct run *run, struct time_range range) {
    return g_strdup_printf("from %s to %s", text_duration(MAX(range.start - run->start, 0)).text,
                           text_duration(range.end - run->start).text);
}

static bool note_trimmed(struct catalog *catalog, struct table *table) {
    bool inexact = catalog->status.trimmed.set;
    if (inexact) {
        g_autofree char *range = catalog->runs->len == 1 ? describe_range(catalog->runs->pdata[0],
                                                                          catalog->status.trimmed)
                                                         : g_strdup("in part of the range");
        struct note *note =
            table_note_inexact(table, NOTE_TRIMMED,
                               "retention has taken single events %s; this rests on those that are "
                               "left. Summaries still serve `tree` and",
                               range);
        note_suggest(note, "query");
        if (catalog->runs->len == 1)
            set_range(note, catalog->runs->pdata[0], catalog->status.trimmed);
    }
    return inexact;
}

static bool note_forgotten_run(struct catalog *catalog, struct table *table) {
    POINTERS_FOR_EACH(const struct run, run, catalog->runs) {
        if (!run->forgotten || catalog_since(catalog, run) > run->forgotten)
            continue;
        struct note *note = table_note_inexact(
            table, NOTE_TRIMMED,
            "some of what run %" PRId64 " recorded before %s is no longer stored.", run->id,
            text_duration(run->forgotten - run->start).text);
        set_range(note_set(note, "run", run->id), run, (struct time_range){.end = run->forgotten});
        return true;
    }
    return false;
}

static bool note_folded_names(struct catalog *catalog, struct table *table) {
    int64_t count = 0;
    const struct process *first = NULL;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (process_names_count_folded(catalog->database, process->id) && count++ == 0)
            first = process;
    if (!first)
        return false;
    struct note *note = table_note_inexact(
        table, NOTE_NAMES_FOLDED,
        "%s (pid %" PRId64 ") reached its quota of names%s. Later names were "
        "folded into their sites, as \"" SITE_FOLDED_NAME "\"; their events still count there. See",
        first->name, first->pid, count > 1 ? ", as did other processes" : "");
    note_suggest(set_process(note, first), "mistakes");
    return true;
}

static int64_t count_clock_steps(struct catalog *catalog) {
    int64_t steps = 0;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        steps += process->clock_steps;
    return steps;
}

static bool note_clocks(int64_t steps, struct table *table) {
    if (steps)
        note_set(table_note_inexact(table, NOTE_CLOCK_JUMP,
                                    "the clock jumped %s %s, so the zones around each jump have "
                                    "the wrong length.",
                                    text_count(steps).text, text_plural(steps, "time", "times")),
                 "count", steps);
    return steps > 0;
}

void warnings_of_found_mistakes(struct table *table, enum mistake mistake, int64_t count) {
    if (!count)
        return;
    struct note *note = table_note(table, NOTE_MISTAKES, "%s %s (%s); see", text_count(count).text,
                                   mistake_name(mistake), mistake_advice(mistake));
    note_suggest(note_set(note, mistake_name(mistake), count), "mistakes");
}

static void note_mistakes(struct catalog *catalog, unsigned kinds, struct table *table) {
    int64_t counts[MISTAKES] = {0};
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        g_autoptr(GArray) mistakes = counts_mistakes(process);
        ARRAY_FOR_EACH(const struct mistake_count, mistake, mistakes)
            if (mistake->kind < MISTAKES && kinds >> mistake->kind & 1)
                counts[mistake->kind] += mistake->count;
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned kind = 0; kind < MISTAKES; kind++)
        if (counts[kind])
            g_string_append_printf(list, "%s%s %s", list->len ? ", " : "",
                                   text_count(counts[kind]).text, mistake_name(kind));
    if (!list->len)
        return;
    struct note *note =
        table_note(table, NOTE_MISTAKES, "The program made mistakes (%s); see", list->str);
    for (unsigned kind = 0; kind < MISTAKES; kind++)
        if (counts[kind])
            note_set(note, mistake_name(kind), counts[kind]);
    note_suggest(note, "mistakes");
}

bool warnings_of_damage(const struct catalog *catalog, struct table *table) {
    unsigned damaged = g_hash_table_size(catalog->status.damage);
    if (damaged)
        note_set(table_note_inexact(table, NOTE_DAMAGED, "%u damaged %s of the store %s skipped.",
                                    damaged, text_plural(damaged, "chunk", "chunks"),
                                    text_plural(damaged, "was", "were")),
                 "count", damaged);
    return damaged > 0;
}

void warnings_keep(struct catalog *catalog, struct warnings_kept *kept, struct table *table) {
    kept->processes += catalog->processes->len;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        kept->zones += process->zones;
    add_losses(catalog, kept->lost);
    name_unfinished(catalog, &kept->unfinished, table);
    kept->has_forgotten_run = kept->has_forgotten_run || note_forgotten_run(catalog, table);
    kept->has_folded_names = kept->has_folded_names || note_folded_names(catalog, table);
    kept->clock_steps += count_clock_steps(catalog);
    kept->overhead = overhead_add(kept->overhead, catalog);
    overhead_note_untraced(catalog, table, false);
}

void warnings_add(struct catalog *catalog, struct warning_rules rules, struct table *table) {
    warnings_add_with(catalog, (struct warnings_kept){0}, rules, table);
}

void warnings_add_with(struct catalog *catalog, struct warnings_kept kept,
                       struct warning_rules rules, struct table *table) {
    if (rules.notes_mistakes)
        note_mistakes(catalog, rules.notes_mistakes, table);
    if (catalog->conditions) {
        attribute_notes_of_filter(catalog, table);
        warnings_of_short_zones(catalog, table, true);
    }
    bool inexact = note_losses(catalog, kept.lost, rules, table);
    inexact |= note_unfinished(catalog, kept.unfinished, table);
    inexact |= note_trimmed(catalog, table);
    inexact |= kept.has_forgotten_run || note_forgotten_run(catalog, table);
    inexact |= kept.has_folded_names || note_folded_names(catalog, table);
    inexact |= warnings_of_damage(catalog, table);
    bool about_zones = rules.inexact_after >> LOSS_ZONES & 1;
    overhead_report(overhead_add(kept.overhead, catalog), about_zones, table);
    if (about_zones)
        overhead_note_untraced(catalog, table, false);
    coverage_note(catalog, table);
    inexact |= note_clocks(kept.clock_steps + count_clock_steps(catalog), table);
    struct cell exact = table_get_field(table, "exact");
    inexact |= exact.type != CELL_NULL && !exact.integer;
    table_set_field(table, "exact", CELL_BOOL(!inexact));
}

bool warnings_has_filters(const struct catalog *catalog) {
    const struct filter *filter = &catalog->filter;
    return filter->process || filter->thread || filter->name || filter->category ||
           filter->labels || filter->where || filter->since.set || filter->until.set ||
           filter->miss;
}

static void note_no_match(struct catalog *catalog, struct table *table, const char *things) {
    const struct filter *filter = &catalog->filter;
    const struct run *run = catalog->runs->pdata[0];
    if (catalog->runs->len == 1 && filter->since.set && !filter->since.from_end &&
        !filter->since.is_clock && filter->since.ns > run->end - run->start)
        table_note(table, NOTE_EMPTY,
                   "No %s match the filters: --since is past the run's end, at %s.", things,
                   text_duration(run->end - run->start).text);
    else if (!filter->where && (filter->name || filter->category || filter->thread))
        table_note(table, NOTE_EMPTY,
                   "No %s match the filters. Try fewer of them, or a glob such as '*name*'.",
                   things);
    else
        table_note(table, NOTE_EMPTY, "No %s match the filters. Try fewer of them.", things);
}

static void note_no_process(const struct filter *filter, struct table *table) {
    bool by_clock = filter_has_clock_time(filter);
    struct note *note =
        table_note(table, NOTE_EMPTY, "No %sprocess%s%s was recorded%s; see",
                   filter->process || filter->thread ? "such " : "", filter->labels ? " with " : "",
                   filter->labels ? filter->labels : "", by_clock ? " at that time" : "");
    note_suggest(note, by_clock ? "runs" : "processes", by_clock ? NULL : "--all");
}

void warnings_explain_nothing(struct catalog *catalog, struct table *table, const char *things,
                              const char *how) {
    const struct filter *filter = &catalog->filter;
    if (catalog->newest_run && catalog->processes->len == 0 &&
        (filter->labels || filter_has_clock_time(filter)))
        note_no_process(filter, table);
    else if (catalog->runs->len == 0)
        table_note(table, NOTE_EMPTY, NOTHING_RECORDED);
    else if (catalog->processes->len == 0 && filter->process)
        note_suggest(table_note(table, NOTE_EMPTY, "No process matches '%s'; see", filter->process),
                     "processes", filter->run ? NULL : "--all");
    else if (catalog->processes->len == 0)
        table_note(
            table, NOTE_EMPTY,
            "No process of this run sent an event: it has no instrumentation, was built with "
            "PROFD_DISABLE, ran with PROFD_ENABLE=0, or had its environment cleared. %s",
            how);
    else if (warnings_has_filters(catalog))
        note_no_match(catalog, table, things);
    else
        table_note(table, NOTE_EMPTY, "No %s were recorded. %s", things, how);
}

/* Limits the processes that get a note of one kind, since a long list would bury the answer. */
static bool may_note_another_process(struct table *table, enum note_code code) {
    int noted = 0;
    POINTERS_FOR_EACH(const struct note, note, table->notes)
        noted += note->code == code;
    if (noted >= PROCESSES_NAMED && !table_has_note(table, NOTE_MORE_NOTES))
        table_note(table, NOTE_MORE_NOTES,
                   "More processes than those named have notes like these.");
    return noted < PROCESSES_NAMED;
}

static void note_what_is_left(const struct process *process, const struct totals *totals,
                              struct table *table) {
    if (totals->forgotten.set || totals->reaches_past_range)
        table_set_field(table, "exact", CELL_BOOL(false));
    if (totals->forgotten.set && may_note_another_process(table, NOTE_TRIMMED)) {
        g_autofree char *range = describe_range(process->run, totals->forgotten);
        struct note *note =
            table_note_inexact(table, NOTE_TRIMMED,
                               "retention has taken even summaries of %s (pid %" PRId64
                               ") %s; this counts what is left.",
                               process->name, process->pid, range);
        set_range(set_process(note, process), process->run, totals->forgotten);
    }
    if (totals->summarised.set && may_note_another_process(table, NOTE_TRIMMED)) {
        g_autofree char *range = describe_range(process->run, totals->summarised);
        struct note *note = table_note_at(
            table, totals->reaches_past_range ? NOTE_INEXACT : NOTE_INFO, NOTE_TRIMMED,
            "%s has taken single events of %s (pid %" PRId64
            ") %s; this rests on their summaries%s.",
            totals->reaches_past_range ? "retention" : "Retention", process->name, process->pid,
            range, totals->reaches_past_range ? ", which reach past the range asked for" : "");
        set_range(set_process(note, process), process->run, totals->summarised);
    }
}

void warnings_of_totals(const struct process *process, const struct totals *totals,
                        struct table *table) {
    note_what_is_left(process, totals, table);
    if (totals->counts_from_reset && may_note_another_process(table, NOTE_RESET)) {
        struct note *note = table_note(
            table, NOTE_RESET,
            "%s (pid %" PRId64 ") counts from its reset at %s; --since 0 shows all.", process->name,
            process->pid, text_duration(process->reset - process->run->start).text);
        note_set(set_process(note, process), "time_ns", process->reset - process->run->start);
    }
    if (totals->misses_short_zones)
        table_set_field(table, "exact", CELL_BOOL(false));
    if (totals->misses_short_zones && may_note_another_process(table, NOTE_SHORT_ZONES)) {
        struct note *note = table_note_inexact(
            table, NOTE_SHORT_ZONES,
            "near the ends of this range, %s (pid %" PRId64 ") counts only zones of "
            "%s or more.",
            process->name, process->pid, text_duration(process->min_duration).text);
        note_set(set_process(note, process), "min_duration_ns", process->min_duration);
    }
}

void warnings_of_periods(struct catalog *catalog, bool has_gap, struct table *table) {
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        bool was_reset = totals_usual_range(process).since != process->since;
        warnings_of_totals(process, &(struct totals){.counts_from_reset = was_reset}, table);
    }
    /* Under --where a gap is one of single events, which warnings_add() notes. */
    if (!has_gap || catalog->conditions)
        return;
    table_set_field(table, "exact", CELL_BOOL(false));
    table_note_inexact(table, NOTE_TRIMMED,
                       "retention has taken even summaries of a part of this time; this counts "
                       "what is left.");
}

static bool has_lost(struct catalog *catalog, enum loss_kind kind) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (counts_has_lost(process, kind, process->until))
            return true;
    return false;
}

void warnings_of_lost_halves(struct catalog *catalog, struct table *table, enum loss_kind kind,
                             const char *consequence) {
    if (!has_lost(catalog, kind))
        return;
    table_set_field(table, "exact", CELL_BOOL(false));
    table_note_inexact(table, NOTE_LOST, "%s.", consequence);
}

void warnings_of_zone_paths(struct catalog *catalog, struct table *table) {
    warnings_of_lost_halves(catalog, table, LOSS_ZONES, "zones were lost, so paths may be short");
    warnings_of_short_zones(catalog, table, false);
}

void warnings_of_short_zones(struct catalog *catalog, struct table *table, bool spoils) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        if (!process->min_duration)
            continue;
        if (spoils)
            table_set_field(table, "exact", CELL_BOOL(false));
        struct note *note = table_note_at(
            table, spoils ? NOTE_INEXACT : NOTE_INFO, NOTE_SHORT_ZONES,
            "%s shorter than %s were not stored individually, and may be missing here.",
            spoils ? "zones" : "Zones", text_duration(process->min_duration).text);
        note_set(set_process(note, process), "min_duration_ns", process->min_duration);
        return;
    }
}

bool warnings_may_have_past(const struct process *process) {
    return !process->run->recorded || provenance_may_be_fork(process);
}

void warnings_of_past(struct table *table, const struct process *process, bool shows,
                      const char *what) {
    if (shows)
        table_set_field(table, "exact", CELL_BOOL(false));
    struct note *note = table_note_at(
        table, shows ? NOTE_INEXACT : NOTE_INFO, NOTE_JOINED_LATE,
        "%s (pid %" PRId64 ") may %s. %s before then are not counted%s.", process->name,
        process->pid, process->run->recorded ? "be a fork" : "have joined late, or be a fork", what,
        shows ? ", so what is unmatched may be no mistake" : "");
    set_process(note, process);
}
