/* frames: their rate, their percentiles, and the worst of them by number. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/frame_summary.h"
#include "query/questions/frame_graph.h"
#include "query/suggestion.h"
#include "query/warnings.h"
#include "table/sparkline.h"

#include <inttypes.h>
#include <math.h>

#define VIEWS "name frame"
enum view { PER_NAME, PER_FRAME };
enum { USUAL_ROWS = 20, WORST_NOTED = 3, NAMES_NOTED = 3 };

static const char *const kind_names[FRAME_KINDS] = {"marks", "pairs", "zones"};

static GPtrArray *picked_stats(const struct frame_summary *summary) {
    GPtrArray *picked = g_ptr_array_new();
    for (int kind = 0; kind < FRAME_KINDS; kind++)
        POINTERS_FOR_EACH(struct frame_stats, stats, summary->stats[kind]->records)
            if (stats->events)
                g_ptr_array_add(picked, stats);
    return picked;
}

/* Frames a second, or 0 if that cannot be known. Only marks leave no gaps between frames. */
static double rate_of(const struct frame_stats *stats) {
    bool gapless = stats->kind == FRAMES_OF_MARKS;
    int64_t time = gapless ? stats->total : stats->last_start - stats->first_start;
    return time > 0 ? (double)(stats->count - !gapless) * 1e9 / (double)time : 0;
}

static void note_worst(const struct frame_stats *stats, struct table *table) {
    g_autoptr(GString) list = g_string_new(NULL);
    GPtrArray *worst = top_n_rows(stats->worst, NULL);
    POINTERS_FOR_EACH(const struct timed_frame, frame, worst)
        g_string_append_printf(list, "%s#%" PRId64 " (%s)", list->len ? ", " : "", frame->number,
                               text_duration(frame->duration).text);
    if (stats->count > WORST_NOTED)
        table_note(table, NOTE_WORST, "Worst of '%s'%s: %s.", stats->name.site->name,
                   label_of_owner(stats->name.process).text, list->str);
}

static void note_how_to_explain(const struct timed_frame *frame, bool by_name,
                                struct table *table) {
    const struct named_record *name = &frame->stats->name;
    struct note *note = note_suggest(table_note(table, NOTE_NEXT, "Next:"), "explain");
    suggestion_add_run(note, name->process);
    if (name->process->catalog->processes->len > 1)
        note_suggest(note, "--process", text_integer(name->process->pid).text);
    if (by_name)
        note_suggest(note, "--zone", name->site->name);
    note_suggest(note, "--frame", text_integer(frame->number).text);
}

static void add_to_graph(void *graphs, const struct timed_frame *frame) {
    if (frame->number)
        frame_graph_add(map_ensure(graphs, (uintptr_t)frame->stats, sizeof(struct frame_graph)),
                        frame);
}

/* @graph is NULL except in a live view. */
static void add_stats(struct table *table, const struct frame_stats *stats,
                      const struct frame_graph *graph) {
    g_autofree char *shape = graph ? frame_graph_draw(graph, SPARKLINE_WIDTH, 0, 1) : NULL;
    g_autofree char *points = graph ? frame_graph_save(graph) : NULL;
    GPtrArray *frames = top_n_rows(stats->worst, NULL);
    const struct timed_frame *worst = frames->len ? frames->pdata[0] : NULL;
    const struct histogram *durations = &stats->durations;
    double rate = rate_of(stats);
    TABLE_ROW(table, PROCESS_CELLS(stats->name.process), CELL_STRING(stats->name.site->name),
              CELL_STRING(kind_names[stats->kind]), CELL_INT(stats->count),
              rate > 0 ? CELL_DOUBLE(rate) : CELL_NONE,
              rate > 0 ? CELL_DOUBLE(round(rate * 10) / 10) : CELL_NONE, CELL_INT(stats->total),
              cell_percentile(durations, 0),
              stats->count ? CELL_INT(stats->total / stats->count) : CELL_NONE,
              cell_percentile(durations, 50), cell_percentile(durations, 90),
              cell_percentile(durations, 99), cell_percentile(durations, 100),
              worst ? CELL_INT(worst->number) : CELL_NONE, CELL_INT(stats->open),
              CELL_INT(stats->unbalanced), PLACE_CELLS(stats->name.site), CELL_STRING(shape),
              CELL_STRING(points));
}

