#include "trace/builder.h"

#include "base/compress.h"
#include "base/map.h"
#include "trace/extract.h"
#include "trace/snapshot.h"

#include <math.h>

/* Limits on a window's size. A query over a range of time decodes the two windows at the range's
 * edges, so windows must stay small. */
enum { WINDOW_EVENTS = 3 << 20, WINDOW_NODES = 1 << 18, WINDOW_SITE_STATS = 1 << 15 };
enum { WINDOW_BYTES = 64 << 20 };
#define WINDOW_NS INT64_C(30000000000)

struct track {
    uint32_t id;
    struct zone_tracker zone_tracker;
    struct segment_writer *segment;
    uint64_t segment_of_chunk, attached_to_window; /* numbers, from 1 */
};

struct builder {
    GHashTable *tracks, *site_ids;
    uint32_t n_sites;
    struct chunk_writer *writer;
    struct extract *extract;
    struct frame_writer *stack_frames; /* NULL until there are samples */
    struct stack_writer stacks;
    struct summary *summary;
    struct batch *batch;
    uint64_t chunk_number, window_number;
    size_t window_events;
    int64_t window_start;
    struct builder_memory memory;
};

static void track_free(void *data) {
    struct track *track = data;
    zone_tracker_clear(&track->zone_tracker);
    g_free(track);
}

static void start_window(struct builder *builder) {
    builder->summary = summary_new_outlined();
    builder->summary->extract = builder->extract;
    builder->window_number++;
}

struct builder *builder_new(void) {
    struct builder *builder = g_new0(struct builder, 1);
    builder->tracks = map_new(track_free);
    builder->site_ids = map_new(NULL);
    builder->writer = chunk_writer_new();
    builder->extract = extract_new();
    start_window(builder);
    builder->batch = batch_new();
    builder->chunk_number = 1;
    return builder;
}

void builder_free(struct builder *builder) {
    if (!builder)
        return;
    g_hash_table_unref(builder->tracks);
    g_hash_table_unref(builder->site_ids);
    chunk_writer_free(builder->writer);
    extract_free(builder->extract);
    frame_writer_free(builder->stack_frames);
    bytes_clear(&builder->stacks.plain);
    summary_free(builder->summary);
    batch_free(builder->batch);
    g_free(builder);
}

void builder_restore_site(struct builder *builder, uint32_t id, uint64_t key) {
    map_set(builder->site_ids, key, GUINT_TO_POINTER(id));
    builder->n_sites = MAX(builder->n_sites, id);
}

static struct track *track_new(struct builder *builder, uint32_t id) {
    struct track *track = g_new0(struct track, 1);
    track->id = id;
    map_set(builder->tracks, id, track);
    return track;
}

bool builder_restore_tracks(struct builder *builder, struct reader snapshot) {
    g_autoptr(GHashTable) zone_trackers = snapshot_new();
    if (!snapshot_load(zone_trackers, snapshot))
        return false;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, zone_trackers);
    for (void *id, *value; g_hash_table_iter_next(&iter, &id, &value);) {
        struct zone_tracker *zone_tracker = value;
        track_new(builder, GPOINTER_TO_UINT(id))->zone_tracker = *zone_tracker;
        *zone_tracker = (struct zone_tracker){0};
    }
    return true;
}

void builder_set_cost(struct builder *builder, struct process_cost cost) {
    builder->batch->cost = cost;
}

void builder_change_tracing(struct builder *builder, uint32_t site, enum tracing_change change,
                            int64_t time) {
    struct tracing_record record = {site, change, time};
    g_array_append_val(builder->batch->tracings, record);
}

static void count_mistakes(struct builder *builder, uint32_t site, enum mistake mistake,
                           int64_t count) {
    struct mistake_record *record =
        map_ensure(builder->batch->mistakes, map_pair(site, mistake), sizeof(*record));
    *record = (struct mistake_record){site, mistake, record->count + count};
}

void builder_count_mistake(struct builder *builder, uint32_t site, enum mistake mistake) {
    count_mistakes(builder, site, mistake, 1);
}

