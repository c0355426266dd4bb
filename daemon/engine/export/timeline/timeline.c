#include "export/timeline/timeline_state.h"

#include "base/map.h"
#include "base/text.h"
#include "store/read/attributes.h"
#include "store/read/call_stack.h"
#include "store/read/sampled_threads.h"

/* Above any id that the kernel gives, and any fiber's. */
enum { FIRST_MADE_UP_ID = 1 << 29 };

static void row_free(void *data) {
    struct timeline_row *row = data;
    g_free((char *)row->name);
    g_free(row->data);
    g_free(row);
}

/* Viewers merge processes or threads that have the same id, and the kernel reuses ids. @scope is 0
 * for pids. */
static int64_t unique_id(struct timeline *timeline, uint32_t scope, int64_t wanted) {
    uint32_t id = wanted > 0 ? (uint32_t)wanted : 0;
    while (!id || !map_add_bit(timeline->used_ids, map_pair(scope, id)))
        id = FIRST_MADE_UP_ID + timeline->ids_made_up++;
    return id;
}

const struct timeline_process *timeline_owner(struct timeline *timeline, struct process *process) {
    struct timeline_process *owner =
        map_ensure(timeline->processes, (uint64_t)process->id, sizeof(*owner));
    if (!owner->process) {
        *owner = (struct timeline_process){process, ++timeline->processes_added,
                                           unique_id(timeline, 0, process->pid)};
        timeline->writer->add_process(timeline->data, owner);
    }
    return owner;
}

struct timeline_row *timeline_add_row(struct timeline *timeline, struct process *process,
                                      struct timeline_row wanted) {
    struct timeline_row *row = g_memdup2(&wanted, sizeof(wanted));
    g_ptr_array_add(timeline->rows, row);
    row->owner = timeline_owner(timeline, process);
    row->number = ++timeline->rows_added;
    row->tid = unique_id(timeline, 1, wanted.tid);
    row->name = g_strdup(wanted.name);
    timeline->writer->add_row(timeline->data, row);
    return row;
}

struct timeline *timeline_new(struct export_job *job, const struct timeline_writer *writer,
                              void *data) {
    struct timeline *timeline = g_new(struct timeline, 1);
    *timeline = (struct timeline){.job = job,
                                  .writer = writer,
                                  .data = data,
                                  .rows = g_ptr_array_new_with_free_func(row_free),
                                  .processes = map_new(g_free),
                                  .used_ids = map_new(NULL)};
    timeline->flow_ids = writer->joins_flows ? flow_ids_new(&job->following) : NULL;
    threads_init(timeline);
    overlaps_init(timeline);
    switches_init(timeline);
    return timeline;
}

void timeline_free(struct timeline *timeline) {
    if (!timeline)
        return;
    GHashTable *tables[] = {timeline->overlaps, timeline->threads, timeline->used_ids,
                            timeline->processes};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    flow_ids_free(timeline->flow_ids);
    switches_free(timeline->switches);
    g_ptr_array_unref(timeline->rows);
    g_free(timeline);
}

static void add_samples(struct timeline *timeline) {
    g_autoptr(GArray) ranges = follow_ranges(&timeline->job->following);
    CLEANUP(sample_cursor_free)
    struct sample_cursor *samples = sample_cursor_of_ranges(timeline->job->catalog, ranges);
    for (const struct sample *sample; (sample = sample_cursor_next(samples));
         output_pace(timeline->job->output)) {
        export_note_progress(timeline->job, &sample->item);
        timeline->left_out += !timeline->writer->sample;
        if (timeline->writer->sample)
            timeline->writer->sample(
                timeline->data, timeline_thread(timeline, sample->item.process, sample->item.track),
                samples, sample);
    }
}

/* Threads and overlapping intervals are read in separate passes. The intervals need time order and
 * the events before the range, and most chunks have none of them. */
void timeline_add_round(struct timeline *timeline) {
    if (timeline->job->is_idle)
        return;
    threads_add_round(timeline);
    if (timeline->flow_ids)
        flow_ids_end_round(timeline->flow_ids, timeline->job->follow);
    overlaps_add_round(timeline);
    if (catalog_was_sampled(timeline->job->catalog)) {
        if (timeline->writer->cpu_switch)
            switches_add_round(timeline);
        add_samples(timeline);
    }
    timeline->rounds++;
}

