#include "query/overhead.h"

#include "base/map.h"
#include "base/text.h"
#include "store/read/untraced.h"

/* The budget aims at half of this share. */
static bool is_large(int64_t ns, const struct process *process) {
    enum { LARGE_PERCENT = 10, MIN_NS = 10000000 };
    return ns >= MIN_NS && ns >= (process->end - process->start) / 100 * LARGE_PERCENT;
}

static int64_t saturated_sum(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

struct overhead overhead_add(struct overhead so_far, const struct catalog *catalog) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        so_far.measuring = saturated_sum(so_far.measuring, process->overhead);
        so_far.ring_wait = saturated_sum(so_far.ring_wait, process->ring_wait);
        so_far.measuring_is_large |= is_large(process->overhead, process);
        so_far.ring_wait_is_large |= is_large(process->ring_wait, process);
    }
    return so_far;
}

void overhead_describe(struct overhead overhead, GString *title) {
    if (overhead.measuring_is_large)
        g_string_append_printf(title, "; %s of overhead", text_duration(overhead.measuring).text);
    if (overhead.ring_wait_is_large)
        g_string_append_printf(title, "; %s waiting for a full ring",
                               text_duration(overhead.ring_wait).text);
}

void overhead_report(struct overhead overhead, bool about_zones, struct table *table) {
    table_set_field(table, "overhead_ns", CELL_INT(overhead.measuring));
    table_set_field(table, "ring_wait_ns", CELL_INT(overhead.ring_wait));
    if (about_zones && overhead.measuring_is_large)
        table_note(table, NOTE_OVERHEAD,
                   "The overhead is in these times, mostly in short zones and their callers.");
    if (about_zones && overhead.ring_wait_is_large)
        table_note(table, NOTE_RING_WAIT,
                   "The waits for a full ring are in the times of the zones that were open. A "
                   "larger PROFD_MEMORY, or fewer zones, makes them shorter.");
}

/* The partly recorded sites of one cause. */
struct partial_sites {
    GHashTable *names;
    const char *first_name;
    int64_t first_time; /* from its run's start */
};

static void add_site(struct partial_sites *sites, struct process *process, const struct gap *gap) {
    const char *name = process_site(process, gap->site)->name;
    int64_t time = MAX(gap->start - process->run->start, 0);
    if (!sites->first_name || time < sites->first_time)
        *sites = (struct partial_sites){sites->names, name, time};
    g_hash_table_add(sites->names, (void *)name);
}

/* "parse and 3 more". The caller frees it. */
static char *list_sites(const struct partial_sites *sites) {
    enum { NAME_WIDTH = 60 };
    g_autofree char *name = text_clip(sites->first_name, NAME_WIDTH, FALSE);
    unsigned more = g_hash_table_size(sites->names) - 1;
    return more ? g_strdup_printf("'%s' and %s more", name, text_count(more).text)
                : g_strdup_printf("'%s'", name);
}

static void set_values(struct note *note, const struct partial_sites *sites) {
    note_set(note_set(note, "count", g_hash_table_size(sites->names)), "time_ns",
             sites->first_time);
}

/* A site that was always off has no figures to be partial, unless another site or process has
 * recorded the same name. Returns the set of such names. */
static GHashTable *find_traced_elsewhere(struct catalog *catalog) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        MAP_FOR_EACH(const struct gap, gap, process->gaps)
            if (untraced_is_always_off(process, gap->site))
                g_hash_table_add(names, (void *)process_site(process, gap->site)->name);
    GHashTable *found = g_hash_table_new(g_str_hash, g_str_equal);
    if (g_hash_table_size(names) > 0)
        POINTERS_FOR_EACH(const struct process, process, catalog->processes)
            untraced_find_traced(process, names, found);
    return found;
}

void overhead_note_untraced(struct catalog *catalog, struct table *table, bool counts_calls) {
    g_autoptr(GHashTable) dropped_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) switched_names = g_hash_table_new(g_str_hash, g_str_equal);
    struct partial_sites dropped = {dropped_names}, switched = {switched_names};
    g_autoptr(GHashTable) traced_elsewhere = find_traced_elsewhere(catalog);
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        MAP_FOR_EACH(const struct gap, gap, process->gaps)
            if (process_picks_site(process, gap->site) &&
                (!untraced_is_always_off(process, gap->site) ||
                 g_hash_table_contains(traced_elsewhere, process_site(process, gap->site)->name)))
                add_site(gap->cause == UNTRACED_BY_BUDGET ? &dropped : &switched, process, gap);
    if (dropped.first_name && !table_has_note(table, NOTE_DROPPED)) {
        g_autofree char *list = list_sites(&dropped);
        set_values(table_note_at(table, counts_calls ? NOTE_INEXACT : NOTE_INFO, NOTE_DROPPED,
                                 "%s of %s stopped, to keep to the budget; their later calls have "
                                 "no zones. `record --functions=all` traces every call.",
                                 counts_calls ? "tracing" : "Tracing", list),
                   &dropped);
    }
    if (switched.first_name && !table_has_note(table, NOTE_SWITCHED_OFF)) {
        g_autofree char *list = list_sites(&switched);
        set_values(table_note_inexact(table, NOTE_SWITCHED_OFF,
                                      "for part of this time, calls of %s were switched off, and "
                                      "are not counted.",
                                      list),
                   &switched);
    }
    if (switched.first_name || (dropped.first_name && counts_calls))
        table_set_field(table, "exact", CELL_BOOL(false));
}