/* Clears *@valid if a byte had to be replaced. */
static const char *keep_text(struct builder *builder, struct text text, bool *valid) {
    if (text.length == 0)
        return "";
    g_autofree char *mended = g_utf8_make_valid(text.bytes, (gssize)text.length);
    *valid &= strlen(mended) == text.length;
    return g_string_chunk_insert(builder->batch->texts, mended);
}

uint32_t builder_find_site(const struct builder *builder, uint64_t key) {
    return GPOINTER_TO_UINT(map_get(builder->site_ids, key));
}

uint32_t builder_site(struct builder *builder, const struct site_source *source) {
    uint32_t id = builder_find_site(builder, source->key);
    if (id || builder->n_sites == TRACE_MAX_SITES)
        return id;
    builder_restore_site(builder, id = builder->n_sites + 1, source->key);
    bool valid = true;
    struct site_record record = {{.id = id, .line = source->line, .color = source->color},
                                 source->key};
    record.site.name = keep_text(builder, source->name, &valid);
    record.site.function = keep_text(builder, source->function, &valid);
    record.site.file = keep_text(builder, source->file, &valid);
    record.site.category = keep_text(builder, source->category, &valid);
    record.site.unit = keep_text(builder, source->unit, &valid);
    g_array_append_val(builder->batch->sites, record);
    if (!valid)
        builder_count_mistake(builder, id, MISTAKE_INVALID_UTF8);
    return id;
}

struct frame_writer *builder_stack_frames(struct builder *builder) {
    if (!builder->stack_frames)
        builder->stack_frames = frame_writer_new();
    return builder->stack_frames;
}

struct stack_writer *builder_stacks(struct builder *builder) {
    return &builder->stacks;
}

void builder_name_run(struct builder *builder, struct text name) {
    bool valid = true;
    builder->batch->run_name = keep_text(builder, name, &valid);
}

uint32_t builder_site_count(const struct builder *builder) {
    return builder->n_sites;
}

uint32_t builder_batch_rows(const struct builder *builder) {
    return builder->batch->sites->len + builder->batch->tracks->len + builder->batch->tracings->len;
}

struct track *builder_track(const struct builder *builder, uint32_t id) {
    return map_get(builder->tracks, id);
}

uint32_t track_id(const struct track *track) {
    return track->id;
}

const struct zone_tracker *track_zone_tracker(const struct track *track) {
    return &track->zone_tracker;
}

struct track *builder_start_track(struct builder *builder, uint32_t id, enum track_kind kind,
                                  int64_t tid, int64_t time) {
    if (builder_track(builder, id))
        return NULL;
    struct track *track = track_new(builder, id);
    zone_tracker_init(&track->zone_tracker);
    struct track_record record = {id, TRACK_STARTED, kind, tid, time, NULL};
    g_array_append_val(builder->batch->tracks, record);
    return track;
}

void builder_name_track(struct builder *builder, uint32_t id, struct text name, bool given) {
    bool valid = true;
    struct track_record record = {.track = id,
                                  .change = given ? TRACK_NAMED : TRACK_NAME_GUESSED,
                                  .name = keep_text(builder, name, &valid)};
    g_array_append_val(builder->batch->tracks, record);
}

void builder_name_track_as_site(struct builder *builder, uint32_t id, uint32_t site) {
    struct track_record record = {.track = id, .change = TRACK_NAMED_AS_SITE, .site = site};
    g_array_append_val(builder->batch->tracks, record);
}

void builder_end_track(struct builder *builder, struct track *track, int64_t time) {
    while (track->zone_tracker.depth > 0)
        builder_add(builder, track, &(struct event){.time = time, .type = EVENT_ABANDON});
    struct track_record record = {
        .track = track->id, .change = TRACK_ENDED, .time = MAX(time, track->zone_tracker.time)};
    g_array_append_val(builder->batch->tracks, record);
    map_remove(builder->tracks, track->id);
}

static void finish_chunk(struct builder *builder) {
    size_t events = chunk_writer_events(builder->writer);
    builder->window_events += events;
    struct chunk *chunk = chunk_writer_finish(builder->writer);
    builder->chunk_number++;
    if (!chunk)
        return;
    chunk->extract = extract_take_rarest(builder->extract, chunk->blob.length, events);
    g_ptr_array_add(builder->batch->chunks, chunk);
    builder->batch->last_time = MAX(builder->batch->last_time, chunk->extent.end);
    if (!builder->window_start)
        builder->window_start = chunk->extent.start;
}

