#include "sql/sql_views.h"

#include "analysis/event_fields.h"
#include "base/map.h"
#include "store/read/attributes.h"
#include "store/read/call_stack.h"

void sql_result_name(sqlite3_context *out, const char *text) {
    /* SQLite may keep a value, as for max(), after the scan and its catalog are gone. */
    sqlite3_result_text(out, text, -1, SQLITE_TRANSIENT);
}

void sql_result_time(sqlite3_context *out, const struct item *item, int64_t time) {
    sqlite3_result_int64(out, time - item->process->run->start);
}

static void result_bytes_as_text(sqlite3_context *out, const void *text, size_t length) {
    sqlite3_result_text(out, length ? text : "", (int)length, SQLITE_TRANSIENT);
}

static void result_color(sqlite3_context *out, uint32_t color) {
    if (color)
        sqlite3_result_int64(out, color & 0xffffff);
}

/* The columns that zones and spans share, in this order. */
enum note_column { NOTED_TEXT, NOTED_VALUE, NOTED_ATTRIBUTES };

static void result_note(sqlite3_context *out, struct process *process,
                        const struct zone_extras *extras, enum note_column column) {
    if (!extras)
        return;
    if (column == NOTED_TEXT && extras->text.length)
        result_bytes_as_text(out, extras->text.data, extras->text.length);
    else if (column == NOTED_VALUE && extras->has_value)
        sqlite3_result_int64(out, extras->value);
    else if (column == NOTED_ATTRIBUTES && extras->attributes.length)
        sqlite3_result_text(out, attributes_json(process, extras), -1, g_free);
}

static void zone_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    enum {
        START,
        DURATION,
        SELF,
        DEPTH,
        STATE,
        RUNNING,
        PAUSED,
        PARENT,
        COLOR,
        TEXT,
        VALUE,
        STACK,
        ON_CPU,
        BLOCKED,
        PREEMPTED,
        ATTRIBUTES
    };
    static const struct zone_extras none;
    const struct zone *zone = &item->zone;
    const struct zone_extras *extras = zone->extras ? zone->extras : &none;
    switch (column) {
    case START:
        return sql_result_time(out, item, zone->start);
    case DURATION:
        return sqlite3_result_int64(out, zone->duration);
    case SELF:
        return sqlite3_result_int64(out, zone->self);
    case DEPTH:
        return sqlite3_result_int64(out, zone->depth);
    case STATE:
        return sqlite3_result_text(out, zone_state_name(zone->state), -1, SQLITE_STATIC);
    case RUNNING:
        return sqlite3_result_int64(out, zone->running);
    case PAUSED:
        return sqlite3_result_int64(out, extras->paused);
    case COLOR:
        return result_color(out, extras->color ? extras->color
                                               : process_site(item->process, zone->site)->color);
    case ON_CPU:
    case BLOCKED:
    case PREEMPTED:
        return sql_result_cpu_time(out, scan, CPU_RUNNING + column - ON_CPU);
    case TEXT:
    case VALUE:
        return result_note(out, item->process, extras, NOTED_TEXT + column - TEXT);
    case ATTRIBUTES:
        return result_note(out, item->process, extras, NOTED_ATTRIBUTES);
    default:
        break;
    }
    if (column == PARENT && zone->depth > 0)
        sql_result_name(
            out, process_site(item->process, item->zone_tracker->zones[zone->depth].site)->name);
    else if (column == STACK && extras->call_stack.length)
        sql_result_name(
            out,
            call_stack_text(item->process, call_stack_of_zone(item->process, &extras->call_stack)));
}

/* Zones under the minimum duration stay in the newest chunks until those are thinned, so skip them
 * here. */
static void next_zone(struct view_scan *scan) {
    const struct item *item;
    while ((item = cursor_next(scan->cursor)) && item->zone.state == ZONE_CLOSED &&
           item->zone.end - item->zone.start < item->process->min_duration)
        continue;
    scan->item = item;
}

static void span_value(sqlite3_context *out, struct view_scan *scan, int column) {
    enum { START, DURATION, STATE, KIND, FIRST_NOTE };
    const struct interval *span = &scan->span;
    if (column == START)
        sql_result_time(out, scan->item, span->start);
    else if (column == DURATION)
        sqlite3_result_int64(out, (span->is_open ? span->process->end : span->end) - span->start);
    else if (column == STATE)
        sql_result_name(out, zone_state_name(span->is_open ? ZONE_OPEN : ZONE_CLOSED));
    else if (column == KIND)
        sql_result_name(out, scan->item->event.type == EVENT_LATE_END ? "zone" : "span");
    else
        result_note(out, span->process, span->extras, column - FIRST_NOTE);
}

