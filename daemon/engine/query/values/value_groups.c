#include "query/values/value_groups.h"

#include "base/map.h"
#include "base/text.h"
#include "query/values/attribute_notes.h"
#include "query/warnings.h"
#include "store/where/grouped_totals.h"
#include "store/where/matches.h"
#include "table/top_n.h"

/* While values are weighed, this many times the limit are held. */
enum { CANDIDATES_FACTOR = 10 };
/* As the number of a value that is left out. A true one is from 1. */
#define LEFT_OUT NO_GROUP

struct value_groups {
    struct catalog *catalog;
    const char *key;
    enum value_weight weight;
    unsigned limit;
    bool of_any_call;    /* and not just the picked ones */
    GHashTable *numbers; /* by hash_of() */
    GArray *values;      /* of struct cell, by number; null until the value is met */
    GStringChunk *texts;
    bool is_chosen;      /* there are too many values, and no other gets a number */
    bool may_lack_heavy; /* a value was dropped before all of its calls were weighed */
    int64_t n_left_out;  /* calls */
    GHashTable *own_counts;
    struct bytes buffer;
    GPtrArray *summaries;
    GHashTable *weights; /* by hash_of() */
    GHashTable *nested;  /* see count_recursion_once() */
};

const char *value_groups_key(const char *by) {
    return !by                             ? NULL
           : g_str_has_prefix(by, "attr:") ? by + strlen("attr:")
           : g_str_equal(by, "text")       ? by
                                           : NULL;
}

struct value_groups *value_groups_new(struct catalog *catalog, const char *key,
                                      enum value_weight weight, unsigned limit) {
    struct value_groups *groups = g_new(struct value_groups, 1);
    *groups = (struct value_groups){catalog,
                                    key,
                                    weight,
                                    limit,
                                    .numbers = map_new(NULL),
                                    .values = g_array_new(FALSE, TRUE, sizeof(struct cell)),
                                    .texts = g_string_chunk_new(4096),
                                    .own_counts = map_new(g_free)};
    g_array_set_size(groups->values, 1);
    return groups;
}

void value_groups_free(struct value_groups *groups) {
    if (!groups)
        return;
    g_hash_table_unref(groups->numbers);
    g_array_unref(groups->values);
    g_string_chunk_free(groups->texts);
    g_hash_table_unref(groups->own_counts);
    bytes_clear(&groups->buffer);
    g_free(groups);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* With 64 bits, the hash can stand for the value. */
static uint64_t hash_of(struct cell value) {
    uint64_t hash = mix(0, value.type);
    if (value.type != CELL_TEXT)
        return mix(hash, (uint64_t)value.integer);
    for (const char *at = value.text; *at; at++)
        hash = mix(hash, (uint8_t)*at);
    return hash;
}

static uint32_t add_number(struct value_groups *groups, uint64_t hash) {
    uint32_t number = g_array_set_size(groups->values, groups->values->len + 1)->len - 1;
    map_set(groups->numbers, hash, GUINT_TO_POINTER(number));
    return number;
}

static uint32_t number_of(struct value_groups *groups, struct cell value) {
    uint64_t hash = hash_of(value);
    uint32_t number = GPOINTER_TO_UINT(map_get(groups->numbers, hash));
    if (!number && (groups->is_chosen || groups->values->len > groups->limit)) {
        groups->n_left_out++;
        return LEFT_OUT;
    }
    number = number ?: add_number(groups, hash);
    struct cell *kept = &g_array_index(groups->values, struct cell, number);
    if (kept->type == CELL_NULL)
        *kept = value.type == CELL_TEXT
                    ? CELL_STRING(g_string_chunk_insert(groups->texts, value.text))
                    : value;
    return number;
}

/* Returns whether to go on. */
typedef bool call_visitor(struct value_groups *groups, const struct item *item,
                          const struct position *position, struct cell value);

static bool visit_calls(struct value_groups *groups, struct process *process, call_visitor *visit) {
    struct scan_range range = totals_usual_range(process);
    struct scan scan = {&range, 1, EVENT_BITS_ZONE_ENDS | EVENT_BITS_WITH_DURATION,
                        CURSOR_ANNOTATED | CURSOR_ANY_ORDER | CURSOR_OPEN_ZONES};
    scan.within = groups->of_any_call ? NULL : process_match_scopes(process);
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(groups->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct cell value = call_value_of(process, item->zone.extras, groups->key, &groups->buffer);
        struct position position = position_of_item(item);
        if (value.type != CELL_NULL &&
            (groups->of_any_call || (process_picks_site(process, position.site) &&
                                     process_picks_position(process, position))) &&
            !visit(groups, item, &position, value))
            return false;
    }
    return true;
}

static bool visit_all(struct value_groups *groups, call_visitor *visit) {
    POINTERS_FOR_EACH(struct process, process, groups->catalog->processes)
        if (!visit_calls(groups, process, visit))
            return false;
    return true;
}

struct weighed {
    uint64_t hash;
    int64_t weight;
};

static void drop_lighter(struct value_groups *groups) {
    CLEANUP(top_n_free) struct top_n *heaviest = top_n_new(groups->limit, sizeof(struct weighed));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, groups->weights);
    for (void *hash, *weight; g_hash_table_iter_next(&iter, &hash, &weight);) {
        struct weighed value = {GPOINTER_TO_SIZE(hash), (int64_t)GPOINTER_TO_SIZE(weight)};
        top_n_add(heaviest, &value, value.weight, 0);
    }
    g_hash_table_remove_all(groups->weights);
    GPtrArray *kept = top_n_rows(heaviest, NULL);
    POINTERS_FOR_EACH(const struct weighed, value, kept)
        map_set(groups->weights, value->hash, GSIZE_TO_POINTER(value->weight));
}

