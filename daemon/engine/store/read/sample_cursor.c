#include "store/read/sample_cursor.h"

#include "base/map.h"
#include "store/read/open_zones.h"
#include "store/read/sampled_threads.h"
#include "store/read/wait_list.h"
#include "store/where/matches.h"

struct sample_cursor {
    struct catalog *catalog;
    struct cursor *cursor;   /* NULL in a cursor of waits */
    struct wait_list *waits; /* NULL in any other */
    guint next_wait;
    struct open_zones *zones;
    GHashTable *threads; /* by process and sampled track */
    GHashTable *frames;  /* tables, by process */
    bool takes_any_zone, hides_zones;
    uint32_t only_track; /* in place of the filter's thread; or 0 */
    struct item wait_item;
    struct sample sample;
};

static struct sample_cursor *cursor_without_source(struct catalog *catalog, GArray *ranges) {
    struct sample_cursor *samples = g_new0(struct sample_cursor, 1);
    samples->catalog = catalog;
    samples->zones = open_zones_new(catalog, ranges);
    samples->threads = map_new(g_free);
    samples->frames = map_new((GDestroyNotify)frame_table_free);
    return samples;
}

struct sample_cursor *sample_cursor_of_ranges(struct catalog *catalog, GArray *ranges) {
    struct sample_cursor *samples = cursor_without_source(catalog, ranges);
    samples->cursor = cursor_of_scan(
        catalog, &(struct scan){SCAN_RANGES(ranges), EVENT_BIT(EVENT_SAMPLE), CURSOR_ALL_THREADS});
    return samples;
}

struct sample_cursor *wait_cursor_new(struct catalog *catalog) {
    g_autoptr(GArray) ranges = scan_ranges_of(catalog);
    struct sample_cursor *samples = cursor_without_source(catalog, ranges);
    samples->waits = wait_list_read(ranges, true);
    return samples;
}

struct sample_cursor *waits_of_track(struct catalog *catalog, GArray *ranges, uint32_t track) {
    struct sample_cursor *samples = cursor_without_source(catalog, ranges);
    samples->waits = wait_list_read(ranges, false);
    samples->takes_any_zone = true;
    samples->only_track = track;
    return samples;
}

struct sample_cursor *samples_in_any_zone(struct catalog *catalog, GArray *ranges) {
    struct sample_cursor *samples = sample_cursor_of_ranges(catalog, ranges);
    samples->takes_any_zone = true;
    return samples;
}

struct sample_cursor *samples_without_zones(struct catalog *catalog, GArray *ranges) {
    struct sample_cursor *samples = samples_in_any_zone(catalog, ranges);
    samples->hides_zones = true;
    return samples;
}

struct sample_cursor *samples_of_track(struct catalog *catalog, GArray *ranges, uint32_t track) {
    struct sample_cursor *samples = samples_in_any_zone(catalog, ranges);
    samples->only_track = track;
    return samples;
}

struct sample_cursor *sample_cursor_new(struct catalog *catalog) {
    g_autoptr(GArray) ranges = scan_ranges_of(catalog);
    return sample_cursor_of_ranges(catalog, ranges);
}

void sample_cursor_free(struct sample_cursor *samples) {
    if (!samples)
        return;
    cursor_free(samples->cursor);
    wait_list_free(samples->waits);
    open_zones_free(samples->zones);
    g_hash_table_unref(samples->threads);
    g_hash_table_unref(samples->frames);
    g_free(samples);
}

static bool is_in_picked_zone(struct process *process, const struct zone_tracker *zones) {
    bool picked = !process->catalog->filter.name && !process->catalog->filter.category;
    for (uint32_t depth = zones->depth; !picked && depth > 0; depth--)
        picked = process_picks_site(process, zones->zones[depth].site);
    return picked;
}

static const struct frame_table *frames_of(struct sample_cursor *samples,
                                           const struct process *process) {
    struct frame_table *table = map_get(samples->frames, (uint64_t)process->id);
    if (!table) {
        map_set(samples->frames, (uint64_t)process->id, table = frame_table_new());
        if (!samples_load_frames(samples->catalog->database, process->id, table))
            scan_note_damage(&samples->catalog->status, -process->id, false);
    }
    return table;
}

static const struct item *next_item(struct sample_cursor *samples) {
    if (samples->cursor)
        return cursor_next(samples->cursor);
    if (samples->next_wait == samples->waits->waits->len)
        return NULL;
    const struct wait *wait =
        &g_array_index(samples->waits->waits, struct wait, samples->next_wait++);
    struct event event = g_array_index(samples->waits->stacks, struct event, wait->stack);
    event.type = EVENT_SCHEDULE;
    event.time = wait->time;
    event.a = (uint64_t)wait->ns;
    samples->sample.has_borrowed_stack = wait->is_borrowed;
    samples->wait_item = (struct item){event, wait->process, wait->track};
    return &samples->wait_item;
}

const struct sample *sample_cursor_next(struct sample_cursor *samples) {
    static const struct zone_tracker no_zones;
    for (const struct item *item; (item = next_item(samples));) {
        const struct sampled_thread *thread =
            sampled_thread_find(samples->threads, item->process, item->track);
        uint32_t running = thread->track;
        const struct zone_tracker *zones =
            open_zones_at(samples->zones, item->process, &running, item->event.time);
        bool is_picked =
            samples->only_track
                ? running == samples->only_track
                : (thread->is_picked || process_picks_track(item->process, running)) &&
                      process_picks_position(item->process,
                                             position_of_moment(running, item->event.time));
        if (!is_picked || (!samples->takes_any_zone && !is_in_picked_zone(item->process, zones)))
            continue;
        struct sample *sample = &samples->sample;
        sample->item = (struct item){item->event, item->process, thread->track,
                                     samples->hides_zones ? &no_zones : zones};
        sample->running_track = running;
        sample->n_frames =
            frame_table_stack(frames_of(samples, item->process), &item->event, sample->frames);
        return sample;
    }
    return NULL;
}

bool samples_load_frames(struct database *database, int64_t process, struct frame_table *table) {
    QUERY(blobs, database,
          "SELECT first, data FROM sample_frame WHERE process = ? AND first > ? ORDER BY first",
          INTEGER(process), INTEGER(frame_table_entries(table)));
    while (rows_next(&blobs))
        if (rows_integer(&blobs, 0) != frame_table_entries(table) + 1 ||
            !frame_table_load(table, rows_blob(&blobs, 1)))
            return false;
    return true;
}

const struct stack_frame *sample_cursor_frame(struct sample_cursor *samples,
                                              const struct process *process, uint32_t number) {
    return frame_table_get(frames_of(samples, process), number);
}

const struct stack_frame *sample_cursor_function(struct sample_cursor *samples,
                                                 const struct sample *sample) {
    const struct process *process = sample->item.process;
    for (uint32_t i = 0; i < sample->n_frames; i++)
        if (!sample_cursor_frame(samples, process, sample->frames[i])->is_inlined)
            return sample_cursor_frame(samples, process, sample->frames[i]);
    return sample_cursor_frame(samples, process, 0);
}
