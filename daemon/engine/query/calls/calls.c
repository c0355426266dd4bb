/* calls: single zones and spans, by duration or in time order. */
#include "query/calls/call_rows.h"

#include "base/map.h"
#include "base/text.h"
#include "query/answers.h"
#include "query/columns.h"
#include "query/warnings.h"
#include "store/read/attributes.h"

#include <errno.h>

#define ORDERS "longest shortest earliest latest"

/* All rows are held until the last is known, and each may have 16 KiB of text. */
enum { MOST_ROWS = 10000, USUAL_ROWS = 20 };

static int64_t time_in_run(const struct catalog *catalog, struct time_bound bound) {
    const struct run *run = catalog->runs->pdata[0];
    return time_bound_in_run(bound, run) - run->start;
}

int call_rows_search(struct call_search *out, const struct catalog *catalog,
                     const struct question *question, enum call_order usual_order,
                     struct error *err) {
    int order;
    TRY(order = question_choice("sort", question->sort, ORDERS, err));
    *out = call_search_of_all(question->sort ? (enum call_order)order : usual_order, 1);
    out->is_filtered = true;
    out->text = question->search;
    out->is_own_match = question->own;
    if (question->own && !catalog->conditions)
        return error_set(err, -EINVAL, "--own needs --where");
    out->duration.least = question->over_ns;
    if (question->under.set)
        out->duration.most = question->under.value - 1;
    if (question->at_depth.set)
        out->depth = (struct limits){question->at_depth.value, question->at_depth.value};
    if (question->process_key.set)
        out->process = question->process_key.value;
    if (question->thread_key.set)
        out->track = question->thread_key.value;
    if (catalog->runs->len == 0)
        return 0;
    if (question->at.is_clock && catalog->runs->len > 1)
        return error_suggest(
            err,
            error_set(err, -EINVAL, "several runs were going on then; give --run or --process"),
            "runs");
    if (question->starts_after.set)
        out->start.least = time_in_run(catalog, question->starts_after);
    if (question->starts_before.set)
        out->start.most = time_in_run(catalog, question->starts_before);
    if (question->at.set) {
        out->end.least = time_in_run(catalog, question->at);
        out->start.most = MIN(out->start.most, out->end.least);
    }
    return 0;
}

void call_rows_note(struct catalog *catalog, const struct question *question, bool found,
                    struct table *table) {
    bool is_narrowed = question->search || question->over_ns || question->under.set ||
                       question->at_depth.set || question->process_key.set ||
                       question->thread_key.set || question->starts_after.set ||
                       question->starts_before.set || question->at.set;
    if (!found && is_narrowed && catalog->processes->len)
        table_note(table, NOTE_EMPTY, "No calls match the filters.");
    else if (!found)
        warnings_explain_nothing(catalog, table, "zones", HOW_TO_RECORD_ZONES);
    warnings_of_short_zones(catalog, table, false);
    overhead_note_untraced(catalog, table, catalog->filter.name);
}

void call_rows_add_columns(struct catalog *catalog, struct table *table) {
    TABLE_COLUMNS(table, {"name", "ZONE"}, {"start_ns", "STARTED", UNIT_TIME},
                  {"duration_ns", "LASTED", UNIT_DURATION, STYLE_BAR},
                  {"self_ns", "SELF", UNIT_DURATION, STYLE_OPTIONAL}, {"end_ns", NULL, UNIT_TIME},
                  {"running_ns", NULL, UNIT_DURATION}, PROCESS_COLUMNS(catalog),
                  THREAD_COLUMNS("THREAD", STYLE_OPTIONAL), {"kind"}, {"depth"}, {"state"},
                  {"unfinished", "STATE", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY},
                  {"value", "VALUE", .style = STYLE_IF_ANY | STYLE_OPTIONAL},
                  {"text", "TEXT", .style = STYLE_IF_ANY | STYLE_OPTIONAL}, {"color"}, {"file"},
                  {"line"}, {"process_key"}, {"thread_key"}, {"site_key"}, {"attributes"},
                  {"attribute_label", "ATTRIBUTES",
                   .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY | STYLE_OPTIONAL});
}

void call_rows_add(struct table *table, const struct call *call) {
    const struct zone *zone = &call->zone;
    const struct zone_extras *extras = &call->extras;
    struct process *process = call->process;
    const struct site *site = process_site(process, zone->site);
    const struct track_info *track = process_track(process, call->track);
    const char *state = zone_state_name(zone->state);
    uint32_t color = extras->color ?: site->color;
    g_autofree char *text = extras->text.length ? g_utf8_make_valid((const char *)extras->text.data,
                                                                    (gssize)extras->text.length)
                                                : NULL;
    g_autofree char *attributes = attributes_json(process, extras);
    g_autofree char *attribute_label = attributes_text(process, extras);
    TABLE_ROW(table, CELL_STRING(site->name), CELL_TIME(process, zone->start),
              CELL_INT(zone->duration), CELL_INT(zone->self), CELL_TIME(process, zone->end),
              CELL_INT(zone->running), PROCESS_CELLS(process), THREAD_CELLS(track),
              CELL_STRING(call->is_span ? "span" : "zone"),
              call->is_span ? CELL_NONE : CELL_INT(zone->depth), CELL_STRING(state),
              CELL_STRING(zone->state == ZONE_CLOSED ? NULL : state),
              extras->has_value ? CELL_INT(extras->value) : CELL_NONE, CELL_STRING(text),
              color ? CELL_INT(color) : CELL_NONE, CELL_STRING(site->file), CELL_INT(site->line),
              CELL_INT(process->id), CELL_INT(call->track), CELL_INT(zone->site),
              CELL_STRING(attributes), CELL_STRING(attribute_label));
}

static int answer_calls(struct catalog *catalog, const struct question *question,
                        struct table *table, struct error *err) {
    struct call_search search;
    TRY(call_rows_search(&search, catalog, question, CALLS_LONGEST, err));
    search.limit = MIN(question_limit(question), MOST_ROWS);
    g_autoptr(GPtrArray) calls = call_search_run(catalog, &search);
    TRY(catalog_check(catalog, err));
    call_rows_add_columns(catalog, table);
    POINTERS_FOR_EACH(const struct call, call, calls)
        call_rows_add(table, call);
    if (calls->len == search.limit)
        table_note(table, NOTE_MORE_ROWS,
                   "There may be more; --top shows up to %s, and `profctl sql` all.",
                   text_count(MOST_ROWS).text);
    call_rows_note(catalog, question, calls->len > 0, table);
    return 0;
}

const struct question_kind question_calls = {
    .name = "calls",
    .summary = "list single calls of zones and spans; --sort longest, shortest, earliest or latest",
    .options = OPTIONS_OF_CALLS "top",
    .examples = "profctl calls --zone request --top 5\n"
                "profctl calls --zone request --where route=/cart --where 'status>=500'\n"
                "profctl calls --search parse --over 2ms --sort earliest\n"
                "profctl calls --at 12.5s --thread main",
    .answer = answer_calls,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_ZONES,
    .rows_on_a_terminal = USUAL_ROWS,
};
