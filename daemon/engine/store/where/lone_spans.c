#include "store/where/lone_spans.h"

#include "base/map.h"

/* The open spans of one name that began on one track. */
struct span_group {
    uint64_t key;
    uint32_t track;
    int64_t n_open;
    bool has_overlap;
};

struct lone_spans {
    GHashTable *groups;   /* by key */
    GHashTable *group_of; /* by the id of an open span */
};

uint64_t lone_spans_key(struct process *process, uint32_t track, uint32_t site) {
    return map_pair(track, g_str_hash(process_site(process, site)->name));
}

struct lone_spans *lone_spans_new(void) {
    struct lone_spans *spans = g_new(struct lone_spans, 1);
    *spans = (struct lone_spans){map_new(g_free), map_new(NULL)};
    return spans;
}

void lone_spans_free(struct lone_spans *spans) {
    if (!spans)
        return;
    g_hash_table_unref(spans->groups);
    g_hash_table_unref(spans->group_of);
    g_free(spans);
}

void lone_spans_begin(struct lone_spans *spans, const struct item *item) {
    if (map_get(spans->group_of, item->event.a))
        return;
    uint64_t key = lone_spans_key(item->process, item->track, item->event.site);
    struct span_group *group = map_ensure(spans->groups, key, sizeof(*group));
    *group = (struct span_group){key, item->track, group->n_open + 1, group->n_open > 0};
    map_set(spans->group_of, item->event.a, group);
}

bool lone_spans_end(struct lone_spans *spans, const struct item *item) {
    struct span_group *group = map_get(spans->group_of, item->event.a);
    if (!group)
        return false;
    bool was_alone = !group->has_overlap && group->track == item->track;
    map_remove(spans->group_of, item->event.a);
    if (--group->n_open == 0)
        map_remove(spans->groups, group->key);
    return was_alone;
}

bool lone_spans_have(const struct lone_spans *spans, uint64_t id) {
    const struct span_group *group = map_get(spans->group_of, id);
    return group && !group->has_overlap;
}