static void prepare_track(struct builder *builder, struct track *track) {
    if (chunk_writer_is_full(builder->writer))
        finish_chunk(builder);
    if (track->segment_of_chunk != builder->chunk_number) {
        track->segment = chunk_writer_add_segment(builder->writer, track->id, &track->zone_tracker);
        track->segment_of_chunk = builder->chunk_number;
    }
    if (track->attached_to_window != builder->window_number) {
        summary_attach(builder->summary, &track->zone_tracker, track->id);
        track->attached_to_window = builder->window_number;
    }
}

/* Times are nearly always in order, so check several at once, by the sign bits of their
 * differences. */
static bool are_in_order(const struct zone_steps *steps, int64_t last) {
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    const int64_t *times = steps->times;
    size_t at = 1, count = steps->count;
    pair signs = {0};
#pragma GCC unroll 4
    for (; at + 1 < count; at += 2)
        signs |= (*(const pair *)(times + at) - *(const pair *)(times + at - 1)) |
                 *(const pair *)(times + at);
    return (int64_t)(signs[0] | signs[1]) >= 0 && times[0] >= last &&
           times[count - 1] >= times[at - 1] && times[count - 1] <= TRACE_MAX_TIME;
}

static void put_in_order(const struct zone_steps *steps, int64_t last) {
    for (uint32_t at = 0; at < steps->count; at++)
        last = steps->times[at] = CLAMP(steps->times[at], last, TRACE_MAX_TIME);
}

bool builder_add_steps(struct builder *builder, struct track *track,
                       const struct zone_steps *steps) {
    if (steps->count == 0)
        return true;
    prepare_track(builder, track);
    if (!are_in_order(steps, track->zone_tracker.time))
        put_in_order(steps, track->zone_tracker.time);
    struct zone_steps applied = *steps;
    applied.count = summary_add_steps(builder->summary, &track->zone_tracker, steps);
    segment_write_steps(track->segment, &applied);
    return applied.count == steps->count;
}

static void count_loss(struct builder *builder, const struct track *track,
                       const struct event *event) {
    struct loss_record *loss =
        map_ensure(builder->batch->losses, map_pair(track->id, event->flags), sizeof(*loss));
    int64_t start = event->time - (int64_t)event->b;
    *loss =
        (struct loss_record){track->id, event->flags, loss->count ? MIN(loss->start, start) : start,
                             event->time, loss->count + (int64_t)event->a};
}

/* Updates the figures that the store keeps beside the chunks, so that answers need not scan for
 * them. */
static void index_event(struct builder *builder, const struct track *track,
                        const struct event *event) {
    const struct zone_tracker *zone_tracker = &track->zone_tracker;
    struct zone_extras extras;
    if (event->type == EVENT_LOSS)
        count_loss(builder, track, event);
    else if (event->type == EVENT_SPAN_END && zone_extras_of_event(event, &extras) &&
             extras.n_dropped)
        count_mistakes(builder, event->site, MISTAKE_TOO_MANY_NOTES, extras.n_dropped);
    else if (event->type == EVENT_RESET)
        builder->batch->reset_time = MAX(builder->batch->reset_time, event->time);
    else if (event->type == EVENT_MISTAKE)
        builder_count_mistake(builder, event->site, event->flags);
    else if (event->type == EVENT_ABANDON && event->flags != LATE_ALLOWED &&
             zone_tracker->depth > 0)
        builder_count_mistake(builder, zone_tracker->zones[zone_tracker->depth].site,
                              MISTAKE_ABANDONED);
    else if (event->type == EVENT_LATE_END && event->flags != LATE_ALLOWED)
        builder_count_mistake(builder, event->site, MISTAKE_ENDED_ELSEWHERE);
    else if (event->type == EVENT_PLOT && !isfinite(event_plot_value(event)))
        builder_count_mistake(builder, event->site, MISTAKE_PLOT_NOT_FINITE);
    else if (event->type == (zone_tracker->paused ? EVENT_PAUSE : EVENT_RESUME))
        builder_count_mistake(builder, event->site, MISTAKE_UNBALANCED_PAUSE);
}

