#include "trace/extract.h"

#include "base/map.h"

/* An extract is a second copy, so it may take only 1/CHUNK_SHARE of its chunk's bytes. */
enum { CHUNK_SHARE = 24 };
/* Estimates of stored sizes. A type that passes MAX_TYPE_BYTES is no longer collected. */
enum { EMPTY_BYTES = 100, EVENT_BYTES = 6, MAX_TYPE_BYTES = 4096 };
/* Annotated ends are kept if they take at most a byte, before compression, for each event of the
 * chunk. Where there are more, or the chunk is small, reading the chunk costs little extra. */
enum { ANNOTATED_END_BYTES = 16, MAX_ANNOTATED_BYTES = 128 << 10, MIN_CHUNK_EVENTS = 4096 };
/* An annotated end's flags have the true end's type, and below that its flags. */
enum { TRUE_TYPE_SHIFT = 2 };

struct kept_event {
    struct event event;
    uint32_t track, depth;
    size_t content; /* where its zones, and then its text, are in extract.content */
};

struct extract {
    GArray *events;
    struct bytes content, saved_extras;
    size_t bytes[EVENT_TYPES]; /* estimates, of all that were offered */
};

struct extract *extract_new(void) {
    struct extract *extract = g_new0(struct extract, 1);
    extract->events = g_array_new(FALSE, FALSE, sizeof(struct kept_event));
    return extract;
}

void extract_free(struct extract *extract) {
    if (!extract)
        return;
    g_array_unref(extract->events);
    bytes_clear(&extract->content);
    bytes_clear(&extract->saved_extras);
    g_free(extract);
}

void extract_add(struct extract *extract, uint32_t track, const uint32_t *zones, uint32_t depth,
                 const struct event *event) {
    struct kept_event kept = {*event, track, depth, extract->content.length};
    g_array_append_val(extract->events, kept);
    bytes_add(&extract->content, zones, depth * sizeof(*zones));
    bytes_add(&extract->content, event->text, event->text_length);
}

static int compare_tracks_and_times(gconstpointer left, gconstpointer right) {
    const struct kept_event *a = left, *b = right;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
    return (a->event.time > b->event.time) - (a->event.time < b->event.time);
}

/* The segment that is being written, and the zones that are open in it. */
struct segment_state {
    struct segment_writer *segment;
    uint32_t track, depth, zones[EXTRACT_MAX_DEPTH];
};

static void write_event(struct segment_state *state, const struct kept_event *kept,
                        const struct bytes *content) {
    struct event event = kept->event;
    uint32_t zones[EXTRACT_MAX_DEPTH], same = 0;
    size_t zone_bytes = kept->depth * sizeof(*zones);
    if (zone_bytes)
        memcpy(zones, content->data + kept->content, zone_bytes);
    while (same < MIN(state->depth, kept->depth) && state->zones[same] == zones[same])
        same++;
    for (; state->depth > same; state->depth--)
        segment_write_event(state->segment, &(struct event){event.time, EVENT_END});
    for (; state->depth < kept->depth; state->depth++) {
        uint32_t site = state->zones[state->depth] = zones[state->depth];
        segment_write_event(state->segment, &(struct event){event.time, EVENT_BEGIN, .site = site});
    }
    if (event.text_length)
        event.text = (const char *)content->data + kept->content + zone_bytes;
    segment_write_event(state->segment, &event);
}

static struct chunk *write_chunk(struct extract *extract, uint64_t types) {
    CLEANUP(chunk_writer_free) struct chunk_writer *writer = chunk_writer_new();
    struct segment_state state = {0};
    /* The sort is stable, so events with equal times keep their order. */
    g_array_sort(extract->events, compare_tracks_and_times);
    ARRAY_FOR_EACH(const struct kept_event, kept, extract->events) {
        if (!(types & EVENT_BIT(kept->event.type)))
            continue;
        if (!state.segment || state.track != kept->track) {
            struct zone_tracker nothing_open = {.time = kept->event.time};
            state.segment = chunk_writer_add_segment(writer, kept->track, &nothing_open);
            state.track = kept->track;
            state.depth = 0;
        }
        write_event(&state, kept, &extract->content);
    }
    struct chunk *chunk = chunk_writer_finish(writer);
    if (chunk)
        chunk->extent.types &= types;
    return chunk;
}

struct chunk *extract_take(struct extract *extract, uint64_t types) {
    struct chunk *chunk = types && extract->events->len ? write_chunk(extract, types) : NULL;
    /* The memory goes too, since a daemon has an extract for each process. */
    g_free(g_array_steal(extract->events, NULL));
    bytes_clear(&extract->content);
    bytes_clear(&extract->saved_extras);
    memset(extract->bytes, 0, sizeof(extract->bytes));
    return chunk;
}

