/* query: zones ranked by what they cost. */
#include "query/questions/ranking.h"

#include "base/map.h"
#include "base/text.h"
#include "query/answers.h"
#include "query/columns.h"
#include "query/global_sites.h"
#include "query/questions/over_time.h"
#include "query/values/ranking_by_value.h"
#include "query/values/value_groups.h"
#include "query/warnings.h"
#include "store/read/sampled_threads.h"
#include "store/where/conditions.h"
#include "table/top_n.h"

#define SORT_KEYS "self total count p99 max p50 p90"
#define SAMPLED_SORT_KEYS " self_cpu on_cpu blocked preempted"
#define GROUPINGS "zone thread process text attr:KEY"
enum zone_grouping { PER_ZONE, PER_THREAD, PER_PROCESS };

/* NEAR_OVERHEAD_FACTOR: a zone that lasts under this many times the cost of measuring it is mostly
 * overhead. */
enum { NEAR_OVERHEAD_FACTOR = 3, USUAL_ROWS = 20 };

struct ranking {
    enum zone_grouping grouping;
    struct global_sites *places;
    GHashTable *rows;   /* by group and place */
    GHashTable *groups; /* numbers, by process and track */
};

void ranked_free(void *row) {
    struct site_stats *stats = &((struct ranked *)row)->stats;
    histogram_clear(&stats->finished);
    histogram_clear(&stats->unfinished);
    g_free(row);
}

static uint32_t group_of(struct ranking *ranking, const struct process *process, uint32_t track) {
    uint64_t key = ranking->grouping == PER_ZONE ? 0 : map_pair((uint32_t)process->id, track);
    if (!map_get(ranking->groups, key))
        map_set(ranking->groups, key, GUINT_TO_POINTER(g_hash_table_size(ranking->groups) + 1));
    return GPOINTER_TO_UINT(map_get(ranking->groups, key));
}

static void add_figures(struct ranked *row, const struct profile_figures *figures) {
    row->has_cpu_times |= figures->has_cpu_times;
    row->has_self_cpu |= figures->has_self_cpu;
    row->cpu.on_cpu += figures->cpu.on_cpu;
    row->cpu.blocked += figures->cpu.blocked;
    row->cpu.preempted += figures->cpu.preempted;
    row->self_cpu += figures->self_cpu;
}

/* Most rows have one site_stats, whose histogram need not be copied. */
static void take_histogram(struct histogram *into, struct histogram *from) {
    if (!histogram_is_empty(into))
        return histogram_merge(into, from);
    *into = *from;
    *from = (struct histogram){0};
}

void ranked_take_stats(struct ranked *row, const struct process *process,
                       struct site_stats *stats) {
    row->zone_cost = MAX(row->zone_cost, process->zone_cost);
    for (int sum = 0; sum < STAT_SUMS; sum++)
        row->stats.sums[sum] += stats->sums[sum];
    take_histogram(&row->stats.finished, &stats->finished);
    take_histogram(&row->stats.unfinished, &stats->unfinished);
}

static void add_stats(struct ranking *ranking, const struct profile *profile,
                      struct site_stats *stats) {
    struct process *process = profile->process;
    const struct site *site = profile_site(profile, stats->site);
    uint64_t key = map_pair(group_of(ranking, process, stats->track),
                            global_sites_number(ranking->places, site));
    struct ranked *row = map_ensure(ranking->rows, key, sizeof(*row));
    row->site = site;
    row->source = MAX(row->source, profile_source(profile, stats->site));
    add_figures(row, profile_figures(profile, stats));
    row->group[0] = CELL_INT(process->pid);
    row->group[1] = CELL_STRING(process->name);
    if (ranking->grouping == PER_THREAD) {
        const struct track_info *track = process_track(process, stats->track);
        row->group[2] = CELL_INT(track->tid);
        row->group[3] = CELL_STRING(track->name);
    }
    ranked_take_stats(row, process, stats);
}

static int64_t suspended_of(const struct site_stats *stats) {
    return stats->sums[stats->sums[STAT_LATE] ? STAT_SUSPENDED : STAT_OUTERMOST_SUSPENDED];
}

/* Unfinished calls would skew the percentiles, so they stand in only when there are no others. */
static int64_t percentile_of(const struct site_stats *stats, unsigned percent) {
    bool none_finished = histogram_is_empty(&stats->finished);
    return histogram_percentile(none_finished ? &stats->unfinished : &stats->finished, percent);
}

static struct cell cell_if(bool is_known, int64_t value) {
    return is_known ? CELL_INT(value) : CELL_NONE;
}