char *builder_mend_text(struct builder *builder, struct event *event) {
    if (!event->text_length || event_kinds[event->type].has_binary_text ||
        g_utf8_validate_len(event->text, event->text_length, NULL))
        return NULL;
    char *mended = g_utf8_make_valid(event->text, event->text_length);
    event->text = mended;
    event->text_length = (uint32_t)strlen(mended);
    builder_count_mistake(builder, event->site, MISTAKE_INVALID_UTF8);
    return mended;
}

static uint32_t notes_dropped(const struct zone_tracker *zone_tracker, const struct event *event) {
    const struct zone_extras *extras =
        event_kinds[event->type].role == ROLE_ZONE_NOTE && event->b < zone_tracker->depth
            ? zone_tracker->zones[event->b + 1].extras
            : NULL;
    return extras ? extras->n_dropped : 0;
}

bool builder_add(struct builder *builder, struct track *track, const struct event *given) {
    prepare_track(builder, track);
    struct event event = *given;
    int64_t time_before = track->zone_tracker.time;
    event.time = CLAMP(event.time, time_before, TRACE_MAX_TIME);
    g_autofree char *mended G_GNUC_UNUSED = builder_mend_text(builder, &event);
    index_event(builder, track, &event);
    uint32_t dropped_before = notes_dropped(&track->zone_tracker, &event);
    struct zone ended;
    if (summary_add_event(builder->summary, &track->zone_tracker, &event, &ended) < 0) {
        track->zone_tracker.time = time_before;
        return false;
    }
    if (notes_dropped(&track->zone_tracker, &event) != dropped_before)
        builder_count_mistake(builder, track->zone_tracker.zones[event.b + 1].site,
                              MISTAKE_TOO_MANY_NOTES);
    segment_write_event(track->segment, &event);
    extract_offer(builder->extract, track->id, &track->zone_tracker, &event);
    return true;
}

bool builder_mark_moved(struct builder *builder, uint32_t id, uint32_t depth, uint32_t site,
                        int64_t time) {
    struct track *track = builder_track(builder, id);
    if (!track || depth >= track->zone_tracker.depth ||
        track->zone_tracker.zones[depth + 1].site != site ||
        track->zone_tracker.zones[depth + 1].start > time)
        return false;
    zone_tracker_mark_moved(&track->zone_tracker, depth);
    return true;
}

static bool window_is_due(const struct builder *builder) {
    return builder->window_events >= WINDOW_EVENTS || builder->summary->n_nodes >= WINDOW_NODES ||
           g_hash_table_size(builder->summary->site_stats) >= WINDOW_SITE_STATS ||
           builder->memory.window >= WINDOW_BYTES ||
           builder->batch->last_time - builder->window_start >= WINDOW_NS;
}

struct batch *builder_take_batch(struct builder *builder, bool closes_window) {
    finish_chunk(builder);
    struct batch *batch = builder->batch;
    builder->memory = (struct builder_memory){.window = summary_bytes(builder->summary)};
    if (builder->window_events > 0 && (closes_window || window_is_due(builder))) {
        summary_seal(batch->window = builder->summary);
        batch->window->extract = NULL;
        start_window(builder);
        builder->window_events = builder->memory.window = 0;
        builder->window_start = 0;
    }
    CLEANUP(bytes_clear) struct bytes plain = {0};
    MAP_FOR_EACH(struct track, track, builder->tracks) {
        builder->memory.open_zones += zone_tracker_trim(&track->zone_tracker);
        snapshot_save_track(&plain, track->id, &track->zone_tracker);
    }
    builder->memory.snapshot = plain.length;
    compress_append(&batch->snapshot, plain.data, plain.length, COMPRESS_REPEATS);
    if (builder->stack_frames)
        batch->first_stack_frame = frame_writer_take(builder->stack_frames, &batch->stack_frames);
    stack_writer_take(&builder->stacks, &batch->stacks);
    builder->batch = batch_new();
    return batch;
}

struct builder_memory builder_memory(const struct builder *builder) {
    return builder->memory;
}
