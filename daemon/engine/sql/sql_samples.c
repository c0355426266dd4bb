/* The views' columns that come from sampling. */
#include "sql/sql_views.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "store/read/context_switches.h"
#include "store/read/sample_cursor.h"
#include "store/read/sampled_threads.h"

void sql_result_cpu_time(sqlite3_context *out, struct view_scan *scan, enum cpu_state state) {
    const struct item *item = scan->item;
    if (!scan->schedule)
        scan->schedule = context_switches_new(scan->catalog, scan->ranges);
    struct cpu_times times;
    if (context_switches_times(scan->schedule, item->process, item->track, item->zone.start,
                               item->zone.end, &times))
        sqlite3_result_int64(out, state == CPU_RUNNING   ? times.on_cpu
                                  : state == CPU_BLOCKED ? times.blocked
                                                         : times.preempted);
}

void sql_next_sample(struct view_scan *scan) {
    if (!scan->samples)
        scan->samples = sample_cursor_of_ranges(scan->catalog, scan->ranges);
    scan->sample = sample_cursor_next(scan->samples);
    scan->item = scan->sample ? &scan->sample->item : NULL;
    if (!scan->sample)
        return;
    const struct stack_frame *function = sample_cursor_function(scan->samples, scan->sample);
    scan->own_site = (struct site){
        .name = function->name, .file = function->file, .line = function->line, .category = ""};
}

static char *stack_text(struct view_scan *scan) {
    GString *lines = g_string_new(NULL);
    for (uint32_t i = 0; i < scan->sample->n_frames; i++) {
        const struct stack_frame *frame =
            sample_cursor_frame(scan->samples, scan->item->process, scan->sample->frames[i]);
        g_string_append_printf(lines, "%s%s%s", i ? "\n" : "", frame->name,
                               frame->is_inlined ? " (inlined)" : "");
        if (frame->line)
            g_string_append_printf(lines, " (%s:%u)", frame->file, frame->line);
    }
    return g_string_free(lines, FALSE);
}

void sql_sample_value(sqlite3_context *out, struct view_scan *scan, int column) {
    enum { TIME, WEIGHT, MODULE, ZONE, STACK };
    if (column == TIME)
        sql_result_time(out, scan->item, scan->item->event.time);
    else if (column == WEIGHT)
        sqlite3_result_int64(out, (int64_t)scan->item->event.a);
    else if (column == MODULE)
        sql_result_name(out, sample_cursor_function(scan->samples, scan->sample)->module);
    else if (column == ZONE)
        sql_result_name(out, event_zone_name(scan->item));
    else
        sqlite3_result_text(out, stack_text(scan), -1, g_free);
}

void sql_next_switch(struct view_scan *scan) {
    if (!scan->memo)
        scan->memo = map_new(g_free);
    scan->own_site = (struct site){.name = "", .file = "", .category = ""};
    while ((scan->item = cursor_next(scan->cursor))) {
        const struct sampled_thread *thread =
            sampled_thread_find(scan->memo, scan->item->process, scan->item->track);
        if (!thread->is_picked || event_is_wait_stack(&scan->item->event))
            continue;
        scan->spare_item = *scan->item;
        scan->spare_item.track = thread->track;
        scan->item = &scan->spare_item;
        return;
    }
}