/* Only a row that has every call has figures about calls. */
static struct cell cell_of(const struct ranked *row, enum sort_key key) {
    const struct site_stats *stats = &row->stats;
    static const unsigned percents[] = {
        [BY_P99] = 99, [BY_MAX] = 100, [BY_P50] = 50, [BY_P90] = 90};
    bool has_calls = row->source == SOURCE_TRACED, has_cpu = has_calls && row->has_cpu_times;
    return key == BY_SELF        ? CELL_INT(stats->sums[STAT_SELF])
           : key == BY_TOTAL     ? cell_if(row->source != SOURCE_DROPPED, site_stats_total(stats))
           : key == BY_COUNT     ? cell_if(has_calls, site_stats_count(stats))
           : key == BY_SELF_CPU  ? cell_if(row->has_self_cpu, row->self_cpu)
           : key == BY_ON_CPU    ? cell_if(has_cpu, row->cpu.on_cpu)
           : key == BY_BLOCKED   ? cell_if(has_cpu, row->cpu.blocked)
           : key == BY_PREEMPTED ? cell_if(has_cpu, row->cpu.preempted)
                                 : cell_if(has_calls, percentile_of(stats, percents[key]));
}

static int compare_values(struct cell a, struct cell b) {
    return a.type != b.type      ? (int)a.type - (int)b.type
           : a.type == CELL_TEXT ? g_strcmp0(a.text, b.text)
           : a.type == CELL_REAL ? (a.real > b.real) - (a.real < b.real)
                                 : (a.integer > b.integer) - (a.integer < b.integer);
}

static int compare_rows(gconstpointer left, gconstpointer right) {
    const struct ranked *a = *(struct ranked *const *)left, *b = *(struct ranked *const *)right;
    if (a->key != b->key)
        return a->key < b->key ? 1 : -1;
    int by_name = strcmp(a->site->name, b->site->name);
    return by_name ?: (int)a->site->line - (int)b->site->line ?: compare_values(a->group[0], b->group[0]);
}

/* A partial sort. Candidates gather at the front of @rows. Whenever there are twice as many as
 * @limit, they are sorted and the worse half is dropped. One comparison with the last row kept then
 * rejects most later rows. */
static void sort_first(void **rows, size_t count, size_t limit) {
    size_t candidates = 0;
    void *last_kept = NULL;
    for (size_t at = 0; at < count; at++) {
        void *row = rows[at];
        if (last_kept && compare_rows(&row, &last_kept) >= 0)
            continue;
        rows[at] = rows[candidates];
        rows[candidates++] = row;
        if (candidates / 2 == limit) {
            qsort(rows, candidates, sizeof(*rows), compare_rows);
            last_kept = rows[(candidates = limit) - 1];
        }
    }
    qsort(rows, candidates, sizeof(*rows), compare_rows);
}

int ranking_sort_key(const struct question *question, struct error *err) {
    return question_choice("sort", question->sort, SORT_KEYS, err);
}

GPtrArray *ranking_sort(GHashTable *rows, enum sort_key key, int64_t limit) {
    GPtrArray *sorted = g_ptr_array_new();
    MAP_FOR_EACH(struct ranked, row, rows) {
        struct cell sorted_by = cell_of(row, key);
        row->key = sorted_by.type == CELL_NULL ? -1 : sorted_by.integer;
        if (site_stats_count(&row->stats) > 0 || site_stats_total(&row->stats) > 0)
            g_ptr_array_add(sorted, row);
    }
    if (sorted->len > 0)
        sort_first(sorted->pdata, sorted->len, (size_t)limit);
    return sorted;
}

void ranking_add_columns(struct table *table, enum sort_key key) {
#define STYLE(sorted, otherwise) (key == (sorted) ? STYLE_BAR : (otherwise))
    TABLE_COLUMNS(table, {"label", "ZONE", .style = STYLE_FOR_PEOPLE}, {"name"}, {"file"}, {"line"},
                  SOURCE_COLUMNS, {"count", "CALLS", UNIT_COUNT, STYLE(BY_COUNT, 0)},
                  {"total_ns", "TOTAL", UNIT_DURATION, STYLE(BY_TOTAL, 0)},
                  {"self_ns", "SELF", UNIT_DURATION, STYLE(BY_SELF, 0)},
                  {"self_cpu_ns", key == BY_SELF_CPU ? "SELF CPU" : NULL, UNIT_DURATION,
                   STYLE_BAR | STYLE_LAST_KEY},
                  {"on_cpu_ns", "ON CPU", UNIT_DURATION, STYLE(BY_ON_CPU, STYLE_IF_ANY)},
                  {"blocked_ns", "BLOCKED", UNIT_DURATION, STYLE(BY_BLOCKED, STYLE_IF_ANY)},
                  {"preempted_ns", "PREEMPTED", UNIT_DURATION, STYLE(BY_PREEMPTED, STYLE_IF_ANY)},
                  {"min_ns", NULL, UNIT_DURATION},
                  {"p50_ns", "P50", UNIT_DURATION, STYLE(BY_P50, STYLE_OPTIONAL)},
                  {"p90_ns", key == BY_P90 ? "P90" : NULL, UNIT_DURATION, STYLE_BAR},
                  {"p99_ns", "P99", UNIT_DURATION, STYLE(BY_P99, STYLE_OPTIONAL)},
                  {"max_ns", "MAX", UNIT_DURATION, STYLE(BY_MAX, STYLE_OPTIONAL)},
                  {"running_ns", NULL, UNIT_DURATION},
                  {"running", "RUNNING", UNIT_DURATION, STYLE_FOR_PEOPLE | STYLE_IF_ANY},
                  {"open", "OPEN", UNIT_COUNT, STYLE_IF_ANY},
                  {"abandoned", "ABANDONED", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL},
                  {"category"}, {"near_overhead"}, WHERE_COLUMN);
#undef STYLE
}