static void next_span(struct view_scan *scan) {
    struct interval *span = &scan->span;
    if (!scan->spans)
        scan->spans = span_tracker_new();
    while (!scan->open_spans && (scan->item = cursor_next(scan->cursor)))
        if (span_tracker_apply(scan->spans, scan->item, span) &&
            span->end >= scan->item->range->since &&
            process_picks_track(span->process, span->track))
            return;
    if (!scan->open_spans)
        scan->open_spans = span_tracker_open(scan->spans);
    scan->item = NULL;
    while (!scan->item && scan->next_open_span < scan->open_spans->len) {
        *span = g_array_index(scan->open_spans, struct interval, scan->next_open_span++);
        scan->spare_item = (struct item){
            {span->start, EVENT_SPAN_BEGIN, .site = span->site}, span->process, span->track};
        if (process_picks_track(span->process, span->track))
            scan->item = &scan->spare_item;
    }
}

static void field_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    if (column == 0)
        return sql_result_time(out, item, item->event.time);
    enum event_field field = event_groups[event_kinds[item->event.type].group].fields[column - 1];
    struct cell cell = event_field_value(item, field);
    if (field == EVENT_FIELD_TEXT)
        result_bytes_as_text(out, cell.text, item->event.text_length);
    else if (field == EVENT_FIELD_STEP)
        sqlite3_result_text(out, cell.text, -1, SQLITE_STATIC);
    else if (cell.type == CELL_TEXT)
        sql_result_name(out, cell.text);
    else if (cell.type == CELL_REAL)
        sqlite3_result_double(out, cell.real);
    else if (cell.type != CELL_NULL)
        sqlite3_result_int64(out, cell.integer);
}

/* The views that need more than one event for a row. */
static const struct view own_views[] = {
    {"zones",
     "start_ns INTEGER, duration_ns INTEGER, self_ns INTEGER, depth INTEGER, state TEXT,"
     " running_ns INTEGER, paused_ns INTEGER, parent TEXT, color INTEGER, text TEXT, value INTEGER,"
     " stack TEXT, on_cpu_ns INTEGER, blocked_ns INTEGER, preempted_ns INTEGER, attributes TEXT",
     16, EVENT_BITS_ZONE_ENDS, CURSOR_ANY_ORDER | CURSOR_LATER_ENDS | CURSOR_OPEN_ZONES, zone_value,
     next_zone},
    {"spans",
     "start_ns INTEGER, duration_ns INTEGER, state TEXT, kind TEXT, text TEXT, value INTEGER, "
     "attributes TEXT",
     7, SPAN_EVENTS, CURSOR_WITH_STATE | CURSOR_ALL_THREADS | CURSOR_LATER_ENDS, span_value,
     next_span},
    {"samples", "time_ns INTEGER, cpu_ns INTEGER, module TEXT, zone TEXT, stack TEXT", 5, 0, 0,
     sql_sample_value, sql_next_sample},
    {"context_switches", "time_ns INTEGER, state TEXT, cpu INTEGER", 3, EVENT_BIT(EVENT_SCHEDULE),
     CURSOR_ALL_THREADS, field_value, sql_next_switch},
};

static struct view view_of_group(enum event_group group) {
    GString *columns = g_string_new("time_ns INTEGER");
    int count = 1;
    for (const enum event_field *field = event_groups[group].fields; *field; field++, count++)
        g_string_append_printf(columns, ", %s %s", event_fields[*field].key,
                               event_fields[*field].sql_type);
    return (struct view){event_groups[group].view,
                         g_string_free(columns, FALSE),
                         count,
                         event_group_types(group),
                         0,
                         field_value};
}

const struct view *sql_views(void) {
    static struct view views[G_N_ELEMENTS(own_views) + EVENT_GROUPS];
    static gsize is_filled;
    if (g_once_init_enter(&is_filled)) {
        struct view *next = mempcpy(views, own_views, sizeof(own_views));
        for (enum event_group group = 0; group < EVENT_GROUPS; group++)
            if (event_groups[group].view)
                *next++ = view_of_group(group);
        g_once_init_leave(&is_filled, 1);
    }
    return views;
}
