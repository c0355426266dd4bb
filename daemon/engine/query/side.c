#include "query/side.h"

static void figures_clear(void *figures) {
    histogram_clear(&((struct side_figures *)figures)->durations);
}

static void zone_free(void *data) {
    struct side_zone *zone = data;
    g_array_unref(zone->repeats);
    g_free(zone);
}

static guint name_hash(gconstpointer site) {
    return g_str_hash(((const struct site *)site)->name);
}

static gboolean has_same_name_and_file(gconstpointer left, gconstpointer right) {
    const struct site *a = left, *b = right;
    return strcmp(a->name, b->name) == 0 && strcmp(a->file, b->file) == 0;
}

struct side *side_new(const char *label) {
    struct side *side = g_new(struct side, 1);
    *side = (struct side){.label = g_strdup(label),
                          .zones = g_ptr_array_new_with_free_func(zone_free),
                          .doubts = g_ptr_array_new(),
                          .notes = g_ptr_array_new(),
                          .zones_by_site = g_hash_table_new(name_hash, has_same_name_and_file),
                          .texts = g_string_chunk_new(4096)};
    return side;
}

void side_free(struct side *side) {
    if (!side)
        return;
    g_hash_table_unref(side->zones_by_site);
    g_ptr_array_unref(side->zones);
    g_ptr_array_unref(side->doubts);
    g_ptr_array_unref(side->notes);
    g_string_chunk_free(side->texts);
    g_free(side->label);
    g_free(side->failure);
    g_free(side);
}

static struct side_zone *ensure_zone(struct side *side, const struct site *site) {
    struct side_zone *zone = g_hash_table_lookup(side->zones_by_site, site);
    if (zone)
        return zone;
    zone = g_new(struct side_zone, 1);
    *zone = (struct side_zone){{.name = g_string_chunk_insert(side->texts, site->name),
                                .file = g_string_chunk_insert_const(side->texts, site->file),
                                .line = site->line},
                               g_array_new(FALSE, TRUE, sizeof(struct side_figures))};
    g_array_set_clear_func(zone->repeats, figures_clear);
    g_ptr_array_add(side->zones, zone);
    g_hash_table_insert(side->zones_by_site, &zone->site, zone);
    return zone;
}

struct side_zone *side_add(struct side *side, unsigned repeat, const struct site *site,
                           const struct side_figures *figures) {
    struct side_zone *zone = ensure_zone(side, site);
    zone->site.line = MIN(zone->site.line, site->line);
    side->n_repeats = MAX(side->n_repeats, repeat + 1);
    g_array_set_size(zone->repeats, MAX(zone->repeats->len, repeat + 1));
    struct side_figures *sum = &g_array_index(zone->repeats, struct side_figures, repeat);
    sum->count += figures->count;
    sum->total += figures->total;
    sum->self += figures->self;
    histogram_merge(&sum->durations, &figures->durations);
    return zone;
}

const struct side_figures *side_figures(const struct side_zone *zone, unsigned repeat) {
    static const struct side_figures none;
    return zone && repeat < zone->repeats->len
               ? &g_array_index(zone->repeats, struct side_figures, repeat)
               : &none;
}

const struct side_zone *side_find(const struct side *side, const struct site *site) {
    return g_hash_table_lookup(side->zones_by_site, site);
}

static void add_once(struct side *side, GPtrArray *sentences, const char *sentence) {
    char *kept = g_string_chunk_insert_const(side->texts, sentence);
    if (!g_ptr_array_find(sentences, kept, NULL))
        g_ptr_array_add(sentences, kept);
}

void side_doubt(struct side *side, const char *sentence) {
    add_once(side, side->doubts, sentence);
}

void side_note(struct side *side, const char *sentence) {
    add_once(side, side->notes, sentence);
}
