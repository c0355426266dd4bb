#include "query/questions/activity.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "base/text.h"
#include "query/answers.h"
#include "query/columns.h"
#include "query/locks/deadlocks.h"
#include "query/warnings.h"
#include "store/db/schema.h"
#include "store/read/chunks.h"
#include "store/read/counts.h"

#include <math.h>

#define USUAL_SPAN_NS INT64_C(5000000000)
#define VITAL_CPU "process.cpu"
#define VITAL_RSS "process.rss"
/* In a list of keys, this marks where a zone's rates go. */
#define RATES "rates"
enum { MAX_PATHS = 2000, MAX_ROWS = 200, VITALS_SEARCHED = 256 };

static bool is_running(const struct process *process) {
    return strcmp(process->state, PROCESS_RUNNING) == 0;
}

/* If the process is younger than the time covered, its rates are over its own lifetime. */
static double per_second(const struct process *process, int64_t amount) {
    int64_t span = process->end - MAX(process->start, process->since);
    return span > 0 ? (double)amount * 1e9 / (double)span : 0;
}

static struct cell rounded(double value) {
    return value < 100 ? CELL_DOUBLE(round(value * 10) / 10) : CELL_INT(llround(value));
}

/* Passes on some of another question's columns, and for zones adds their rates. */
struct column_filter {
    struct sink sink;
    struct catalog *catalog;
    struct table *out;
    const char *keys;
    GArray *places;    /* of the kept columns in the source; -1 for the rates */
    bool hides_vitals; /* which the pane of processes has */
};

/* A key that ends in '?' is for wide screens, and one that ends in '-' for programs alone. */
static void choose_columns(struct column_filter *column_filter, const struct table *source) {
    g_auto(GStrv) keys = g_strsplit(column_filter->keys, " ", -1);
    for (char **key = keys; *key; key++) {
        size_t length = strcspn(*key, "?-");
        char mark = (*key)[length];
        (*key)[length] = '\0';
        int place = table_find_column(source, *key);
        g_array_append_val(column_filter->places, place);
        if (place < 0) {
            g_assert(strcmp(*key, RATES) == 0);
            TABLE_COLUMNS(column_filter->out, {"per_second"}, {"self_share"},
                          {"rate", "CALLS/S", UNIT_COUNT, STYLE_FOR_PEOPLE},
                          {"percent", "SELF %", UNIT_COUNT, STYLE_FOR_PEOPLE});
            continue;
        }
        struct column column = *table_column(source, place);
        bool is_owner = strcmp(*key, "pid") == 0 || strcmp(*key, "process") == 0;
        if (mark == '-' || (is_owner && column_filter->catalog->processes->len < 2))
            column.title = NULL;
        column.style =
            (column.style & ~(unsigned)STYLE_OPTIONAL) | (mark == '?' ? STYLE_OPTIONAL : 0);
        table_add_columns(column_filter->out, &column, 1);
    }
}

/* After an exec, the later image stands for the pid. */
static const struct process *process_with_pid(const struct catalog *catalog, int64_t pid) {
    guint place = catalog->processes->len - 1;
    while (place > 0 && ((struct process *)catalog->processes->pdata[place])->pid != pid)
        place--;
    return catalog->processes->pdata[place];
}

static void add_rates(GArray *cells, const struct catalog *catalog, const struct table *source,
                      size_t row) {
#define NUMBER(key) table_get(source, row, key).integer
    const struct process *process = process_with_pid(catalog, NUMBER("pid"));
    double rate = per_second(process, NUMBER("count") - NUMBER("open"));
    double share = per_second(process, NUMBER("self_ns")) / 1e9;
#undef NUMBER
    bool has_count = table_get(source, row, "count").type != CELL_NULL;
    const struct cell rates[] = {has_count ? CELL_DOUBLE(rate) : CELL_NONE, CELL_DOUBLE(share),
                                 has_count ? rounded(rate) : CELL_NONE, rounded(100 * share)};
    g_array_append_vals(cells, rates, G_N_ELEMENTS(rates));
}