static bool weigh_call(struct value_groups *groups, const struct item *item,
                       const struct position *position, struct cell value) {
    bool is_zone = position->kind == POSITION_ZONE;
    int64_t duration = is_zone ? item->zone.duration : position->end - position->start;
    uint64_t hash = hash_of(value), weight = GPOINTER_TO_SIZE(map_get(groups->weights, hash));
    uint64_t own = (uint64_t)MAX(groups->weight == WEIGH_COUNT             ? 1
                                 : groups->weight == WEIGH_SELF && is_zone ? item->zone.self
                                                                           : duration,
                                 0);
    weight = groups->weight == WEIGH_LONGEST ? MAX(weight, own) : weight + own;
    map_set(groups->weights, hash, GSIZE_TO_POINTER(weight));
    if (g_hash_table_size(groups->weights) >= CANDIDATES_FACTOR * groups->limit) {
        drop_lighter(groups);
        groups->may_lack_heavy = groups->weight != WEIGH_LONGEST;
    }
    return true;
}

/* Starts again, with numbers for only the heaviest values. */
static void choose_values(struct value_groups *groups) {
    g_autoptr(GHashTable) weights = groups->weights = map_new(NULL);
    visit_all(groups, weigh_call);
    drop_lighter(groups);
    g_hash_table_remove_all(groups->numbers);
    g_array_set_size(groups->values, 1);
    g_string_chunk_clear(groups->texts);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, weights);
    for (void *hash; g_hash_table_iter_next(&iter, &hash, NULL);)
        add_number(groups, GPOINTER_TO_SIZE(hash));
    groups->is_chosen = true;
    groups->n_left_out = 0;
}

static bool is_recursive(const struct item *item) {
    for (uint32_t depth = item->zone.depth; depth > 0; depth--)
        if (item->zone_tracker->zones[depth].site == item->zone.site)
            return true;
    return false;
}

/* A row's total leaves out the calls that are inside another of its calls. The values of the zones
 * around a call are not known until they end, so calls that may prove to be inside one are kept. */
static void count_recursion_once(struct value_groups *groups, const struct item *item,
                                 const struct zone *zone, struct site_stats *stats) {
    uint64_t key = map_pair(item->track, zone->node);
    GArray *inner = map_get(groups->nested, key);
    for (; inner && inner->len; g_array_set_size(inner, inner->len - 1)) {
        const struct zone *last = &g_array_index(inner, struct zone, inner->len - 1);
        if (last->start < zone->start || last->depth <= zone->depth)
            break;
        stats->sums[STAT_OUTERMOST_TOTAL] -= last->duration;
        stats->sums[STAT_OUTERMOST_SUSPENDED] -= last->duration - last->running;
    }
    if (!is_recursive(item))
        return;
    if (!inner)
        map_set(groups->nested, key, inner = g_array_new(FALSE, FALSE, sizeof(*zone)));
    g_array_append_vals(inner, zone, 1);
}

static bool count_call(struct value_groups *groups, const struct item *item,
                       const struct position *position, struct cell value) {
    struct summary *summary = groups->summaries->pdata[groups->summaries->len - 1];
    *(int64_t *)map_ensure(groups->own_counts,
                           map_pair((uint32_t)item->process->id, position->site),
                           sizeof(int64_t)) +=
        position->kind != POSITION_LATE_ZONE || item->event.flags == LATE_WHILE_OPEN;
    uint32_t number = number_of(groups, value);
    if (number == LEFT_OUT)
        return groups->is_chosen;
    if (position->kind != POSITION_ZONE) {
        summary_add_span_end(summary, number, &item->event);
        return true;
    }
    struct zone zone = item->zone;
    zone.node = summary_counted_node(summary, number, summary_node(summary, 0, number), zone.site);
    summary_add_zone(summary, &zone, 1);
    count_recursion_once(groups, item, &zone, summary->nodes[zone.node].stats);
    return true;
}

