/* The engine, from builder to SQLite and back, held against the model. */
#include "stream.h"

#include "base/map.h"
#include "base/vectors.h"
#include "store/read/cursor.h"
#include "store/read/totals.h"

#include <criterion/criterion.h>
#include <inttypes.h>

struct range {
    struct stream *stream;
    int64_t since, until;
};

/* Criterion reports each assertion to its runner, which is too slow for millions. */
#define assert_same(range, what, got, expected)                                                    \
    do {                                                                                           \
        if ((int64_t)(got) != (int64_t)(expected))                                                 \
            cr_assert_fail("seed %u, %" PRId64 " to %" PRId64 ": %s is %" PRId64 ", not %" PRId64, \
                           (range).stream->shape.seed, (range).since, (range).until, what,         \
                           (int64_t)(got), (int64_t)(expected));                                   \
    } while (0)

static struct range whole(struct stream *stream) {
    return (struct range){stream, 0, TRACE_MAX_TIME};
}

static struct range random_range(struct stream *stream) {
    int64_t a = stream_random_time(stream), b = stream_random_time(stream);
    int choice = g_rand_int_range(stream->random, 0, 8);
    return (struct range){stream, choice == 0 ? 0 : MIN(a, b),
                          choice == 1   ? TRACE_MAX_TIME
                          : choice == 2 ? MIN(a, b)
                                        : MAX(a, b)};
}

static void assert_sound(struct catalog *catalog) {
    struct error err;
    cr_assert_eq(catalog_check(catalog, &err), 0, "%s", err.text);
    cr_assert_eq(g_hash_table_size(catalog->status.damage), 0);
}

static void check_histogram(struct range range, const struct histogram *got, GArray *expected) {
    assert_same(range, "emptiness", histogram_is_empty(got), expected->len == 0);
    static const unsigned percents[] = {0, 50, 90, 99, 100};
    for (size_t i = 0; expected->len > 0 && i < G_N_ELEMENTS(percents); i++) {
        int64_t truth = model_percentile(expected, percents[i]);
        int64_t slack = percents[i] % 100 ? truth / 100 : 0;
        int64_t value = histogram_percentile(got, percents[i]);
        assert_same(range, "a percentile", value, CLAMP(value, truth - slack, truth + slack));
    }
}

static void check_site_stats(struct range range, struct summary *got, GHashTable *expected) {
    static const char *const names[STAT_SUMS] = {"count",       "total",      "outermost total",
                                                 "self",        "suspended",  "outermost suspended",
                                                 "abandoned",   "open",       "late",
                                                 "spans begun", "spans ended"};
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, expected);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        const struct model_stats *truth = value;
        struct site_stats *stats =
            summary_stats(got, (uintptr_t)key >> 32, (uint32_t)(uintptr_t)key);
        for (int sum = 0; sum < STAT_SUMS; sum++)
            assert_same(range, names[sum], stats->sums[sum], truth->sums[sum]);
        check_histogram(range, &stats->finished, truth->finished);
        check_histogram(range, &stats->unfinished, truth->unfinished);
        g_hash_table_remove(got->site_stats, key);
    }
    MAP_FOR_EACH(const struct site_stats, stats, got->site_stats)
        for (int sum = 0; sum < STAT_SUMS; sum++)
            assert_same(range, "a sum of a site that was not there", stats->sums[sum], 0);
}

static void check_tree(struct range range, const struct summary *got, GHashTable *expected) {
    g_autofree uint64_t *paths = g_new0(uint64_t, got->n_nodes);
    guint found = 0;
    for (uint32_t index = 1; index < got->n_nodes; index++) {
        static const struct model_stats nothing;
        const struct node *node = &got->nodes[index];
        paths[index] = model_path(paths[node->parent], node->site);
        const struct model_stats *truth = map_get(expected, paths[index]);
        found += truth != NULL;
        truth = truth ? truth : &nothing;
        assert_same(range, "a path's count", node->count, truth->sums[STAT_COUNT]);
        assert_same(range, "a path's total", node->total, truth->sums[STAT_TOTAL]);
        assert_same(range, "a path's self", node->self, truth->sums[STAT_SELF]);
    }
    assert_same(range, "the number of paths", found, g_hash_table_size(expected));
}