static void add_group_columns(struct table *table, enum zone_grouping grouping) {
    if (grouping != PER_ZONE)
        TABLE_COLUMNS(table, {"pid", grouping == PER_PROCESS ? "PID" : NULL},
                      {"process", grouping == PER_PROCESS ? "PROCESS" : NULL});
    if (grouping == PER_THREAD)
        TABLE_COLUMNS(table, {"tid", "TID"}, {"thread", "THREAD"});
}

/* Returns whether the zone is near the cost of measuring it. */
static bool add_row(struct table *table, const struct ranked *row) {
    const struct site_stats *stats = &row->stats;
    const struct site *site = row->site;
    bool has_calls = row->source == SOURCE_TRACED;
    bool near = has_calls && !histogram_is_empty(&stats->finished) &&
                percentile_of(stats, 50) < NEAR_OVERHEAD_FACTOR * row->zone_cost;
    g_autofree char *label = g_strconcat(site->name, near ? " ~" : "", NULL);
    g_autofree char *place = place_label(site);
    int64_t running = site_stats_total(stats) - suspended_of(stats);
    bool has_value = g_str_equal(table_column(table, 0)->key, "value_label");
    g_autofree char *value = has_value ? call_value_text(row->group[0]) : NULL;
    struct cell cells[] = {
        CELL_STRING(value),
        CELL_STRING(label),
        CELL_STRING(site->name),
        CELL_STRING(site->file),
        CELL_INT(site->line),
        SOURCE_CELLS(row->source),
        cell_of(row, BY_COUNT),
        cell_of(row, BY_TOTAL),
        cell_of(row, BY_SELF),
        cell_of(row, BY_SELF_CPU),
        cell_of(row, BY_ON_CPU),
        cell_of(row, BY_BLOCKED),
        cell_of(row, BY_PREEMPTED),
        cell_if(has_calls, percentile_of(stats, 0)),
        cell_of(row, BY_P50),
        cell_of(row, BY_P90),
        cell_of(row, BY_P99),
        cell_of(row, BY_MAX),
        cell_if(row->source != SOURCE_DROPPED, running),
        suspended_of(stats) ? CELL_INT(running) : CELL_NONE,
        cell_if(has_calls, stats->sums[STAT_OPEN] + site_stats_open_spans(stats)),
        cell_if(has_calls, MAX(stats->sums[STAT_ABANDONED], 0)),
        CELL_STRING(site->category),
        CELL_BOOL(near),
        CELL_STRING(place),
        row->group[0],
        row->group[1],
        row->group[2],
        row->group[3],
    };
    table_add_row(table, cells + !has_value, table->columns->len);
    return near;
}

static void note_late_ends(struct table *table, GPtrArray *rows) {
    int noted = 0;
    POINTERS_FOR_EACH(const struct ranked, row, rows) {
        int64_t late = row->stats.sums[STAT_LATE];
        if (late && noted++ < 3)
            table_note(
                table, NOTE_MISTAKES,
                "'%s' ended out of order or on another thread %s %s. Its durations are true, "
                "but not its nesting; a span or a fiber would say what is meant.",
                row->site->name, text_count(late).text, text_plural(late, "time", "times"));
    }
}

static void note_open_spans(struct table *table, GPtrArray *rows) {
    int64_t open = 0;
    POINTERS_FOR_EACH(const struct ranked, row, rows)
        open += site_stats_open_spans(&row->stats);
    if (open)
        table_note(table, NOTE_LEFT_OUT, "%s %s not ended; a span's time counts only once it has.",
                   text_count(open).text, text_plural(open, "span has", "spans have"));
}

void ranking_add_rows(struct table *table, GPtrArray *rows, int64_t limit) {
    int64_t near_cost = 0;
    for (guint i = 0; i < rows->len && i < limit; i++) {
        const struct ranked *row = rows->pdata[i];
        if (add_row(table, row))
            near_cost = row->zone_cost;
    }
    if (near_cost)
        table_note(table, NOTE_NEAR_COST,
                   "~ marks zones whose time is near the cost of measuring them (%s).",
                   text_duration(near_cost).text);
    top_n_tell_count(table, rows->len, limit);
    note_late_ends(table, rows);
    note_open_spans(table, rows);
}