static int take_filtered(struct sink *sink, const struct table *source, bool last) {
    (void)last;
    struct column_filter *column_filter = (struct column_filter *)sink;
    if (column_filter->places->len == 0)
        choose_columns(column_filter, source);
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    for (size_t row = 0; row < table_rows(source); row++) {
        const char *name = table_get(source, row, "name").text;
        if (column_filter->hides_vitals &&
            (strcmp(name, VITAL_CPU) == 0 || strcmp(name, VITAL_RSS) == 0))
            continue;
        g_array_set_size(cells, 0);
        ARRAY_FOR_EACH(const int, place, column_filter->places) {
            if (*place < 0)
                add_rates(cells, column_filter->catalog, source, row);
            else
                g_array_append_vals(cells, table_cell(source, row, *place), 1);
        }
        table_add_row(column_filter->out, (const struct cell *)cells->data, cells->len);
    }
    return column_filter->out->failure;
}

/* Most notes give advice about flags, or frame numbers, which here do not count from the run's
 * start. And a free or a release is unmatched here if its other half was before the range. */
static bool is_for_live_view(const struct note *note, const struct table *source) {
    return note->code != NOTE_MISTAKES && note->code != NOTE_JOINED_LATE &&
           (source->rows_added == 0 || note->severity == NOTE_INEXACT ||
            note->code == NOTE_NEAR_COST);
}

static int add_filtered(struct catalog *catalog, const struct question *question, const char *keys,
                        struct table *table, struct error *err) {
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
    struct column_filter column_filter = {
        {take_filtered}, catalog,
        table,           keys,
        places,          question->kind == &question_plots && !question->filter.name};
    CLEANUP(table_free) struct table *source = table_new(&column_filter.sink);
    TRY(question->kind->answer(catalog, question, source, err));
    table_finish(source);
    POINTERS_FOR_EACH(const struct note, note, source->notes)
        if (is_for_live_view(note, source))
            table_add_note(table, note);
    if (table->rows_added == 0 && source->rows_added > 0)
        table_note(table, NOTE_EMPTY, "No values were plotted. Add some with PROFD_PLOT.");
    ARRAY_FOR_EACH(const struct field, field, source->fields)
        if (!column_filter.hides_vitals || strcmp(field->key, "rows_available") != 0)
            table_set_field(table, field->key, field->value);
    return 0;
}

struct vitals {
    struct cell cpu, rss;
    int chunks_searched;
};

static void read_vitals_in(struct process *process, struct segment *segment,
                           struct vitals *vitals) {
    __attribute__((cleanup(zone_tracker_clear))) struct zone_tracker zone_tracker;
    zone_tracker_init(&zone_tracker);
    if (!segment_start(segment, &zone_tracker))
        return;
    for (struct event event; segment_read_event(segment, &event) > 0;) {
        const char *name = event.type == EVENT_PLOT ? process_site(process, event.site)->name : "";
        if (strcmp(name, VITAL_CPU) == 0)
            vitals->cpu = rounded(event_plot_value(&event));
        else if (strcmp(name, VITAL_RSS) == 0)
            vitals->rss = CELL_INT(event.a);
    }
}

static bool search_for_vitals(struct process *process, const struct chunk_times *chunk,
                              void *data) {
    struct vitals *vitals = data;
    struct scan_status *status = &process->catalog->status;
    CLEANUP(chunk_reader_free)
    struct chunk_reader *directory = chunks_open(status, chunk->id, true);
    for (uint32_t i = 0; directory && i < directory->n_segments; i++) {
        CLEANUP(chunk_reader_free)
        struct chunk_reader *reader =
            directory->segments[i].track == 0 ? chunks_open(status, chunk->id, false) : NULL;
        if (reader && i < reader->n_segments)
            read_vitals_in(process, &reader->segments[i], vitals);
    }
    return vitals->rss.type == CELL_NULL && ++vitals->chunks_searched < VITALS_SEARCHED;
}

static int64_t count_ended_zones(struct process *process) {
    CLEANUP(summary_free) struct summary *summary = totals_read(process, 0).summary;
    int64_t count = 0;
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
        if (process_picks_site(process, stats->site))
            count += stats->sums[STAT_COUNT] - stats->sums[STAT_OPEN];
    return count;
}

