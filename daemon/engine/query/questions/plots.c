/* plots: the range, mean, last value and shape of each. */
#include "query/answers.h"

#include "analysis/by_name_map.h"
#include "analysis/event_filter.h"
#include "base/map.h"
#include "query/columns.h"
#include "query/warnings.h"
#include "table/sparkline.h"
#include "table/top_n.h"

#include <assert.h>
#include <float.h>
#include <math.h>

static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any plotted integer exactly");

#define VIEWS "name value"
enum view { PER_NAME, PER_VALUE };
enum { USUAL_ROWS = 40 };

struct plot_stats {
    struct named_record name;
    const char *unit;
    int64_t count, nan, infinite, last_time;
    bool has_doubles, is_the_daemons;
    long double sum;
    struct cell min, max, last;
    struct sparkline *sparkline; /* apart, since a plot with one value needs none */
};

static void plot_free(void *data) {
    struct plot_stats *plot = data;
    g_free(plot->sparkline);
    g_free(plot);
}

static long double number_in(struct cell cell) {
    return cell.type == CELL_REAL ? (long double)cell.real : (long double)cell.integer;
}

static void add_value(struct plot_stats *plot, const struct item *item) {
    struct cell cell = cell_plotted(&item->event);
    long double value = number_in(cell);
    if (!plot->unit || !plot->unit[0])
        plot->unit = process_site(item->process, item->event.site)->unit;
    plot->is_the_daemons = item->track == 0;
    plot->has_doubles |= cell.type == CELL_REAL;
    if (!isfinite(value)) {
        ++*(isnan(value) ? &plot->nan : &plot->infinite);
        return;
    }
    if (plot->count == 1) {
        plot->sparkline = g_new0(struct sparkline, 1);
        sparkline_add(plot->sparkline, plot->last_time, plot->sum);
    }
    if (plot->sparkline)
        sparkline_add(plot->sparkline, item->event.time, value);
    if (plot->count == 0 || value < number_in(plot->min))
        plot->min = cell;
    if (plot->count == 0 || value > number_in(plot->max))
        plot->max = cell;
    plot->count++;
    plot->sum += value;
    plot->last = cell;
    plot->last_time = item->event.time;
}

static void add_plot(struct table *table, const struct plot_stats *plot) {
    g_autofree char *shape = plot->sparkline ? sparkline_draw(plot->sparkline) : g_strdup("");
    struct cell mean = plot->count ? CELL_DOUBLE((double)(plot->sum / plot->count)) : CELL_NONE;
    /* To save room, other units follow only the last value. */
    const char *scale = unit_is_scaled(plot->unit) ? plot->unit : "";
    TABLE_ROW(table, CELL_STRING(plot->name.site->name),
              CELL_STRING(plot->has_doubles ? "double" : "integer"), CELL_INT(plot->count),
              plot->min, mean, plot->max, plot->last, CELL_STRING(plot->unit),
              CELL_STRING(label_of_value(plot->min, scale).text),
              CELL_STRING(label_of_value(mean, scale).text),
              CELL_STRING(label_of_value(plot->max, scale).text),
              CELL_STRING(label_of_value(plot->last, plot->unit).text), CELL_STRING(shape),
              PROCESS_CELLS(plot->name.process), CELL_INT(plot->count), CELL_INT(plot->nan),
              CELL_INT(plot->infinite),
              plot->count ? CELL_TIME(plot->name.process, plot->last_time) : CELL_NONE,
              PLACE_CELLS(plot->name.site));
}

/* A narrow terminal drops the sparkline only if it would otherwise cut such long numbers short. */
static bool has_long_numbers(GPtrArray *plots) {
    POINTERS_FOR_EACH(const struct plot_stats, plot, plots)
        if (!unit_is_scaled(plot->unit) && MAX(number_in(plot->max), -number_in(plot->min)) >= 1e8)
            return true;
    return false;
}