void timeline_finish(struct timeline *timeline) {
    switches_finish(timeline, false);
    threads_finish(timeline, false);
    overlaps_finish(timeline, false);
    struct export_job *job = timeline->job;
    if (timeline->clipped)
        table_note(job->report, NOTE_REPAIRED,
                   "Slices cut short, at an edge of the range or because they never ended: %s.",
                   text_count(timeline->clipped).text);
    if (timeline->folded)
        table_note(job->report, NOTE_REPAIRED,
                   "Zones folded into their parents, since the viewer nests only %u deep: %s.",
                   timeline->writer->max_depth, text_count(timeline->folded).text);
    if (timeline->left_out)
        table_note(job->report, NOTE_LEFT_OUT,
                   "Events left out, since this format cannot hold them: %s.",
                   text_count(timeline->left_out).text);
    if (timeline->processes_added == 0)
        table_note(job->report, NOTE_EMPTY, "The export is empty: no event matches.");
}

void timeline_release_spent(struct timeline *timeline, const GPtrArray *dropped) {
    switches_finish(timeline, true);
    threads_finish(timeline, true);
    overlaps_finish(timeline, true);
    for (guint i = timeline->rows->len; i-- > 0;) {
        struct timeline_row *row = timeline->rows->pdata[i];
        if (!export_drops(row->owner->process))
            continue;
        if (timeline->writer->remove_row)
            timeline->writer->remove_row(timeline->data, row);
        g_ptr_array_remove_index_fast(timeline->rows, i);
    }
    POINTERS_FOR_EACH(const struct process, process, dropped)
        map_remove(timeline->processes, (uint64_t)process->id);
}

static void release_spent(void *timeline, const GPtrArray *dropped) {
    timeline_release_spent(timeline, dropped);
}

int timeline_write(struct export_job *job, const struct timeline_writer *writer, void *data,
                   struct error *err) {
    CLEANUP(timeline_free) struct timeline *timeline = timeline_new(job, writer, data);
    for (int more = 1; more;) {
        timeline_add_round(timeline);
        TRY(more = export_next_round(job, err));
        export_drop_spent(job, release_spent, timeline);
    }
    timeline_finish(timeline);
    job->slices = timeline->slices;
    return 0;
}

static void detail_clear(void *data) {
    struct zone_detail *detail = data;
    g_free(detail->key);
    if (detail->value.type == CELL_TEXT)
        g_free((char *)detail->value.text);
}

static void add_detail(GArray *details, const char *key, struct cell value) {
    if (value.type == CELL_TEXT)
        value.text = g_strdup(value.text);
    g_array_append_vals(details, &(struct zone_detail){g_strdup(key), value}, 1);
}

static void add_attributes(GArray *details, struct process *process,
                           const struct zone_extras *extras) {
    ATTRIBUTES_FOR_EACH(attribute, extras) {
        const char *key = process_site(process, attribute.key)->name;
        g_autofree char *prefixed = attribute_key_is_reserved(key, strlen(key))
                                        ? g_strconcat(RESERVED_KEY_PREFIX, key, NULL)
                                        : NULL;
        add_detail(details, prefixed ?: key, attribute.value);
    }
}

GArray *timeline_zone_details(const struct timeline_row *row, const struct zone *zone) {
    if (!timeline_has_details(zone))
        return NULL;
    GArray *details = g_array_new(FALSE, FALSE, sizeof(struct zone_detail));
    g_array_set_clear_func(details, detail_clear);
    if (zone->state != ZONE_CLOSED)
        add_detail(details, "state", CELL_STRING(zone_state_name(zone->state)));
    const struct zone_extras *extras = zone->extras;
    if (!extras)
        return details;
    struct process *process = row->owner->process;
    g_autofree char *text = g_strndup((const char *)extras->text.data, extras->text.length);
    if (extras->text.length)
        add_detail(details, "text", CELL_STRING(text));
    if (extras->has_value)
        add_detail(details, "value", CELL_INT(extras->value));
    char color[sizeof("#rrggbb")];
    if (extras->color && g_snprintf(color, sizeof(color), "#%06x", extras->color & 0xffffff))
        add_detail(details, "color", CELL_STRING(color));
    if (extras->paused)
        add_detail(details, "paused_ns", CELL_INT(extras->paused));
    if (extras->suspended)
        add_detail(details, "running_ns", CELL_INT(zone->running));
    add_attributes(details, process, extras);
    const struct call_stack *stack = call_stack_of_zone(process, &extras->call_stack);
    if (stack)
        add_detail(details, "stack", CELL_STRING(call_stack_text(process, stack)));
    return details;
}

const char *timeline_instant_category(const struct event *event) {
    return event_groups[event_kinds[event->type].group].name;
}