static int add_processes(struct catalog *catalog, struct table *table, struct error *err) {
    TABLE_COLUMNS(table, {"pid", "PID"}, {"name", "PROCESS"}, {"run", "RUN"},
                  {"cpu_percent", "CPU %", UNIT_COUNT}, {"rss_bytes", "RSS", UNIT_BYTES},
                  {"zones_per_second"}, {"rate", "ZONES/S", UNIT_COUNT, STYLE_FOR_PEOPLE},
                  {"lost", "LOST", UNIT_COUNT}, {"state", "STATE"},
                  {"threads", "THREADS", UNIT_COUNT, STYLE_OPTIONAL},
                  {"duration_ns", "LASTED", UNIT_DURATION, STYLE_OPTIONAL},
                  {"command", "COMMAND", .style = STYLE_OPTIONAL});
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        TRY(catalog_check(catalog, err));
        /* The daemon's last measurements, which for an idle process may be long ago. */
        struct vitals vitals = {CELL_NONE, CELL_NONE};
        if (is_running(process))
            chunks_visit_newest_first(process, search_for_vitals, &vitals);
        double rate = per_second(process, count_ended_zones(process));
        int64_t lost = counts_lost(process, process->since);
        int64_t threads = counts_threads(process, process->since, false);
        TABLE_ROW(table, CELL_INT(process->pid), CELL_STRING(process->name),
                  CELL_INT(process->run->id), vitals.cpu, vitals.rss, CELL_DOUBLE(rate),
                  rounded(rate), CELL_INT(lost), CELL_STRING(process->state), CELL_INT(threads),
                  CELL_INT(process->end - process->start), CELL_STRING(process->command));
    }
    if (table->rows_added == 0)
        warnings_explain_nothing(catalog, table, "processes", HOW_TO_RECORD_ZONES);
    return 0;
}

static void add_losses(struct catalog *catalog, struct table *table) {
    TABLE_COLUMNS(table, {"kind", "LOST"}, PROCESS_COLUMNS(catalog), THREAD_COLUMNS("THREAD", 0),
                  {"count", "LATELY", UNIT_COUNT}, {"ever", "EVER", UNIT_COUNT},
                  {"ago_ns", "AGO", UNIT_DURATION});
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        g_autoptr(GArray) losses = counts_losses_by_track(process, true);
        ARRAY_FOR_EACH(const struct loss_count, loss, losses) {
            const struct track_info *track = process_track(process, loss->track);
            if (loss->track == 0 || process_picks_track(process, loss->track))
                TABLE_ROW(table, CELL_STRING(loss_kind_name(loss->kind)), PROCESS_CELLS(process),
                          THREAD_CELLS(track), CELL_INT(loss->count), CELL_INT(loss->ever),
                          CELL_INT(MAX(process->end - loss->end, 0)));
        }
    }
    if (table->rows_added == 0)
        table_note(table, NOTE_EMPTY, "Nothing has been lost.");
}

struct kept_message {
    struct process *process;
    uint32_t track;
    struct event event;
    char *text;
};

static void add_messages(struct catalog *catalog, struct table *table) {
    TABLE_COLUMNS(table, {"ago_ns", "AGO", UNIT_DURATION}, {"time_ns"}, PROCESS_COLUMNS(catalog),
                  THREAD_COLUMNS("THREAD", STYLE_OPTIONAL), {"severity", "SEVERITY"},
                  {"text", "MESSAGE"}, PLACE_COLUMNS);
    struct kept_message newest[MAX_ROWS] = {0};
    int64_t count = 0, present = 0;
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, EVENT_BIT(EVENT_MESSAGE), 0);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (!event_is_picked(item))
            continue;
        struct kept_message *kept = &newest[count++ % MAX_ROWS];
        g_free(kept->text);
        *kept = (struct kept_message){item->process, item->track, item->event,
                                      text_of_event(&item->event)};
    }
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        present = MAX(present, process->end);
    for (int64_t i = count - 1; i >= MAX(count - MAX_ROWS, 0); i--) {
        const struct kept_message *kept = &newest[i % MAX_ROWS];
        const struct track_info *track = process_track(kept->process, kept->track);
        const struct site *site = process_site(kept->process, kept->event.site);
        TABLE_ROW(table, CELL_INT(MAX(present - kept->event.time, 0)),
                  CELL_TIME(kept->process, kept->event.time), PROCESS_CELLS(kept->process),
                  THREAD_CELLS(track), CELL_STRING(severity_name(kept->event.flags)),
                  CELL_STRING(kept->text), PLACE_CELLS(site));
        g_free(kept->text);
    }
    table_set_field(table, "rows_available", CELL_INT(count));
    if (count == 0)
        warnings_explain_nothing(catalog, table, "messages",
                                 "Write some with PROFD_MESSAGE or PROFD_LOG.");
}