static void check_totals(struct range range) {
    CLEANUP(catalog_free)
    struct catalog *catalog = stream_select(range.stream, range.since, range.until);
    struct process *process = catalog->processes->pdata[0];
    struct model_totals expected = model_totals(&range.stream->model, range.since, range.until);
    CLEANUP(summary_free)
    struct summary *site_stats = totals_read(process, TOTALS_BY_TRACK).summary;
    CLEANUP(summary_free)
    struct summary *tree = totals_read(process, TOTALS_BY_TRACK | TOTALS_TREE).summary;
    assert_sound(catalog);
    check_site_stats(range, site_stats, expected.site_stats);
    check_tree(range, tree, expected.paths);
    model_totals_clear(&expected);
}

static const struct event *next_in_range(struct range range, uint64_t types, uint32_t track,
                                         guint *at) {
    GArray *events = range.stream->model.tracks[track].events;
    while (*at < events->len) {
        const struct event *event = &g_array_index(events, struct event, (*at)++);
        if (event->time >= range.since && event->time <= range.until &&
            types & EVENT_BIT(event->type))
            return event;
    }
    return NULL;
}

static void check_event(struct range range, const struct event *got, const struct event *truth) {
    assert_same(range, "a surplus event", !truth, false);
    assert_same(range, "time", got->time, truth->time);
    assert_same(range, "type", got->type, truth->type);
    assert_same(range, "flags", got->flags, truth->flags);
    assert_same(range, "site", got->site, truth->site);
    assert_same(range, "a", got->a, truth->a);
    assert_same(range, "b", got->b, truth->b);
    assert_same(range, "stack", got->stack, truth->stack);
    assert_same(range, "text length", got->text_length, truth->text_length);
    if (got->text_length)
        assert_same(range, "text", memcmp(got->text, truth->text, got->text_length), 0);
}

/* Returns how many came in bulk. */
static int64_t check_events(struct range range, uint64_t types, unsigned flags) {
    CLEANUP(catalog_free)
    struct catalog *catalog = stream_select(range.stream, range.since, range.until);
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, types, flags);
    guint places[MODEL_TRACKS] = {0};
    int64_t last = 0, in_bulk = 0;
    for (const struct item *item; (item = cursor_next(cursor)); last = item->event.time) {
        assert_same(range, "disorder", item->event.time < last && !(flags & CURSOR_ANY_ORDER),
                    false);
        guint *place = &places[item->track];
        for (uint32_t at = 0; item->steps && at + 1 < item->steps->count; at++, in_bulk++) {
            struct event step = steps_event(item->steps, at);
            check_event(range, &step, next_in_range(range, types, item->track, place));
        }
        check_event(range, &item->event, next_in_range(range, types, item->track, place));
    }
    for (uint32_t track = 0; track < MODEL_TRACKS; track++)
        assert_same(range, "a missing event", !!next_in_range(range, types, track, &places[track]),
                    false);
    assert_sound(catalog);
    return in_bulk;
}

enum { ZONE_FIGURES = 9 };

static int compare_zones(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, ZONE_FIGURES * sizeof(int64_t));
}

