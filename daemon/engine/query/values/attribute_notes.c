#include "query/values/attribute_notes.h"

#include "base/map.h"
#include "base/text.h"
#include "store/read/counts.h"
#include "store/where/matches.h"

enum { KEYS_NAMED = 30, KEY_WIDTH = 40 };

static void add_keys(GHashTable *keys, const struct item *item) {
    const struct zone_extras *extras = item->zone.extras;
    ATTRIBUTES_FOR_EACH(attribute, extras)
        g_hash_table_add(keys, (void *)process_site(item->process, attribute.key)->name);
    if (extras->text.length)
        g_hash_table_add(keys, "text");
    if (extras->has_value)
        g_hash_table_add(keys, "value");
}

/* The set of the keys of the calls in the filter's time. It stops once it has @wanted. */
static GHashTable *read_keys(struct catalog *catalog, const char *wanted) {
    GHashTable *keys = g_hash_table_new(g_str_hash, g_str_equal);
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_new(
        catalog, EVENT_BITS_ZONE_ENDS | EVENT_BITS_WITH_DURATION | EVENT_BIT(EVENT_SPAN_NOTE),
        CURSOR_ANNOTATED | CURSOR_ANY_ORDER | CURSOR_ALL_THREADS | CURSOR_LATER_ENDS |
            CURSOR_OPEN_ZONES);
    for (const struct item *item;
         !g_hash_table_contains(keys, wanted) && (item = cursor_next(cursor));) {
        const struct event *event = &item->event;
        if (event->type != EVENT_SPAN_NOTE)
            add_keys(keys, item);
        else
            g_hash_table_add(keys, event->flags == SPAN_TEXT ? "text"
                                   : event->flags == SPAN_VALUE
                                       ? "value"
                                       : (void *)process_site(item->process, event->site)->name);
    }
    return keys;
}

bool attribute_notes_of_key(struct catalog *catalog, const char *key, struct table *table) {
    g_autoptr(GHashTable) keys = read_keys(catalog, key);
    if (catalog->processes->len == 0 || g_hash_table_contains(keys, key))
        return false;
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(keys), (GCompareFunc)strcmp);
    g_autoptr(GString) text = g_string_new(NULL);
    if (key[0])
        g_string_printf(text, "No call has the attribute '%s'. ", key);
    g_string_append(text, names ? "The calls have: " : "PROFD_ATTR gives a zone or a span one");
    unsigned named = 0;
    for (const GList *name = names; name && named < KEYS_NAMED; name = name->next) {
        g_autofree char *valid = g_utf8_make_valid(name->data, -1);
        g_autofree char *clipped = text_clip(valid, KEY_WIDTH, FALSE);
        g_string_append_printf(text, "%s%s", named++ ? ", " : "", clipped);
    }
    if (named < g_hash_table_size(keys))
        g_string_append_printf(text, " and %s more",
                               text_count(g_hash_table_size(keys) - named).text);
    table_note(table, NOTE_EMPTY, "%s.", text->str);
    return true;
}

void attribute_notes_of_dropped(struct catalog *catalog, struct table *table) {
    int64_t dropped = 0;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        g_autoptr(GArray) mistakes = counts_mistakes(process);
        ARRAY_FOR_EACH(const struct mistake_count, mistake, mistakes)
            dropped += mistake->kind == MISTAKE_TOO_MANY_NOTES ? mistake->count : 0;
    }
    if (!dropped)
        return;
    table_set_field(table, "exact", CELL_BOOL(false));
    struct note *note = table_note_inexact(
        table, NOTE_MISTAKES, "calls had more attributes or text than they may keep; see");
    note_set(note, mistake_name(MISTAKE_TOO_MANY_NOTES), dropped);
    note_suggest(note, "mistakes");
}

void attribute_notes_of_filter(struct catalog *catalog, struct table *table) {
    attribute_notes_of_dropped(catalog, table);
    int64_t without_inside = 0;
    bool has_match = false;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        const struct scopes *scopes = process_match_scopes(process);
        has_match |= scopes_overlap(scopes, process->since, process->until);
        ARRAY_FOR_EACH(const struct labeled_span, span, scopes_spans(scopes))
            without_inside += !span->has_inside && span->position.kind != POSITION_LATE_ZONE &&
                              span->position.end >= process->since && process->zones > 0;
    }
    /* One condition that some call meets has no mistyped key. */
    bool may_lack_key = !has_match || conditions_key(catalog->conditions, 1);
    const char *key;
    for (unsigned i = 0; may_lack_key && (key = conditions_key(catalog->conditions, i)); i++)
        may_lack_key = !attribute_notes_of_key(catalog, key, table);
    if (without_inside)
        note_set(table_note(table, NOTE_LEFT_OUT,
                            "%s matching %s changed threads, or overlapped another on one, so %s "
                            "attributes do not pass to the zones of that time.",
                            text_count(without_inside).text,
                            text_plural(without_inside, "span", "spans"),
                            text_plural(without_inside, "its", "their")),
                 "spans", without_inside);
}
