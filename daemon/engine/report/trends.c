#include "report/trends.h"

#include "analysis/frame_tracker.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/heap_summary.h"
#include "query/question.h"
#include "report/commands.h"
#include "table/render.h"

#include <inttypes.h>
#include <math.h>

enum { SLOTS = 400, MAX_OF_A_KIND = 16 };

struct trend_slot {
    int64_t count;
    double least, greatest, last;
    long double sum;
};

struct trend {
    struct named_record name;
    const char *unit;
    int64_t start, slot_ns;
    struct trend_slot *slots; /* NULL if there are too many of its kind */
};

struct trends {
    struct by_name_map *kinds[TREND_KINDS];
};

static void trend_free(void *data) {
    struct trend *trend = data;
    g_free(trend->slots);
    g_free(trend);
}

static void add_value(struct by_name_map *kind, const struct item *item, const char *unit,
                      double value) {
    struct process *process = item->process;
    struct trend *trend = by_name_map_get(kind, process, item->event.site);
    if (!trend->unit) {
        trend->start = MIN(MAX(process->start, process->since), item->event.time);
        trend->slot_ns = MAX(process_range_end(process) - trend->start, 0) / SLOTS + 1;
        trend->slots =
            kind->records->len <= MAX_OF_A_KIND ? g_new0(struct trend_slot, SLOTS) : NULL;
    }
    if (!trend->unit || !trend->unit[0])
        trend->unit = unit;
    if (!trend->slots)
        return;
    int64_t place = (item->event.time - trend->start) / trend->slot_ns;
    struct trend_slot *slot = &trend->slots[CLAMP(place, 0, SLOTS - 1)];
    slot->least = slot->count ? MIN(slot->least, value) : value;
    slot->greatest = slot->count ? MAX(slot->greatest, value) : value;
    slot->last = value;
    slot->sum += value;
    slot->count++;
}

static void add_frame(struct trends *trends, struct frame_tracker *frames,
                      const struct item *item) {
    struct frame_change change = frame_tracker_apply(frames, item);
    if (frame_change_has_ordinary_frame(&change) && interval_is_picked(&change.frame))
        add_value(trends->kinds[TREND_FRAMES], item, "ns",
                  (double)(change.frame.end - change.frame.start));
}

static void add_plotted(struct trends *trends, const struct item *item) {
    struct cell cell = cell_plotted(&item->event);
    if (event_is_picked(item) && isfinite(render_number(&cell)))
        add_value(trends->kinds[item->track == 0 ? TREND_VITALS : TREND_PLOTS], item,
                  process_site(item->process, item->event.site)->unit, render_number(&cell));
}

static void add_memory(struct trends *trends, struct heap_summary *heap, const struct item *item) {
    const struct pool_stats *pool = heap_summary_add(heap, item);
    if (pool->peaks)
        add_value(trends->kinds[TREND_MEMORY], item, "bytes",
                  (double)pool->usage.of[HEAP_LIVE].bytes);
}

struct trends *trends_read(struct catalog *catalog) {
    struct trends *trends = g_new(struct trends, 1);
    for (int kind = 0; kind < TREND_KINDS; kind++)
        trends->kinds[kind] = by_name_map_new(sizeof(struct trend), trend_free);
    CLEANUP(frame_tracker_free) struct frame_tracker *frames = frame_tracker_new();
    CLEANUP(heap_summary_free) struct heap_summary *heap = heap_summary_new();
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_new(catalog, FRAME_EVENTS | HEAP_EVENTS | EVENT_BIT(EVENT_PLOT), CURSOR_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (item->event.type == EVENT_FRAME)
            add_frame(trends, frames, item);
        else if (item->event.type == EVENT_PLOT)
            add_plotted(trends, item);
        else
            add_memory(trends, heap, item);
    }
    return trends;
}

void trends_free(struct trends *trends) {
    for (int kind = 0; trends && kind < TREND_KINDS; kind++)
        by_name_map_free(trends->kinds[kind]);
    g_free(trends);
}

/* Each slot that has a value: its number and count, then least, mean, greatest and last, or just
 * the value if they are the same. */
static void write_slots(const struct trend *trend, FILE *out) {
    const char *separator = "";
    for (const struct trend_slot *slot = trend->slots; slot < trend->slots + SLOTS; slot++) {
        if (!slot->count)
            continue;
        fprintf(out, "%s%td %" PRId64 " %.10g", separator, slot - trend->slots, slot->count,
                slot->least);
        if (slot->least != slot->greatest)
            fprintf(out, " %.10Lg %.10g %.10g", slot->sum / slot->count, slot->greatest,
                    slot->last);
        separator = ",";
    }
}

static void write_trend(const struct trend *trend, enum trend_kind kind,
                        const struct export_job *job, FILE *out) {
    const struct process *process = trend->name.process;
    /* The script adds the range that the reader chooses. */
    g_autoptr(GHashTable) options = options_of_run(job, process->run);
    options_set(options, "since", NULL);
    options_set(options, "until", NULL);
    g_autofree char *command = command_text(job, "report -o part.html", options, OPTIONS_OF_EVENTS);
    fprintf(out,
            "<figure class=\"trend %s\" data-start=\"%" PRId64 "\" data-step=\"%" PRId64
            "\" data-length=\"%d\" data-slots=\"",
            kind == TREND_FRAMES   ? "frames"
            : kind == TREND_MEMORY ? "level"
                                   : "plot",
            trend->start - process->run->start, trend->slot_ns, SLOTS);
    write_slots(trend, out);
    render_element(out, "\" data-command=\"", command, "");
    render_element(out, "\" data-unit=\"", trend->unit, "\">");
    render_element(out, "<figcaption><b>", trend->name.site->name, "</b>");
    render_element(out, "", label_of_owner(process).text, "</figcaption></figure>\n");
}

void trends_write(const struct trends *trends, enum trend_kind kind, const struct export_job *job,
                  FILE *out) {
    GPtrArray *records = trends->kinds[kind]->records;
    if (records->len == 0)
        return;
    fputs("<div class=\"charts\">\n", out);
    POINTERS_FOR_EACH(const struct trend, trend, records)
        if (trend->slots)
            write_trend(trend, kind, job, out);
    fputs("</div>\n", out);
    if (records->len > MAX_OF_A_KIND)
        fprintf(out, "<p class=\"note\">%s more are not drawn; --zone and --process choose.</p>\n",
                text_count(records->len - MAX_OF_A_KIND).text);
}