/* Among functions, they would crowd out the percentiles, and most rows would lack them. */
static void hide_cpu_columns(struct table *table) {
    static const char *const keys[] = {"on_cpu_ns", "blocked_ns", "preempted_ns"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_array_index(table->columns, struct column, table_find_column(table, keys[i])).title =
            NULL;
}

/* If the row with the most self time mostly waits, the two orders differ where it matters. */
static void note_waiting(struct table *table, GPtrArray *rows, enum sort_key key) {
    const struct ranked *longest = rows->pdata[0];
    POINTERS_FOR_EACH(const struct ranked, row, rows)
        if (row->stats.sums[STAT_SELF] > longest->stats.sums[STAT_SELF])
            longest = row;
    int64_t self = longest->stats.sums[STAT_SELF];
    if (!longest->has_cpu_times || longest->self_cpu >= self / 2 ||
        longest->cpu.blocked <= longest->cpu.preempted)
        return;
    if (key == BY_SELF)
        table_note(table, NOTE_DETAIL, "'%s' mostly waits; --sort self_cpu ranks by time on a CPU.",
                   longest->site->name);
    else
        table_note(table, NOTE_DETAIL, "'%s' waits for %s; --sort self ranks with the waits.",
                   longest->site->name, text_duration(self - longest->self_cpu).text);
}

static int answer_query(struct catalog *catalog, const struct question *question,
                        struct table *table, struct error *err) {
    if (question->every_ns)
        return over_time_answer(catalog, question, table, err);
    const char *attribute = value_groups_key(question->by);
    if (attribute)
        return ranking_by_value(catalog, question, attribute, table, err);
    int key, grouping;
    TRY(key = question_choice("sort", question->sort, SORT_KEYS SAMPLED_SORT_KEYS, err));
    TRY(grouping = question_choice("by", question->by, GROUPINGS, err));
    CLEANUP(profile_reader_free)
    struct profile_reader *reader = profile_reader_new(catalog, table);
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    g_autoptr(GHashTable) by_place = map_new(ranked_free);
    g_autoptr(GHashTable) groups = map_new(NULL);
    struct ranking ranking = {grouping, places, by_place, groups};
    bool has_samples = false;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        TRY(catalog_check(catalog, err));
        CLEANUP(profile_free)
        struct profile *profile = profile_read(
            reader, process, PROFILE_CPU_TIMES | (grouping == PER_THREAD ? TOTALS_BY_TRACK : 0));
        MAP_FOR_EACH(struct site_stats, stats, profile->summary->site_stats)
            if (profile_picks_site(profile, stats->site))
                add_stats(&ranking, profile, stats);
        has_samples |= profile->has_samples;
    }
    profile_reader_note(reader);
    /* Nobody chose these zones, so every idle thread has some that only wait. */
    if (!question->sort && profile_reader_has_function_cpu(reader))
        key = BY_SELF_CPU;
    if (key >= BY_SELF_CPU && !catalog_was_sampled(catalog))
        table_note(table, NOTE_DETAIL, "--sort %s needs a run that was recorded with --sample.",
                   question->sort);

    g_autoptr(GPtrArray) rows = ranking_sort(by_place, key, question_limit(question));
    ranking_add_columns(table, key);
    if (has_samples && key < BY_ON_CPU)
        hide_cpu_columns(table);
    add_group_columns(table, grouping);
    ranking_add_rows(table, rows, question_limit(question));
    if (rows->len == 0)
        warnings_explain_nothing(catalog, table, "zones", HOW_TO_RECORD_ZONES);
    else if (key == BY_SELF || !question->sort)
        note_waiting(table, rows, key);
    return 0;
}

const struct question_kind question_query = {
    .name = "query",
    .summary = "rank zones and functions; --sort self, self_cpu, total, count, p50, p90, p99, max, "
               "on_cpu, blocked or preempted; "
               "--by zone, thread, process, text or attr:KEY",
    .options = OPTIONS_OF_EVENTS "top sort by every",
    .examples = "profctl query --top 20\n"
                "profctl query --sort p99 --thread 'worker*' --since -10s\n"
                "profctl query --label service=shop --since 07:00 --until 08:00 --every 1min\n"
                "profctl query --zone request --by attr:route --where 'status>=500'\n"
                "profctl query --db game.profd --zone 'physics*' --format json\n"
                "profctl query --clickhouse http://HOST:8123 --by host --since -10m",
    .answer = answer_query,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_ZONES,
    .rows_on_a_terminal = USUAL_ROWS,
};