static void add_title(struct catalog *catalog, struct table *table) {
    int64_t running = 0;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        running += is_running(process);
    struct time_bound since = catalog->filter.since;
    g_autofree char *candidate =
        since.ns == 0 ? g_strdup("from the start")
        : since.is_clock
            ? g_strdup_printf("the last %s",
                              text_duration(MAX(g_get_real_time() * 1000 - since.ns, 0)).text)
            : g_strdup_printf(since.from_end ? "the last %s" : "from %s in",
                              text_duration(since.ns).text);
    table_set_title(table, "%s %s running; %s%s; %s lost",
                    running ? text_count(running).text : "no",
                    text_plural(running, "process", "processes"), candidate,
                    running || catalog->runs->len == 0 ? "" : " stored",
                    text_count(warnings_count_lost(catalog)).text);
    table_set_field(table, "processes_running", CELL_INT(running));
}

static int add_pane(struct catalog *catalog, const struct question *question, enum pane pane,
                    struct table *table, struct error *err) {
    struct question part = {.filter = catalog->filter, .sort = question->sort};
    switch (pane) {
    case PANE_ZONES:
        part.kind = &question_query;
        part.by = "process";
        return add_filtered(
            catalog, &part,
            "label name pid process? " RATES
            " p50_ns? p99_ns max_ns? total_ns? self_ns? count? open? file line category place?",
            table, err);
    case PANE_TREE:
        part.kind = &question_tree;
        part.top = MAX_PATHS;
        return add_filtered(catalog, &part,
                            "count total_ns self_ns label name depth file line place?", table, err);
    case PANE_FRAMES:
        part.kind = &question_frames;
        /* Clear the filter. Otherwise `frames` would count the zones of that name as frames, when
         * here the name should only choose among frames. */
        part.filter = (struct filter){0};
        return add_filtered(catalog, &part,
                            "name run- pid process? per_second rate p50_ns p99_ns max_ns sparkline "
                            "mean_ns? count? graph_ns",
                            table, err);
    case PANE_PLOTS:
        part.kind = &question_plots;
        return add_filtered(catalog, &part,
                            "name run- pid process? last min mean max unit last_label sparkline "
                            "min_label? mean_label? max_label?",
                            table, err);
    case PANE_LOCKS:
        part =
            (struct question){.kind = &question_locks, .filter = catalog->filter, .top = MAX_ROWS};
        return add_filtered(
            catalog, &part,
            "label name address run- pid process? count contended wait_ns hold_ns holder "
            "wait_max_ns? waiter? place? holder_function holder_file holder_line waiting",
            table, err);
    case PANE_MEMORY:
        part = (struct question){.kind = &question_memory,
                                 .filter = catalog->filter,
                                 .top = MAX_ROWS,
                                 .by = "path",
                                 .sort = "total"};
        return add_filtered(catalog, &part,
                            "label name run- pid process? count total_bytes live_bytes "
                            "live_blocks? path file line place",
                            table, err);
    case PANE_MESSAGES:
        add_messages(catalog, table);
        return 0;
    case PANE_LOSSES:
        add_losses(catalog, table);
        return 0;
    default:
        return add_processes(catalog, table, err);
    }
}

static int answer_activity(struct catalog *catalog, const struct question *question,
                           struct table *table, struct error *err) {
    int pane;
    TRY(pane = question_choice("by", question->by, ACTIVITY_PANES, err));
    add_title(catalog, table);
    TRY(add_pane(catalog, question, pane, table, err));
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        if ((pane == PANE_PROCESSES || pane == PANE_ZONES || pane == PANE_LOCKS) &&
            deadlocks_are_possible(process))
            deadlocks_note(process, table);
    return 0;
}

static void choose_the_living(const struct question *question, struct database *database,
                              struct filter *filter) {
    (void)question, (void)database;
    filter->all_runs = false;
    filter->recent = true;
    filter->live = !filter->run;
    if (!filter->since.set)
        filter->since = (struct time_bound){true, true, USUAL_SPAN_NS};
}

const struct question_kind question_activity = {
    .name = "activity",
    .options = ACTIVITY_OPTIONS "by sort",
    .answer = answer_activity,
    .adjust = choose_the_living,
    .inexact_after = (1 << LOSS_KINDS) - 1,
    .spans_all_runs = true,
};
