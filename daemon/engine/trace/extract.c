#include "trace/extract.h"

#include "base/map.h"

/* An extract is a second copy, so it may take only 1/CHUNK_SHARE of its chunk's bytes. */
enum { CHUNK_SHARE = 24 };
/* Estimates of stored sizes. A type that passes MAX_TYPE_BYTES is no longer collected. */
enum { EMPTY_BYTES = 100, EVENT_BYTES = 6, MAX_TYPE_BYTES = 4096 };

struct kept_event {
    struct event event;
    uint32_t track, depth;
    size_t content; /* where its zones, and then its text, are in extract.content */
};

struct extract {
    GArray *events;
    struct bytes content;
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
    memset(extract->bytes, 0, sizeof(extract->bytes));
    return chunk;
}

void extract_offer(struct extract *extract, uint32_t track, const struct zone_tracker *around,
                   const struct event *event) {
    size_t *bytes = &extract->bytes[event->type];
    *bytes +=
        around->depth > EXTRACT_MAX_DEPTH ? MAX_TYPE_BYTES + 1 : EVENT_BYTES + event->text_length;
    if (*bytes > MAX_TYPE_BYTES || event_kinds[event->type].role != ROLE_STANDALONE)
        return;
    uint32_t zones[EXTRACT_MAX_DEPTH];
    for (uint32_t depth = 0; depth < around->depth; depth++)
        zones[depth] = around->zones[depth + 1].site;
    extract_add(extract, track, zones, around->depth, event);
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

struct chunk *extract_take_rarest(struct extract *extract, size_t chunk_bytes) {
    size_t room = chunk_bytes / CHUNK_SHARE, bytes = EMPTY_BYTES;
    uint64_t types = 0;
    for (unsigned type; (type = rarest_type(extract, types)) < EVENT_TYPES &&
                        (bytes += extract->bytes[type]) <= room;)
        types |= EVENT_BIT(type);
    struct chunk *chunk = extract_take(extract, types);
    /* The estimate leaves out the zones around the events. */
    if (chunk && chunk->blob.length > 2 * room)
        g_clear_pointer(&chunk, chunk_free);
    return chunk;
}
