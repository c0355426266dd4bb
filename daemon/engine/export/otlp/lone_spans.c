#include "export/otlp/lone_spans.h"

#include "store/read/cursor.h"

/* The spans of one name that began on one thread. Names with the same hash share a group, which
 * can only leave zones out. */
struct span_group {
    int64_t n_open;
    uint64_t lone; /* the open span that has been alone so far, or 0 */
    uint32_t track;
};

GHashTable *lone_spans_find(const struct scan_range *range) {
    GHashTable *lone = map_new(NULL);
    g_autoptr(GHashTable) groups = map_new(g_free);
    g_autoptr(GHashTable) open = map_new(NULL); /* each span's group */
    struct catalog *catalog = range->process->catalog;
    struct scan_status status = scan_status_branch(&catalog->status);
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_of_scan(
        catalog,
        &(struct scan){range, 1, EVENT_BIT(EVENT_SPAN_BEGIN) | EVENT_BIT(EVENT_SPAN_END),
                       CURSOR_WITH_STATE | CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES, &status});
    for (const struct item *item; (item = cursor_next(cursor));) {
        uint64_t id = item->event.a;
        struct span_group *group = map_get(open, id);
        if (item->event.type == EVENT_SPAN_BEGIN && !group) {
            const char *name = process_site(item->process, item->event.site)->name;
            group = map_ensure(groups, map_pair(item->track, g_str_hash(name)), sizeof(*group));
            *group = (struct span_group){group->n_open + 1, group->n_open ? 0 : id, item->track};
            map_set(open, id, group);
        } else if (item->event.type == EVENT_SPAN_END && group) {
            if (group->lone == id && group->track == item->track &&
                item->event.time >= range->since)
                g_hash_table_add(lone, GSIZE_TO_POINTER(id));
            group->n_open--;
            map_remove(open, id);
        }
    }
    return lone;
}
