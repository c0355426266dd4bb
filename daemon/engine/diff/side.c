#include "diff/side.h"

#include "base/map.h"

static void figures_clear(void *figures) {
    histogram_clear(&((struct side_figures *)figures)->durations);
}

void side_zone_free(void *zone) {
    g_array_unref(((struct side_zone *)zone)->repeats);
    g_free(zone);
}

/* A side keeps each text once, so equal texts have one address. */
static guint site_hash(gconstpointer data) {
    const struct site *site = data;
    return map_hash(site->name) + 31 * map_hash(site->function) + site->line;
}

static gboolean site_equal(gconstpointer left, gconstpointer right) {
    const struct site *a = left, *b = right;
    return a->name == b->name && a->function == b->function && a->file == b->file &&
           a->category == b->category && a->line == b->line;
}

struct side *side_new(const char *label) {
    struct side *side = g_new(struct side, 1);
    *side = (struct side){.label = g_strdup(label),
                          .zones = g_ptr_array_new_with_free_func(side_zone_free),
                          .runs = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                          .doubts = notes_new(),
                          .notes = notes_new(),
                          .zones_by_site = g_hash_table_new(site_hash, site_equal),
                          .texts = g_string_chunk_new(4096)};
    return side;
}

void side_free(struct side *side) {
    if (!side)
        return;
    g_hash_table_unref(side->zones_by_site);
    g_ptr_array_unref(side->zones);
    g_array_unref(side->runs);
    g_ptr_array_unref(side->doubts);
    g_ptr_array_unref(side->notes);
    g_string_chunk_free(side->texts);
    g_free(side->label);
    g_free(side->failure);
    g_free(side->zones_left_out);
    g_free(side);
}

static struct side_zone *zone_new(const struct site *site) {
    struct side_zone *zone = g_new(struct side_zone, 1);
    *zone = (struct side_zone){*site, g_array_new(FALSE, TRUE, sizeof(struct side_figures))};
    g_array_set_clear_func(zone->repeats, figures_clear);
    return zone;
}

static void zone_add(struct side_zone *zone, unsigned repeat, const struct side_figures *figures) {
    g_array_set_size(zone->repeats, MAX(zone->repeats->len, repeat + 1));
    struct side_figures *sum = &g_array_index(zone->repeats, struct side_figures, repeat);
    sum->count += figures->count;
    sum->total += figures->total;
    sum->self += figures->self;
    sum->samples += figures->samples;
    sum->self_variance += figures->self_variance;
    sum->total_variance += figures->total_variance;
    histogram_merge(&sum->durations, &figures->durations);
}

static const char *keep(struct side *side, const char *text) {
    return g_string_chunk_insert_const(side->texts, text ? text : "");
}

struct side_zone *side_add(struct side *side, unsigned repeat, const struct site *site,
                           const struct side_figures *figures) {
    struct site kept = {.name = keep(side, site->name),
                        .function = keep(side, site->function),
                        .file = keep(side, site->file),
                        .category = keep(side, site->category),
                        .line = site->line};
    struct side_zone *zone = g_hash_table_lookup(side->zones_by_site, &kept);
    if (!zone) {
        g_ptr_array_add(side->zones, zone = zone_new(&kept));
        g_hash_table_insert(side->zones_by_site, &zone->site, zone);
    }
    side->n_repeats = MAX(side->n_repeats, repeat + 1);
    zone_add(zone, repeat, figures);
    return zone;
}

int64_t side_zone_calls(const struct side_zone *zone) {
    int64_t calls = 0;
    for (guint repeat = 0; zone && repeat < zone->repeats->len; repeat++)
        calls += side_figures(zone, repeat)->count;
    return calls;
}

double side_repeat_scale(const struct side *side, const struct side_zone *zone) {
    return side->per_call ? (double)side_zone_calls(zone) / MAX(side->n_repeats, 1) : 1;
}

struct side_zone *side_zone_new_sum(const GPtrArray *zones) {
    const struct side_zone *first = zones->pdata[0];
    struct side_zone *sum = zone_new(&first->site);
    sum->is_control = true;
    POINTERS_FOR_EACH(const struct side_zone, zone, zones) {
        sum->is_control &= zone->is_control;
        sum->source = MAX(sum->source, zone->source);
        if (zone->site.function != sum->site.function)
            sum->site.function = "";
        for (guint repeat = 0; repeat < zone->repeats->len; repeat++)
            zone_add(sum, repeat, side_figures(zone, repeat));
    }
    return sum;
}

bool sides_took_turns(const struct side *base, const struct side *new) {
    guint pairs = base->n_repeats;
    if (pairs < 2 || new->n_repeats != pairs || base->runs->len != pairs || new->runs->len != pairs)
        return false;
    int64_t last = 0;
    for (guint i = 0; i < pairs; i++) {
        int64_t a = g_array_index(base->runs, int64_t, i), b = g_array_index(new->runs, int64_t, i);
        if (a == b || MIN(a, b) <= last)
            return false;
        last = MAX(a, b);
    }
    return true;
}

const struct side_figures *side_figures(const struct side_zone *zone, unsigned repeat) {
    static const struct side_figures none;
    return zone && repeat < zone->repeats->len
               ? &g_array_index(zone->repeats, struct side_figures, repeat)
               : &none;
}

void side_add_note(struct side *side, const struct note *note) {
    notes_add_once(note->severity == NOTE_INEXACT ? side->doubts : side->notes, note);
}

void side_doubt(struct side *side, enum note_code code, const char *sentence) {
    CLEANUP(note_free) struct note *note = note_new(NOTE_INEXACT, code, sentence);
    side_add_note(side, note);
}

void side_note(struct side *side, enum note_code code, const char *sentence) {
    CLEANUP(note_free) struct note *note = note_new(NOTE_INFO, code, sentence);
    side_add_note(side, note);
}

void side_take_warnings(struct side *side, const struct table *warnings) {
    /* Each repeat drops slightly different functions, and one such note is enough. */
    bool has_dropped = false;
    POINTERS_FOR_EACH(const struct note, note, side->notes)
        has_dropped |= note->code == NOTE_DROPPED;
    POINTERS_FOR_EACH(const struct note, note, warnings->notes)
        if (note->code != NOTE_DROPPED || !has_dropped)
            side_add_note(side, note);
    side->lost += table_get_field(warnings, "lost").integer;
    if (!table_get_field(warnings, "exact").integer && !side->doubts->len)
        side_doubt(side, NOTE_DETAIL, "part of it is missing.");
}