/* Returns how many zones under @min_duration the store still has. */
static guint check_zones(struct range range, int64_t min_duration) {
    g_autoptr(GArray) expected = g_array_new(FALSE, FALSE, ZONE_FIGURES * sizeof(int64_t));
    g_autoptr(GArray) got = g_array_new(FALSE, FALSE, ZONE_FIGURES * sizeof(int64_t));
    POINTERS_FOR_EACH(const struct model_zone, zone, range.stream->model.zones) {
        struct model_times times = model_measure(zone, 0, TRACE_MAX_TIME);
        const int64_t figures[ZONE_FIGURES] = {zone->track,    zone->start,   zone->end,
                                               zone->depth,    zone->site,    zone->state,
                                               times.duration, times.running, times.self};
        if (zone->end >= range.since && zone->start <= range.until &&
            zone->end - zone->start >= min_duration && zone->state != ZONE_ENDED_ELSEWHERE)
            g_array_append_vals(expected, figures, 1);
    }
    CLEANUP(catalog_free)
    struct catalog *catalog = stream_select(range.stream, range.since, range.until);
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_new(catalog, EVENT_BITS_ZONE_ENDS,
                                       CURSOR_ANY_ORDER | CURSOR_LATER_ENDS | CURSOR_OPEN_ZONES);
    guint short_zones = 0;
    for (const struct item *item; (item = cursor_next(cursor));) {
        const struct zone *zone = &item->zone;
        const int64_t figures[ZONE_FIGURES] = {item->track,    zone->start,   zone->end,
                                               zone->depth,    zone->site,    zone->state,
                                               zone->duration, zone->running, zone->self};
        if (zone->end - zone->start >= min_duration)
            g_array_append_vals(got, figures, 1);
        else
            short_zones++;
    }
    assert_sound(catalog);
    assert_same(range, "the number of zones", got->len, expected->len);
    g_array_sort(got, compare_zones);
    g_array_sort(expected, compare_zones);
    for (guint i = 0; i < got->len * ZONE_FIGURES; i++)
        assert_same(range, "a zone's figure", ((int64_t *)got->data)[i],
                    ((int64_t *)expected->data)[i]);
    return short_zones;
}

static struct stream_shape usual_shape(uint32_t seed) {
    return (struct stream_shape){seed, 3000, seed % 4 ? 4 : 400, seed % 3 ? 40 : 700};
}

Test(round_trip, totals_and_trees_of_any_range_equal_the_models) {
    for (uint32_t seed = 1; seed <= 24; seed++) {
        CLEANUP(stream_free) struct stream *stream = stream_new(usual_shape(seed));
        check_totals(whole(stream));
        for (int i = 0; i < 12; i++)
            check_totals(random_range(stream));
    }
}

Test(round_trip, a_cursor_gives_each_event_of_a_range_once_and_in_order) {
    for (uint32_t seed = 101; seed <= 116; seed++) {
        CLEANUP(stream_free) struct stream *stream = stream_new(usual_shape(seed));
        check_events(whole(stream), EVENT_BITS_ALL, 0);
        for (int i = 0; i < 10; i++)
            check_events(random_range(stream), EVENT_BITS_ALL, i % 2 ? CURSOR_ANY_ORDER : 0);
    }
}

Test(round_trip, a_cursor_gives_each_zone_that_touches_a_range_with_its_whole_measures) {
    for (uint32_t seed = 201; seed <= 216; seed++) {
        CLEANUP(stream_free) struct stream *stream = stream_new(usual_shape(seed));
        check_zones(whole(stream), 0);
        for (int i = 0; i < 10; i++)
            check_zones(random_range(stream), 0);
    }
}

Test(round_trip, long_bursts_read_back_alike_whichever_side_uses_vectors) {
    const bool has_vectors = vectors_are_used;
    const uint64_t rare = EVENT_BIT(EVENT_MESSAGE) | EVENT_BIT(EVENT_ALLOC);
    for (uint32_t seed = 0; seed < 8; seed++) {
        vectors_are_used = has_vectors && seed & 1;
        CLEANUP(stream_free)
        struct stream *stream = stream_new(
            (struct stream_shape){seed, 12000, seed & 4 ? 400 : 4, 4000, .is_busy = true});
        vectors_are_used = has_vectors && seed & 2;
        const unsigned in_steps = CURSOR_ANY_ORDER | CURSOR_STEPS;
        cr_assert_gt(check_events(whole(stream), EVENT_BITS_ALL, in_steps), 1000);
        for (int i = 0; i < 4; i++) {
            struct range range = i ? random_range(stream) : whole(stream);
            check_totals(range);
            check_zones(range, 0);
            check_events(range, EVENT_BITS_ALL, in_steps);
            check_events(range, rare, i % 2 ? CURSOR_WITHOUT_ZONES : 0);
            check_events(range, rare, CURSOR_WITHOUT_ZONES | CURSOR_ANY_ORDER);
        }
    }
}

