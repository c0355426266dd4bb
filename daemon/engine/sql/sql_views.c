#include "sql/sql_views.h"

#include "base/map.h"
#include "store/read/call_stack.h"

void sql_result_name(sqlite3_context *out, const char *text) {
    /* SQLite may keep a value, as for max(), after the scan and its selection are gone. */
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

void sql_result_open_zone(sqlite3_context *out, const struct item *item) {
    const struct pairing *pairing = item->pairing;
    if (pairing->depth > 0)
        sql_result_name(out,
                        process_site(item->process, pairing->frames[pairing->depth].site)->name);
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
        PREEMPTED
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
    default:
        break;
    }
    if (column == PARENT && zone->depth > 0)
        sql_result_name(out,
                        process_site(item->process, item->pairing->frames[zone->depth].site)->name);
    else if (column == TEXT && extras->text.length)
        result_bytes_as_text(out, extras->text.data, extras->text.length);
    else if (column == VALUE && extras->has_value)
        sqlite3_result_int64(out, extras->value);
    else if (column == STACK && extras->call_stack.length)
        sqlite3_result_text(out, call_stack_text(item->process, &extras->call_stack), -1, g_free);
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
    enum { START, DURATION, STATE, KIND };
    const struct interval *span = &scan->span;
    if (column == START)
        sql_result_time(out, scan->item, span->start);
    else if (column == DURATION)
        sqlite3_result_int64(out, (span->is_open ? span->process->end : span->end) - span->start);
    else if (column == STATE)
        sql_result_name(out, zone_state_name(span->is_open ? ZONE_OPEN : ZONE_CLOSED));
    else
        sql_result_name(out, scan->item->event.type == EVENT_LATE_END ? "zone" : "span");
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

static void frame_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    if (column == 0)
        sql_result_time(out, item, item->event.time);
    else
        sql_result_name(out, frame_step_name(item->event.flags));
}

static void plot_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    enum { TIME, VALUE, UNIT };
    if (column == TIME)
        sql_result_time(out, item, item->event.time);
    else if (column == UNIT)
        sql_result_name(out, process_site(item->process, item->event.site)->unit);
    else if (item->event.flags & PLOT_IS_DOUBLE)
        sqlite3_result_double(out, event_plot_value(&item->event));
    else
        sqlite3_result_int64(out, (int64_t)item->event.a);
}

static void message_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    enum { TIME, SEVERITY, COLOR, TEXT, ZONE };
    const struct event *event = &item->event;
    if (column == TIME)
        sql_result_time(out, item, event->time);
    else if (column == SEVERITY)
        sql_result_name(out, severity_name(event->flags));
    else if (column == COLOR)
        result_color(out, (uint32_t)event->a);
    else if (column == TEXT)
        result_bytes_as_text(out, event->text, event->text_length);
    else
        sql_result_open_zone(out, item);
}

/* The columns of allocations, locks and flows: the time, the step, the address or id, the zone, and
 * one that is specific to the view. */
static void step_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    enum { TIME, STEP, SUBJECT, ZONE, EXTRA };
    const struct event *event = &item->event;
    if (column == TIME)
        sql_result_time(out, item, event->time);
    else if (column == STEP)
        sql_result_name(out, event->type == EVENT_LOCK    ? lock_step_name(event->flags)
                             : event->type == EVENT_FLOW  ? flow_step_name(event->flags)
                             : event->type == EVENT_ALLOC ? "alloc"
                                                          : "free");
    else if (column == SUBJECT)
        sqlite3_result_int64(out, (int64_t)event->a);
    else if (column == ZONE)
        sql_result_open_zone(out, item);
    else if (event->type == EVENT_LOCK)
        sqlite3_result_int(out, (event->flags & LOCK_SHARED) != 0);
    else if (event->type == EVENT_ALLOC)
        sqlite3_result_int64(out, (int64_t)event->b);
}

static void fiber_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    enum { TIME, STEP, ON_TID };
    if (column == TIME)
        sql_result_time(out, item, item->event.time);
    else if (column == STEP)
        sql_result_name(out, item->event.type == EVENT_FIBER_ENTER ? "enter" : "leave");
    else
        sqlite3_result_int64(out, process_track(item->process, (uint32_t)item->event.a)->tid);
}

static void pause_value(sqlite3_context *out, struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    if (column == 0)
        sql_result_time(out, item, item->event.time);
    else
        sql_result_name(out, item->event.type == EVENT_PAUSE    ? "pause"
                             : item->event.type == EVENT_RESUME ? "resume"
                                                                : "reset");
}

const struct view sql_views[] = {
    {"zones",
     "start_ns INTEGER, duration_ns INTEGER, self_ns INTEGER, depth INTEGER, state TEXT,"
     " running_ns INTEGER, paused_ns INTEGER, parent TEXT, color INTEGER, text TEXT, value INTEGER,"
     " stack TEXT, on_cpu_ns INTEGER, blocked_ns INTEGER, preempted_ns INTEGER",
     15, EVENT_BITS_ZONE_ENDS, CURSOR_ANY_ORDER | CURSOR_LATER_ENDS | CURSOR_OPEN_ZONES, zone_value,
     next_zone},
    {"spans", "start_ns INTEGER, duration_ns INTEGER, state TEXT, kind TEXT", 4, SPAN_EVENTS,
     CURSOR_WITH_STATE | CURSOR_ALL_THREADS | CURSOR_LATER_ENDS, span_value, next_span},
    {"frames", "time_ns INTEGER, step TEXT", 2, EVENT_BIT(EVENT_FRAME), 0, frame_value},
    {"plots", "time_ns INTEGER, value, unit TEXT", 3, EVENT_BIT(EVENT_PLOT), 0, plot_value},
    {"messages", "time_ns INTEGER, severity TEXT, color INTEGER, text TEXT, zone TEXT", 5,
     EVENT_BIT(EVENT_MESSAGE), 0, message_value},
    {"allocations", "time_ns INTEGER, step TEXT, address INTEGER, zone TEXT, size_bytes INTEGER", 5,
     EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE), 0, step_value},
    {"locks", "time_ns INTEGER, step TEXT, address INTEGER, zone TEXT, shared INTEGER", 5,
     EVENT_BIT(EVENT_LOCK), 0, step_value},
    {"flows", "time_ns INTEGER, step TEXT, id INTEGER, zone TEXT", 4, EVENT_BIT(EVENT_FLOW), 0,
     step_value},
    {"fiber_switches", "time_ns INTEGER, step TEXT, on_tid INTEGER", 3,
     EVENT_BIT(EVENT_FIBER_ENTER) | EVENT_BIT(EVENT_FIBER_LEAVE), 0, fiber_value},
    {"pauses", "time_ns INTEGER, step TEXT", 2,
     EVENT_BIT(EVENT_PAUSE) | EVENT_BIT(EVENT_RESUME) | EVENT_BIT(EVENT_RESET), 0, pause_value},
    {"samples", "time_ns INTEGER, cpu_ns INTEGER, module TEXT, zone TEXT, stack TEXT", 5, 0, 0,
     sql_sample_value, sql_next_sample},
    {"context_switches", "time_ns INTEGER, state TEXT, cpu INTEGER", 3, EVENT_BIT(EVENT_SCHEDULE),
     CURSOR_ALL_THREADS, sql_switch_value, sql_next_switch},
    {0},
};