/* Returns NULL if there are too many values. */
static GPtrArray *count_own(struct value_groups *groups) {
    g_autoptr(GPtrArray) summaries = groups->summaries =
        g_ptr_array_new_with_free_func((GDestroyNotify)summary_free);
    g_hash_table_remove_all(groups->own_counts);
    POINTERS_FOR_EACH(struct process, process, groups->catalog->processes) {
        g_autoptr(GHashTable) nested G_GNUC_UNUSED = groups->nested =
            map_new((GDestroyNotify)g_array_unref);
        g_ptr_array_add(summaries, summary_new());
        if (!visit_calls(groups, process, count_call))
            return NULL;
        summary_seal(summaries->pdata[summaries->len - 1]);
    }
    return STEAL(summaries);
}

GPtrArray *value_groups_read_own(struct value_groups *groups) {
    GPtrArray *summaries = count_own(groups);
    if (summaries)
        return summaries;
    choose_values(groups);
    return count_own(groups);
}

struct inheritance {
    struct process *process;
    const struct scopes *scopes;
    site_chooser *wants;
    void *data;
};

static bool number_value(struct value_groups *groups, const struct item *item,
                         const struct position *position, struct cell value) {
    (void)item, (void)position;
    return number_of(groups, value) != LEFT_OUT;
}

static uint32_t label_call(void *data, struct process *process, const struct zone_extras *extras) {
    struct value_groups *groups = data;
    struct cell value = call_value_of(process, extras, groups->key, &groups->buffer);
    return value.type == CELL_NULL ? 0 : number_of(groups, value);
}

static uint32_t group_of_call(void *data, const struct position *position, bool is_inside) {
    const struct inheritance *own = data;
    if (!own->wants(own->data, own->process, position->site, is_inside) ||
        !process_picks_position(own->process, *position))
        return NO_GROUP;
    return scopes_at(own->scopes, position).innermost ?: NO_GROUP;
}

GPtrArray *value_groups_read_inherited(struct value_groups *groups, site_chooser *wants,
                                       void *data) {
    groups->of_any_call = true;
    if (!visit_all(groups, number_value))
        choose_values(groups);
    GPtrArray *summaries = g_ptr_array_new_with_free_func((GDestroyNotify)summary_free);
    struct scan_status *status = &groups->catalog->status;
    POINTERS_FOR_EACH(struct process, process, groups->catalog->processes) {
        CLEANUP(scopes_free) struct scopes *scopes = scopes_new(label_call, groups);
        struct scan_range range = totals_usual_range(process);
        scopes_read(scopes, status, &range);
        struct call_grouping grouping = {
            group_of_call, &(struct inheritance){process, scopes, wants, data}, scopes};
        g_ptr_array_add(summaries, totals_of_groups(status, &range, &grouping, 0).summary);
    }
    return summaries;
}

struct cell value_groups_value(const struct value_groups *groups, uint32_t number) {
    return g_array_index(groups->values, struct cell, number);
}

int64_t value_groups_count_own(const struct value_groups *groups, const struct process *process,
                               uint32_t site) {
    const int64_t *count = map_get(groups->own_counts, map_pair((uint32_t)process->id, site));
    return count ? *count : 0;
}

void value_groups_note(const struct value_groups *groups, struct table *table) {
    static const char *const heavy[] = {"the most time", "the most self time", "the most calls",
                                        "the longest calls"};
    if (groups->n_left_out)
        note_set(table_note(table, NOTE_LEFT_OUT,
                            "'%s' has more than %s values. Those with %s are counted, and %s %s "
                            "with other values are left out; --where or --since narrows it.",
                            groups->key, text_count(groups->limit).text, heavy[groups->weight],
                            text_count(groups->n_left_out).text,
                            text_plural(groups->n_left_out, "call", "calls")),
                 "calls", groups->n_left_out);
    if (groups->may_lack_heavy) {
        table_set_field(table, "exact", CELL_BOOL(false));
        table_note_inexact(table, NOTE_LEFT_OUT,
                           "with so many values, one whose calls are small and far apart may lack "
                           "a row, though they add up to much. The rows that are here are exact.");
    }
    if (!groups->catalog->conditions)
        attribute_notes_of_dropped(groups->catalog, table);
    if (groups->values->len == 1)
        attribute_notes_of_key(groups->catalog, groups->key, table);
    else
        warnings_of_short_zones(groups->catalog, table, true);
}