Test(round_trip, windows_merged_three_levels_high_add_up_to_the_models_totals) {
    CLEANUP(stream_free)
    struct stream *stream = stream_new((struct stream_shape){301, 16000, 3, 8});
    cr_assert_eq(EXECUTE(stream->database, "SELECT max(level) FROM window"), 3);
    check_totals(whole(stream));
    check_events(whole(stream), EVENT_BITS_ALL, 0);
    for (int i = 0; i < 20; i++) {
        struct range range = random_range(stream);
        check_totals(range);
        check_events(range, EVENT_BITS_ALL, 0);
        if (i % 4 == 0)
            check_zones(range, 0);
    }
}

Test(round_trip, a_batch_of_several_full_chunks_reads_back_whole) {
    CLEANUP(stream_free)
    struct stream *stream = stream_new((struct stream_shape){401, 300000, 2, INT32_MAX});
    cr_assert_gt(EXECUTE(stream->database, "SELECT count(*) FROM chunk"), 1);
    check_events(whole(stream), EVENT_BITS_ALL, 0);
    check_totals(random_range(stream));
}

Test(round_trip, a_zone_that_ended_elsewhere_leaves_its_own_time_to_its_parent) {
    for (uint32_t seed = 501; seed <= 516; seed++) {
        struct stream_shape shape = usual_shape(seed);
        shape.moves_zones = true;
        CLEANUP(stream_free) struct stream *stream = stream_new(shape);
        check_totals(whole(stream));
        check_zones(whole(stream), 0);
    }
}

Test(round_trip, thinning_removes_short_zones_and_changes_no_total_and_no_long_zone) {
    for (uint32_t seed = 601; seed <= 616; seed++) {
        struct stream_shape shape = usual_shape(seed);
        shape.min_duration = seed % 2 ? 400 : 60000;
        CLEANUP(stream_free) struct stream *stream = stream_new(shape);
        check_totals(whole(stream));
        guint were_short = 0;
        POINTERS_FOR_EACH(const struct model_zone, zone, stream->model.zones)
            were_short += zone->end - zone->start < shape.min_duration;
        cr_assert_lt(check_zones(whole(stream), shape.min_duration), were_short);
    }
}

Test(round_trip, damaged_windows_give_way_to_what_they_were_made_from) {
    CLEANUP(stream_free)
    struct stream *stream = stream_new((struct stream_shape){701, 3000, 4, 12});
    EXECUTE(stream->database, "UPDATE window SET tallies = substr(tallies, 2), tree = x'00'"
                              " WHERE id % 40 = 0 OR level = 2");
    cr_assert_gt(sqlite3_changes(stream->database->handle), 2);
    check_totals(whole(stream));
}

Test(round_trip, a_megabyte_of_open_zones_does_not_make_a_chunk_of_each_event) {
    CLEANUP(builder_free) struct builder *builder = builder_new();
    struct track *track = builder_start_track(builder, 1, TRACK_THREAD, 1, 0);
    g_autofree char *text = g_strnfill(8000, 'x');
    for (uint64_t depth = 0; depth < 200; depth++) {
        builder_add(builder, track, &(struct event){1, EVENT_BEGIN, .site = 1});
        builder_add(builder, track, &(struct event){1, EVENT_ZONE_TEXT, .b = depth, text, 8000});
    }
    batch_free(builder_take_batch(builder, false));
    for (int i = 0; i < 100; i++)
        builder_add(builder, track, &(struct event){2, EVENT_FRAME, .site = 1});
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(builder, false);
    cr_assert_eq(batch->chunks->len, 1);
}

Test(round_trip, the_memory_of_a_deep_call_is_given_back_when_it_returns) {
    CLEANUP(builder_free) struct builder *builder = builder_new();
    struct track *track = builder_start_track(builder, 1, TRACK_THREAD, 1, 0);
    size_t held[2];
    for (int type = EVENT_BEGIN; type <= EVENT_END; type++) {
        for (int i = 0; i < TRACK_MAX_DEPTH; i++)
            builder_add(builder, track, &(struct event){1, type, .site = 1});
        batch_free(builder_take_batch(builder, false));
        held[type] = builder_memory(builder).open_zones;
    }
    cr_assert_geq(held[EVENT_BEGIN], TRACK_MAX_DEPTH * sizeof(struct open_zone));
    cr_assert_lt(held[EVENT_END], 4096);
}