static void offer(struct extract *extract, uint32_t track, const struct zone_tracker *around,
                  const struct event *event) {
    bool is_annotated_end = event->type == EVENT_ANNOTATED_END;
    size_t *bytes = &extract->bytes[event->type];
    size_t limit = is_annotated_end ? MAX_ANNOTATED_BYTES : MAX_TYPE_BYTES;
    *bytes += around->depth > EXTRACT_MAX_DEPTH
                  ? limit + 1
                  : (is_annotated_end ? ANNOTATED_END_BYTES : EVENT_BYTES) + event->text_length;
    if (*bytes > limit || event_kinds[event->type].role != ROLE_STANDALONE)
        return;
    uint32_t zones[EXTRACT_MAX_DEPTH];
    for (uint32_t depth = 0; depth < around->depth; depth++)
        zones[depth] = around->zones[depth + 1].site;
    extract_add(extract, track, zones, around->depth, event);
}

static void offer_annotated_end(struct extract *extract, uint32_t track,
                                const struct zone_tracker *around, struct event end) {
    end.flags = (uint8_t)(end.type << TRUE_TYPE_SHIFT | end.flags % (1 << TRUE_TYPE_SHIFT));
    end.type = EVENT_ANNOTATED_END;
    offer(extract, track, around, &end);
}

void extract_offer(struct extract *extract, uint32_t track, const struct zone_tracker *around,
                   const struct event *event) {
    offer(extract, track, around, event);
    if (event_has_extras(event))
        offer_annotated_end(extract, track, around, *event);
}

void extract_offer_zone(struct extract *extract, uint32_t track, const struct zone_tracker *around,
                        const struct event *end, const struct zone *zone) {
    if (end->type == EVENT_MOVED || extract->bytes[EVENT_ANNOTATED_END] > MAX_ANNOTATED_BYTES)
        return;
    struct bytes *saved = &extract->saved_extras;
    saved->length = 0;
    zone_extras_save(zone->extras, saved);
    offer_annotated_end(extract, track, around,
                        (struct event){end->time, end->type, end->flags, zone->site,
                                       .a = (uint64_t)(zone->running - zone->self),
                                       .b = (uint64_t)(zone->end - zone->start),
                                       .text = (const char *)saved->data,
                                       .text_length = (uint32_t)saved->length});
}

bool extract_read_annotated_end(struct event *event, uint32_t depth, struct zone *zone,
                                struct zone_extras *extras) {
    event->type = event->flags >> TRUE_TYPE_SHIFT;
    event->flags %= 1 << TRUE_TYPE_SHIFT;
    if (EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION)
        return true;
    struct reader in = reader_of(event->text, event->text_length);
    *extras = zone_extras_view(&in);
    if (in.broken || !(EVENT_BIT(event->type) & EVENT_BITS_ZONE_ENDS) ||
        event->b > (uint64_t)event->time)
        return false;
    int64_t duration = (int64_t)event->b - extras->paused, running = duration - extras->suspended;
    *zone = (struct zone){.site = event->site,
                          .depth = depth,
                          .state = event->type == EVENT_END ? ZONE_CLOSED : ZONE_ABANDONED,
                          .start = event->time - (int64_t)event->b,
                          .end = event->time,
                          .duration = duration,
                          .running = running,
                          .self = running - (int64_t)event->a,
                          .extras = extras};
    *event = (struct event){event->time, event->type, event->flags};
    return true;
}

/* Returns EVENT_TYPES if no type is left that was collected whole. */
static unsigned rarest_type(const struct extract *extract, uint64_t taken) {
    unsigned rarest = EVENT_TYPES;
    size_t least = MAX_TYPE_BYTES + 1;
    for (unsigned type = 0; type < EVENT_TYPES; type++)
        if (extract->bytes[type] && extract->bytes[type] < least && !(taken & EVENT_BIT(type)) &&
            event_kinds[type].role == ROLE_STANDALONE)
            least = extract->bytes[rarest = type];
    return rarest;
}

struct chunk *extract_take_rarest(struct extract *extract, size_t chunk_bytes,
                                  size_t chunk_events) {
    size_t room = chunk_bytes / CHUNK_SHARE, bytes = EMPTY_BYTES;
    uint64_t types = 0;
    for (unsigned type;
         (type = rarest_type(extract, types | EVENT_BIT(EVENT_ANNOTATED_END))) < EVENT_TYPES &&
         (bytes += extract->bytes[type]) <= room;)
        types |= EVENT_BIT(type);
    size_t annotated_bytes = extract->bytes[EVENT_ANNOTATED_END];
    if (annotated_bytes && chunk_events >= MIN_CHUNK_EVENTS &&
        annotated_bytes <= MIN(chunk_events, (size_t)MAX_ANNOTATED_BYTES)) {
        types |= EVENT_BIT(EVENT_ANNOTATED_END);
        room += EMPTY_BYTES + annotated_bytes;
    }
    struct chunk *chunk = extract_take(extract, types);
    /* The estimate leaves out the zones around the events. */
    if (chunk && chunk->blob.length > 2 * room)
        g_clear_pointer(&chunk, chunk_free);
    return chunk;
}
