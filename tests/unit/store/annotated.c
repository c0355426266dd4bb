/* CURSOR_ANNOTATED reads extracts and skips chunks, and must give what a whole scan gives. */
#include "stream.h"

#include "store/read/cursor.h"

#include <criterion/criterion.h>
#include <inttypes.h>

#define ENDS (EVENT_BITS_ZONE_ENDS | EVENT_BITS_WITH_DURATION)

static void describe(GString *out, const struct item *item) {
    const struct event *event = &item->event;
    const struct zone *zone = &item->zone;
    g_string_append_printf(out, "\n%u %" PRId64 " %u %u %u %" PRIu64 " %" PRIu64, item->track,
                           event->time, event->type, event->flags, event->site, event->a, event->b);
    if (EVENT_BIT(event->type) & EVENT_BITS_ZONE_ENDS) {
        const int64_t fields[] = {zone->site, zone->depth,    zone->state,   zone->start,
                                  zone->end,  zone->duration, zone->running, zone->self};
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            g_string_append_printf(out, " %" PRId64, fields[i]);
    }
    for (uint32_t depth = 1; depth <= item->zone_tracker->depth; depth++)
        g_string_append_printf(out, " in %u", item->zone_tracker->zones[depth].site);
    g_string_append_printf(out, " = %" PRId64, zone->extras->value);
    ATTRIBUTES_FOR_EACH(attribute, zone->extras)
        g_string_append_printf(out, " %u: %s", attribute.key, attribute.value.text);
}

static int compare_lines(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A line for each annotated zone and span, sorted. */
static char *read_annotated(struct catalog *catalog, unsigned flags) {
    g_autoptr(GString) out = g_string_new(NULL);
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, ENDS, flags);
    for (const struct item *item; (item = cursor_next(cursor));)
        if (flags & CURSOR_ANNOTATED || zone_is_annotated(item->zone.extras))
            describe(out, item);
    cr_assert_eq(g_hash_table_size(catalog->status.damage), 0);
    g_auto(GStrv) lines = g_strsplit(out->str, "\n", -1);
    qsort(lines, g_strv_length(lines), sizeof(*lines), compare_lines);
    return g_strjoinv("\n", lines);
}

static size_t check_range(struct stream *stream, int64_t since, int64_t until, unsigned flags) {
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, since, until);
    g_autofree char *whole = read_annotated(catalog, flags);
    g_autofree char *annotated = read_annotated(catalog, flags | CURSOR_ANNOTATED);
    cr_assert(strcmp(whole, annotated) == 0, "seed %u, flags %u", stream->shape.seed, flags);
    return strlen(whole);
}

static int64_t count_extracts(const struct stream *stream) {
    return EXECUTE(stream->database, "SELECT count(*) FROM extract WHERE types & ?",
                   INTEGER(EVENT_BIT(EVENT_ANNOTATED_END)));
}

Test(annotated, a_scan_for_them_equals_a_whole_scan_with_and_without_extracts) {
    int64_t extracts = 0;
    for (uint32_t seed = 1; seed <= 8; seed++) {
        bool is_busy = seed % 2;
        CLEANUP(stream_free)
        struct stream *stream = stream_new((struct stream_shape){
            seed, is_busy ? 60000 : 3000, 6, is_busy ? 9000 : 40, .moves_zones = true,
            .min_duration = seed > 6 ? 1000 : 0, .is_busy = is_busy, .annotates = true});
        extracts += count_extracts(stream);
        cr_assert_gt(check_range(stream, 0, TRACE_MAX_TIME, CURSOR_OPEN_ZONES), 1000);
        for (unsigned i = 0; i < 8; i++) {
            int64_t a = stream_random_time(stream), b = stream_random_time(stream);
            check_range(stream, MIN(a, b), MAX(a, b),
                        (i & 1 ? CURSOR_ANY_ORDER : 0) | (i & 2 ? CURSOR_LATER_ENDS : 0) |
                            (i & 4 ? CURSOR_OPEN_ZONES : 0));
        }
    }
    cr_assert_gt(extracts, 8);
}

Test(annotated, where_they_are_few_the_other_zones_are_not_read) {
    CLEANUP(stream_free)
    struct stream *stream =
        stream_new((struct stream_shape){1, 60000, 6, 9000, .is_busy = true, .annotates = true});
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, 0, TRACE_MAX_TIME);
    g_autofree char *before = read_annotated(catalog, 0);
    cr_assert_gt(count_extracts(stream), 1);
    EXECUTE(stream->database,
            "UPDATE chunk SET data = x'00' WHERE id IN (SELECT id FROM extract WHERE types & ?)",
            INTEGER(EVENT_BIT(EVENT_ANNOTATED_END)));
    g_autofree char *after = read_annotated(catalog, CURSOR_ANNOTATED);
    cr_assert(strcmp(before, after) == 0);
}