static void add_plots(struct catalog *catalog, struct cursor *cursor, int64_t limit,
                      struct table *table) {
    CLEANUP(by_name_map_free)
    struct by_name_map *plots = by_name_map_new(sizeof(struct plot_stats), plot_free);
    for (const struct item *item; (item = cursor_next(cursor));)
        if (event_is_picked(item))
            add_value(by_name_map_get(plots, item->process, item->event.site), item);
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct plot_stats, plot, plots->records)
        top_n_add(top_n, plot, !plot->is_the_daemons, -plot->name.process->id);
    GPtrArray *rows = top_n_rows(top_n, table);
    unsigned shape_style = STYLE_IF_ANY | (has_long_numbers(rows) ? STYLE_OPTIONAL : 0);
    TABLE_COLUMNS(table, {"name", "PLOT"}, {"type"}, {"count"}, {"min"}, {"mean"}, {"max"},
                  {"last"}, {"unit"}, {"min_label", "MIN", .style = STYLE_FOR_PEOPLE},
                  {"mean_label", "MEAN", .style = STYLE_FOR_PEOPLE},
                  {"max_label", "MAX", .style = STYLE_FOR_PEOPLE},
                  {"last_label", "LAST", .style = STYLE_FOR_PEOPLE},
                  {"sparkline", "OVER TIME", .style = shape_style}, PROCESS_COLUMNS(catalog),
                  {"values", "VALUES", UNIT_COUNT, STYLE_FOR_PEOPLE | STYLE_OPTIONAL},
                  {"nan", "NAN", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL},
                  {"infinite", "INFINITE", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL},
                  {"last_time_ns"}, PLACE_COLUMNS);

    POINTERS_FOR_EACH(const struct plot_stats, plot, rows)
        add_plot(table, plot);
}

static void add_values(struct catalog *catalog, struct cursor *cursor, int64_t limit,
                       struct table *table) {
    TABLE_COLUMNS(table, {"time_ns", "TIME", UNIT_TIME}, PROCESS_COLUMNS(catalog), {"name", "PLOT"},
                  {"value", "VALUE"}, {"unit", "UNIT", .style = STYLE_IF_ANY},
                  THREAD_COLUMNS("THREAD", STYLE_OPTIONAL), PLACE_COLUMNS);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (!event_is_picked(item))
            continue;
        if (table->rows_added == limit) {
            table_note(table, NOTE_MORE_ROWS, "More follow; --top 0 shows all.");
            return;
        }
        const struct site *site = process_site(item->process, item->event.site);
        const struct track_info *track = process_track(item->process, item->track);
        TABLE_ROW(table, CELL_TIME(item->process, item->event.time), PROCESS_CELLS(item->process),
                  CELL_STRING(site->name), cell_plotted(&item->event), CELL_STRING(site->unit),
                  THREAD_CELLS(track), PLACE_CELLS(site));
    }
}

static int answer_plots(struct catalog *catalog, const struct question *question,
                        struct table *table, struct error *err) {
    int view;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, EVENT_BIT(EVENT_PLOT), 0);
    (view == PER_NAME ? add_plots : add_values)(catalog, cursor, question_limit(question), table);
    if (table->rows_added == 0)
        warnings_explain_nothing(catalog, table, "plots", "Add values with PROFD_PLOT.");
    return 0;
}

const struct question_kind question_plots = {
    .name = "plots",
    .summary = "show each plot's range, mean, last value and shape; --by value lists the values",
    .options = OPTIONS_OF_EVENTS "top by",
    .examples = "profctl plots\nprofctl plots --since -1m --zone 'process.*'\n"
                "profctl plots --by value --zone 'queue depth' --format csv",
    .answer = answer_plots,
    .inexact_after = 1 << LOSS_PLOTS,
    .notes_mistakes = 1 << MISTAKE_PLOT_NOT_FINITE,
    .rows_on_a_terminal = USUAL_ROWS,
};
