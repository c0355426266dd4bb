#include "export/timeline/timeline_flow_ids.h"

#include "analysis/event_filter.h"
#include "analysis/flow_tracker.h"
#include "base/map.h"

#define FIRST_MADE_UP_ID (UINT64_C(0xf10) << 48)

enum id_use { USED_BY_FLOW = 1, USED_WITHOUT_START };

struct read_step {
    int64_t time;
    uint64_t id;
};

struct flow_ids {
    const struct follow *follow;
    struct flow_tracker *tracker;
    struct cursor *cursor;  /* NULL until this round needs it */
    GHashTable *in_use;     /* an id_use, by the id that a flow under way was given */
    GHashTable *read_ahead; /* queues of struct read_step, by process and track */
    uint64_t next_made_up;
};

static void queue_free(void *queue) {
    g_queue_free_full(queue, g_free);
}

struct flow_ids *flow_ids_new(const struct follow *follow) {
    struct flow_ids *ids = g_new(struct flow_ids, 1);
    *ids = (struct flow_ids){follow,        flow_tracker_new(),  NULL,
                             map_new(NULL), map_new(queue_free), FIRST_MADE_UP_ID};
    return ids;
}

void flow_ids_free(struct flow_ids *ids) {
    if (!ids)
        return;
    flow_tracker_free(ids->tracker);
    cursor_free(ids->cursor);
    g_hash_table_unref(ids->in_use);
    g_hash_table_unref(ids->read_ahead);
    g_free(ids);
}

/* A flow's tag is the id that it was given. Steps without a start are joined to one another, since
 * their flow may have started in a process that is not exported. */
static uint64_t apply_step(struct flow_ids *ids, const struct item *item) {
    struct flow *flow = flow_tracker_apply(ids->tracker, item).flow;
    if (flow && item->event.flags != FLOW_START) {
        if (flow->is_finished)
            map_remove(ids->in_use, flow->tag);
        return flow->tag;
    }
    uint64_t id = item->event.a;
    enum id_use use = GPOINTER_TO_UINT(map_get(ids->in_use, id));
    if (use && (flow || use == USED_BY_FLOW))
        do
            id = ids->next_made_up++;
        while (map_get(ids->in_use, id));
    if (flow)
        flow->tag = id;
    if (item->event.flags == FLOW_FINISH)
        map_remove(ids->in_use, id);
    else
        map_set(ids->in_use, id, GUINT_TO_POINTER(flow ? USED_BY_FLOW : USED_WITHOUT_START));
    return id;
}

static const struct item *next_step(struct flow_ids *ids) {
    if (!ids->cursor)
        ids->cursor = follow_cursor(ids->follow, FLOW_EVENTS, CURSOR_REPLAY | CURSOR_WITHOUT_ZONES);
    const struct item *item;
    while ((item = cursor_next(ids->cursor)) && event_has_unknown_step(&item->event))
        continue;
    return item;
}

static GQueue *queue_of(struct flow_ids *ids, const struct item *item) {
    uint64_t key = map_pair((uint32_t)item->process->id, item->track);
    GQueue *queue = map_get(ids->read_ahead, key);
    if (!queue)
        map_set(ids->read_ahead, key, queue = g_queue_new());
    return queue;
}

uint64_t flow_ids_get(struct flow_ids *ids, const struct item *step) {
    GQueue *own = queue_of(ids, step);
    for (;;) {
        /* The times differ only if retention deleted a chunk between the two reads. */
        const struct read_step *first = g_queue_peek_head(own);
        if (first && first->time > step->event.time)
            return step->event.a;
        if (first) {
            g_autofree struct read_step *taken = g_queue_pop_head(own);
            if (taken->time == step->event.time)
                return taken->id;
            continue;
        }
        const struct item *item = next_step(ids);
        if (!item)
            return step->event.a;
        struct read_step read = {item->event.time, apply_step(ids, item)};
        if (item->process == step->process && item->track == step->track &&
            read.time == step->event.time)
            return read.id;
        if (read.time >= item->process->since && process_picks_track(item->process, item->track))
            g_queue_push_tail(queue_of(ids, item), g_memdup2(&read, sizeof(read)));
    }
}

void flow_ids_end_round(struct flow_ids *ids, bool more_follows) {
    for (const struct item *item; more_follows && (item = next_step(ids));)
        apply_step(ids, item);
    g_clear_pointer(&ids->cursor, cursor_free);
    g_hash_table_remove_all(ids->read_ahead);
}