static void add_names(struct catalog *catalog, GPtrArray *picked, GHashTable *graphs, int64_t limit,
                      struct table *table) {
    TABLE_COLUMNS(
        table, PROCESS_COLUMNS(catalog), {"name", "NAME"}, {"kind"},
        {"count", "FRAMES", UNIT_COUNT}, {"per_second"},
        {"rate", "FRAMES/S", .style = STYLE_FOR_PEOPLE}, {"total_ns"}, {"min_ns"},
        {"mean_ns", "MEAN", UNIT_DURATION, STYLE_OPTIONAL}, {"p50_ns", "P50", UNIT_DURATION},
        {"p90_ns", "P90", UNIT_DURATION, STYLE_OPTIONAL}, {"p99_ns", "P99", UNIT_DURATION},
        {"max_ns", "MAX", UNIT_DURATION}, {"worst_number", "WORST #", .style = STYLE_OPTIONAL},
        {"open", "OPEN", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL}, {"unbalanced"}, PLACE_COLUMNS,
        {"sparkline", "OVER TIME", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY},
        {"graph_ns", .style = catalog->filter.recent ? 0 : STYLE_FOR_PEOPLE});
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct frame_stats, stats, picked)
        top_n_add(top_n, stats, stats->count, 0);
    GPtrArray *rows = top_n_rows(top_n, table);
    for (guint i = 0; i < rows->len; i++) {
        add_stats(table, rows->pdata[i], map_get(graphs, (uintptr_t)rows->pdata[i]));
        if (i < NAMES_NOTED)
            note_worst(rows->pdata[i], table);
    }
    const struct frame_stats *first = rows->len ? rows->pdata[0] : NULL;
    if (first && first->count > WORST_NOTED)
        note_how_to_explain(top_n_rows(first->worst, NULL)->pdata[0],
                            picked->len > 1 || warnings_has_filters(catalog), table);
}

static void add_frames(struct catalog *catalog, GPtrArray *picked, int64_t limit,
                       struct table *table) {
    TABLE_COLUMNS(table, PROCESS_COLUMNS(catalog), {"name", "NAME"}, {"number", "#"},
                  {"start_ns", "STARTED", UNIT_TIME},
                  {"duration_ns", "LASTED", UNIT_DURATION, STYLE_BAR},
                  THREAD_COLUMNS("THREAD", STYLE_OPTIONAL));
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct frame_stats, stats, picked) {
        GPtrArray *worst = top_n_rows(stats->worst, NULL);
        POINTERS_FOR_EACH(const struct timed_frame, frame, worst)
            top_n_add(top_n, frame, frame->duration, 0);
        top_n_add_unwanted(top_n, stats->count - worst->len);
        if (stats->frame_0.stats)
            top_n_add(top_n, &stats->frame_0, -1, stats->frame_0.duration);
    }
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct timed_frame, frame, rows) {
        const struct named_record *name = &frame->stats->name;
        const struct track_info *track = process_track(name->process, frame->track);
        TABLE_ROW(table, PROCESS_CELLS(name->process), CELL_STRING(name->site->name),
                  CELL_INT(frame->number), CELL_TIME(name->process, frame->start),
                  CELL_INT(frame->duration), THREAD_CELLS(track));
    }
    if (rows->len && ((const struct timed_frame *)rows->pdata[rows->len - 1])->number == 0)
        table_note(table, NOTE_DETAIL,
                   "Frame 0 runs from the process's start to its first mark, and is not ranked.");
}

static void note_doubts(struct catalog *catalog, GPtrArray *picked, struct table *table) {
    int64_t unbalanced = 0, frames = 0;
    bool of_zones = false;
    POINTERS_FOR_EACH(const struct frame_stats, stats, picked) {
        unbalanced += stats->unbalanced;
        frames += stats->count;
        of_zones |= stats->kind == FRAMES_OF_ZONES;
    }
    if (picked->len == 0)
        warnings_explain_nothing(catalog, table, "frames",
                                 "Mark them with PROFD_FRAME, or let a zone stand for them with "
                                 "--zone NAME.");
    else if (frames == 0)
        table_note(table, NOTE_EMPTY,
                   "No frame is whole: one runs from a mark to the next, or from a start to "
                   "its finish.");
    warnings_of_found_mistakes(table, MISTAKE_UNBALANCED_FRAME, unbalanced);
    if (of_zones)
        warnings_of_short_zones(catalog, table, true);
    else
        warnings_of_lost_halves(catalog, table, LOSS_FRAMES, FRAME_LOSS_CONSEQUENCE);
}

static int answer_frames(struct catalog *catalog, const struct question *question,
                         struct table *table, struct error *err) {
    int view;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    int64_t limit = question_limit(question);
    CLEANUP(frame_summary_free)
    struct frame_summary *summary = frame_summary_new(view == PER_FRAME ? limit : WORST_NOTED);
    g_autoptr(GHashTable) graphs = map_new(g_free);
    summary->see = catalog->filter.recent ? add_to_graph : NULL;
    summary->data = graphs;
    frame_summary_add_frames(summary, catalog);
    g_autoptr(GPtrArray) picked = picked_stats(summary);
    if (picked->len == 0 && (question->filter.name || question->filter.category)) {
        frame_summary_add_zones(summary, catalog);
        g_ptr_array_extend_and_steal(picked, picked_stats(summary));
    }
    TRY(catalog_check(catalog, err));
    if (view == PER_NAME)
        add_names(catalog, picked, graphs, limit, table);
    else
        add_frames(catalog, picked, limit, table);
    note_doubts(catalog, picked, table);
    return 0;
}

const struct question_kind question_frames = {
    .name = "frames",
    .summary = "show frame rates and percentiles; --by frame lists the worst",
    .options = OPTIONS_OF_EVENTS "top by",
    .examples = "profctl frames\nprofctl frames --by frame --top 5\nprofctl frames --zone tick",
    .answer = answer_frames,
    .inexact_after = 1 << LOSS_FRAMES,
    .rows_on_a_terminal = USUAL_ROWS,
};
