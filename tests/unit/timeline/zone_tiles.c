/* Tiles of zones, against a drawing of the model's zones that uses nothing of the engine. */
#include "../stream.h"
#include "drawn_tile.h"

#include "store/outlines/outlines.h"
#include "store/retention/removal.h"
#include "timeline/missing_outlines.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <math.h>

/* An assertion of Criterion's is a message to another process, which is too slow for each box. */
#define CHECK(view, condition)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("%s: seed %u, level %d, index %ld", #condition,                         \
                           (view)->stream->shape.seed, (view)->level, (long)(view)->index);        \
    } while (0)

enum { TOP_LEVEL = 32, MATCHING_SITE = 2 };

struct view {
    struct stream *stream;
    struct tile_cache *cache;
    int level;
    int64_t index;
    bool has_search, is_rounded;
    uint32_t first_track, track_step, first_row;
};

static const struct stream_shape shapes[] = {
    {1, 2500, 3, 8, .moves_zones = true, .amends_zones = true},
    {2, 60000, 5, 1500, .moves_zones = true, .is_busy = true, .amends_zones = true},
};

static int compare_zones(gconstpointer left, gconstpointer right) {
    const struct model_zone *a = *(struct model_zone *const *)left,
                            *b = *(struct model_zone *const *)right;
    return a->track != b->track ? (int)(a->track - b->track) : (int)(a->depth - b->depth);
}

/* Its zones are in the order of a tile's boxes. */
static struct stream *named_stream(struct stream_shape shape) {
    struct stream *stream = stream_new(shape);
    g_ptr_array_sort(stream->model.zones, compare_zones);
    for (int site = 1; site <= shape.sites; site++)
        EXECUTE(stream->database, "INSERT INTO site VALUES (?, ?2, ?2, ?, '', '', 1, 0, '', '')",
                INTEGER(stream->process), INTEGER(site),
                TEXT(site == MATCHING_SITE ? "a Needle" : "hay"));
    return stream;
}

static struct drawn_tile ask(const struct view *view) {
    g_autoptr(GString) tracks = g_string_new(NULL);
    for (uint32_t track = view->first_track; track < MODEL_TRACKS; track += view->track_step)
        g_string_append_printf(tracks, ",%s:%u", track % 3 ? "zones" : "fiber", track);
    return drawn_tile_ask(view->stream->database, view->stream->process, view->cache,
                          (struct tile_request){view->level, view->index, tracks->str + 1,
                                                view->first_row,
                                                view->has_search ? "needle" : NULL});
}

static bool is_wide(const struct view *view, const struct model_zone *zone) {
    return zone->end - zone->start >= INT64_C(1) << view->level;
}

static int64_t tile_start(const struct view *view, int later) {
    return (view->index + later) * TILE_BUCKETS << view->level;
}

static bool is_shown(const struct view *view, const struct model_zone *zone) {
    return zone->track % view->track_step == view->first_track &&
           (!view->has_search || zone->site == MATCHING_SITE) &&
           zone->start < tile_start(view, 1) &&
           (is_wide(view, zone) ? zone->end > tile_start(view, 0)
                                : zone->start >= tile_start(view, 0));
}

/* Allows for a cell's 24 bits. */
static bool is_near(double drawn, int64_t true_value, double error) {
    return fabs(drawn - (double)true_value) <= error + 1e-7 * drawn;
}

static bool describes(const struct view *view, const struct drawn_box *box,
                      const struct model_zone *zone) {
    int64_t origin = tile_start(view, 0), bucket = INT64_C(1) << view->level;
    int64_t start = MAX(zone->start, origin), end = MIN(zone->end, tile_start(view, 1));
    uint32_t flags = (zone->start < start ? BOX_BEGAN_BEFORE : 0) |
                     (zone->end > end || zone->state == ZONE_OPEN ? BOX_GOES_ON : 0) |
                     (zone->state == ZONE_CLOSED || zone->state == ZONE_OPEN ? 0 : BOX_UNFINISHED);
    if (box->site != zone->site || box->color != zone->color)
        return false;
    if (is_wide(view, zone) || !view->is_rounded)
        return box->flags == flags && is_near(box->duration, end - start, 0) &&
               is_near(box->start - (double)origin, start - origin, (double)bucket / 16384);
    /* A start that is rounded down may leave the box inside the tile. */
    return ((int64_t)box->start >> view->level) == start >> view->level &&
           (box->flags | BOX_GOES_ON) == (flags | BOX_GOES_ON) &&
           (zone->end > end || is_near(box->duration, end - start, (double)(end - start) / 16));
}

/* @zones are one wide zone, or the narrow zones of one bucket. */
static void check_box(const struct view *view, const struct drawn_box *box,
                      struct model_zone *const *zones, guint count) {
    int64_t busy = 0, longest = 0;
    for (guint i = 0; i < count; i++) {
        busy += zones[i]->end - zones[i]->start;
        longest = MAX(longest, zones[i]->end - zones[i]->start);
    }
    CHECK(view, box->key == zones[0]->track && box->row == zones[0]->depth);
    CHECK(view, box->count == count);
    bool is_open = count == 1 && zones[0]->state == ZONE_OPEN;
    bool is_rounded = view->is_rounded && !is_wide(view, zones[0]);
    CHECK(view, is_near(box->busy, is_open ? 0 : busy, is_rounded ? (double)busy / 8 : 0));
    bool shows_longest = false;
    for (guint i = 0; i < count; i++)
        shows_longest |=
            zones[i]->end - zones[i]->start >= longest - (view->is_rounded ? longest / 16 : 0) &&
            describes(view, box, zones[i]);
    CHECK(view, shows_longest);
}

static bool share_box(const struct view *view, const struct model_zone *a,
                      const struct model_zone *b) {
    return a->track == b->track && a->depth == b->depth && !is_wide(view, a) && !is_wide(view, b) &&
           a->start >> view->level == b->start >> view->level;
}

/* Returns how many boxes the tile has. */
static guint check_tile(const struct view *view) {
    CLEANUP(drawn_tile_clear) struct drawn_tile tile = ask(view);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    uint32_t height = 0;
    POINTERS_FOR_EACH(struct model_zone, zone, view->stream->model.zones) {
        if (!is_shown(view, zone))
            continue;
        height = MAX(height, zone->depth + 1);
        if (zone->depth >= view->first_row)
            g_ptr_array_add(shown, zone);
    }
    struct model_zone **zones = (struct model_zone **)shown->pdata;
    guint at = 0;
    for (guint first = 0, end; first < shown->len; first = end) {
        for (end = first + 1; end < shown->len && share_box(view, zones[first], zones[end]);)
            end++;
        CHECK(view, at < tile.boxes->len);
        check_box(view, &g_array_index(tile.boxes, struct drawn_box, at++), zones + first,
                  end - first);
    }
    CHECK(view, at == tile.boxes->len && height == tile.height);
    return at;
}

/* Levels come in any order, so that the cache has both finer and coarser work. */
static void check_random_tiles(struct view view, int count) {
    GRand *random = view.stream->random;
    guint boxes = 0;
    for (int i = 0; i < count; i++) {
        view.level = g_rand_int_range(random, 0, i % 8 ? TOP_LEVEL - 10 : TOP_LEVEL);
        view.index = stream_random_time(view.stream) >> (view.level + TILE_SHIFT);
        view.track_step = (uint32_t)g_rand_int_range(random, 1, 3);
        view.first_track = g_rand_int(random) % view.track_step;
        view.first_row = i % 5 ? 0 : 3;
        boxes += check_tile(&view);
    }
    cr_assert_gt(boxes, (guint)count);
}

static void check_afresh(struct view view, int count) {
    CLEANUP(tile_cache_free) struct tile_cache *cache = view.cache = tile_cache_new();
    check_random_tiles(view, count);
}

static bool go_on(void *calls_left, int64_t done, int64_t total) {
    g_assert(done >= 0 && done <= total);
    return --*(int *)calls_left >= 0;
}

static int make_missing(const struct stream *stream, struct tile_cache *cache, int windows) {
    return missing_outlines_make(stream->database->path, cache, go_on, &windows,
                                 &(struct error){0});
}

#define COUNT(stream, what) EXECUTE((stream)->database, "SELECT count(*) FROM " what)

Test(zone_tiles, they_equal_a_drawing_of_every_zone_whatever_outlines_there_are) {
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        CLEANUP(stream_free) struct stream *stream = named_stream(shapes[i]);
        cr_assert_eq(COUNT(stream, "outline"), COUNT(stream, "window"));
        cr_assert_gt(COUNT(stream, "window WHERE NOT leaf"), 0);
        struct view view = {stream, .is_rounded = true};
        check_afresh(view, 120);
        EXECUTE(stream->database, "DELETE FROM outline WHERE id % 3 = 0");
        EXECUTE(stream->database, "UPDATE outline SET data = x'28b52ffd' WHERE id % 7 = 0");
        check_afresh(view, 40);
        EXECUTE(stream->database, "DELETE FROM outline");
        check_afresh((struct view){stream}, 40);
        check_afresh((struct view){stream, .has_search = true}, 20);

        CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
        cr_assert_eq(make_missing(stream, cache, 9), -EINTR);
        cr_assert_eq(COUNT(stream, "outline"), 9);
        cr_assert_eq(make_missing(stream, cache, (int)COUNT(stream, "window") - 9), 0);
        cr_assert_eq(COUNT(stream, "outline"), COUNT(stream, "window"));
        check_afresh(view, 40);
    }
}

static struct view whole_run(struct stream *stream, struct tile_cache *cache, int level) {
    return (struct view){
        stream,         cache, level, STREAM_START >> (level + TILE_SHIFT), .is_rounded = true,
        .track_step = 1};
}

static void damage_summarised_chunks(const struct stream *stream) {
    EXECUTE(stream->database,
            "UPDATE chunk SET data = x'' WHERE id <= (SELECT summarised_chunk FROM process)");
}

Test(zone_tiles, a_wide_view_needs_no_chunk_of_a_window_even_if_the_store_cannot_be_written) {
    CLEANUP(stream_free) struct stream *stream = named_stream(shapes[1]);
    EXECUTE(stream->database, "DELETE FROM outline");
    EXECUTE(stream->database,
            "CREATE TRIGGER refuse BEFORE INSERT ON outline BEGIN SELECT raise(ABORT, 'no'); END");
    stream->database->followed_store = EXECUTE(stream->database, "SELECT id FROM store");
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    cr_assert_eq(make_missing(stream, cache, INT_MAX), 0);
    cr_assert_eq(COUNT(stream, "outline"), 0);
    damage_summarised_chunks(stream);
    struct view view = whole_run(stream, cache, 24);
    cr_assert_gt(check_tile(&view), 20);
}

struct coverage {
    int64_t zones, counted, coarse;
};

static bool covers(const struct view *view, const struct drawn_box *box,
                   const struct model_zone *zone) {
    /* A coarse box of a search has the zones that ended in its time. */
    double bucket = (double)(INT64_C(1) << view->level);
    return box->key == zone->track && box->row == zone->depth &&
           box->start <= (double)zone->end + bucket &&
           box->start + box->duration + bucket >= (double)zone->start;
}

/* Checks that each zone of the run is drawn about where it was. */
static struct coverage check_coverage(struct view view) {
    struct coverage coverage = {0};
    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(struct drawn_box));
    for (; tile_start(&view, 0) <= view.stream->model.end; view.index++) {
        CLEANUP(drawn_tile_clear) struct drawn_tile tile = ask(&view);
        g_array_append_vals(boxes, tile.boxes->data, tile.boxes->len);
    }
    g_autoptr(GHashTable) rows = map_new((GDestroyNotify)g_ptr_array_unref);
    ARRAY_FOR_EACH(struct drawn_box, box, boxes) {
        CHECK(&view, !view.has_search || box->site == MATCHING_SITE);
        coverage.counted += box->flags & BOX_BEGAN_BEFORE ? 0 : box->count;
        coverage.coarse += !!(box->flags & BOX_COARSE);
        if (!map_get(rows, map_pair(box->key, box->row)))
            map_set(rows, map_pair(box->key, box->row), g_ptr_array_new());
        g_ptr_array_add(map_get(rows, map_pair(box->key, box->row)), box);
    }
    POINTERS_FOR_EACH(const struct model_zone, zone, view.stream->model.zones) {
        if (view.has_search && zone->site != MATCHING_SITE)
            continue;
        const GPtrArray *row = map_get(rows, map_pair(zone->track, zone->depth));
        guint at = 0;
        while (row && at < row->len && !covers(&view, row->pdata[at], zone))
            at++;
        CHECK(&view, row && at < row->len);
        coverage.zones++;
    }
    return coverage;
}

/* The level at which a few tiles show the whole run. */
static int fine_level(const struct stream *stream) {
    return (int)g_bit_storage((gulong)(stream->model.end - STREAM_START)) - TILE_SHIFT - 2;
}

static void take_from_each(const struct stream *stream, const char *windows,
                           void (*take)(struct database *database, int64_t window)) {
    database_begin_writing(stream->database);
    for (int64_t window = 0; (window = EXECUTE(stream->database, windows, INTEGER(window)));)
        take(stream->database, window);
    struct error err;
    cr_assert_eq(database_commit(stream->database, &err), 0, "%s", err.text);
}

#define NEXT_WINDOW(condition) "SELECT min(id) FROM window WHERE id > ? AND " condition

Test(zone_tiles, every_zone_is_still_counted_once_after_its_events_have_gone) {
    CLEANUP(stream_free) struct stream *stream = named_stream(shapes[1]);
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    take_from_each(stream, NEXT_WINDOW("leaf"), removal_drop_events);
    struct view wide = whole_run(stream, cache, 24),
                fine = whole_run(stream, cache, fine_level(stream) - 2);
    check_tile(&wide);
    int64_t boxes_before = INT64_MAX;
    for (int round = 0; round < 2; round++) {
        struct coverage coverage = check_coverage(fine);
        cr_assert_eq(coverage.counted, coverage.zones);
        cr_assert(coverage.coarse > 0 && coverage.coarse < boxes_before);
        boxes_before = coverage.coarse;
        take_from_each(stream, NEXT_WINDOW("NOT leaf"), removal_coarsen);
    }
    cr_assert_eq(COUNT(stream, "outline"), COUNT(stream, "window"));
}

Test(zone_tiles, where_decoding_would_take_too_long_every_zone_is_counted_in_coarse_boxes) {
    CLEANUP(stream_free) struct stream *stream = named_stream(shapes[1]);
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    EXECUTE(stream->database, "UPDATE window SET bytes = 1000000 WHERE leaf");
    struct coverage coverage = check_coverage(whole_run(stream, cache, fine_level(stream) - 1));
    cr_assert_gt(coverage.coarse, 0);
    cr_assert_eq(coverage.counted, coverage.zones);
}

Test(zone_tiles, zones_that_a_minimum_duration_took_out_are_still_drawn) {
    struct stream_shape shape = shapes[1];
    shape.min_duration = 5000;
    CLEANUP(stream_free) struct stream *stream = named_stream(shape);
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    struct view wide = whole_run(stream, cache, 24);
    check_tile(&wide);
    struct coverage coverage = check_coverage(whole_run(stream, cache, fine_level(stream) - 2));
    cr_assert(coverage.coarse > 0 && coverage.counted >= coverage.zones);
    cr_assert_lt(coverage.counted, coverage.zones * 5 / 4);
}

Test(zone_tiles, a_search_is_exact_where_it_can_decode_and_coarse_where_matches_are_everywhere) {
    struct stream_shape shape = shapes[1];
    shape.moves_zones = false;
    CLEANUP(stream_free) struct stream *stream = named_stream(shape);
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    struct view view = whole_run(stream, cache, 0);
    view.has_search = true;
    for (int i = 0; i < 60; i++) {
        view.level = i % fine_level(stream);
        view.index = stream_random_time(stream) >> (view.level + TILE_SHIFT);
        check_tile(&view);
    }
    EXECUTE(stream->database, "UPDATE window SET bytes = 1000000 WHERE leaf");
    damage_summarised_chunks(stream);
    view = whole_run(stream, cache, 24);
    view.has_search = true;
    struct coverage coverage = check_coverage(view);
    cr_assert_gt(coverage.coarse, 0);
    /* A summary cannot tell the few late ends from zones. */
    cr_assert(coverage.counted >= coverage.zones && coverage.counted < coverage.zones * 1.01,
              "%ld of %ld", (long)coverage.counted, (long)coverage.zones);
}

static void store(struct stream *stream, bool closes_window, const char *state) {
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(stream->builder, closes_window);
    database_begin_writing(stream->database);
    writer_add_batch(stream->database, stream->process, batch,
                     &(struct process_progress){.state = state});
    cr_assert_eq(database_commit(stream->database, &(struct error){0}), 0);
}

static void add(const struct stream *stream, uint32_t track, int64_t time, uint32_t site) {
    struct event event = {time, site ? EVENT_BEGIN : EVENT_END, .site = site};
    cr_assert(builder_add(stream->builder, builder_track(stream->builder, track), &event));
}

static const char *state_of(struct stream *stream, const char *tracks, int64_t time) {
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    CLEANUP(drawn_tile_clear)
    struct drawn_tile tile = drawn_tile_ask(stream->database, stream->process, cache,
                                            (struct tile_request){0, time >> TILE_SHIFT, tracks});
    return tile.is_final ? "final" : tile.is_complete ? "complete" : "growing";
}

Test(zone_tiles, one_is_final_only_when_no_late_event_can_change_it) {
    CLEANUP(stream_free) struct stream *stream = named_stream((struct stream_shape){3, 0, 1, 1});
    int64_t time = 2 * STREAM_START;
    for (uint32_t track = 1; track <= 2; track++) {
        add(stream, track, time + 1, 1);
        add(stream, track, time + 2, 0);
    }
    add(stream, 3, time, 1);
    add(stream, 3, time + 5000, 1);
    add(stream, 1, time + 5000, 1);
    store(stream, false, PROCESS_RUNNING);
    cr_assert_str_eq(state_of(stream, "zones:1", time), "complete", "its window may round it");
    add(stream, 1, time + 5001, 0);
    store(stream, true, PROCESS_RUNNING);
    cr_assert_str_eq(state_of(stream, "zones:1", time), "final");
    cr_assert_str_eq(state_of(stream, "zones:1,zones:2", time), "growing", "2 may be behind");
    cr_assert_str_eq(state_of(stream, "zones:3", time), "complete", "its zone may be renamed");
    cr_assert_str_eq(state_of(stream, "zones:9", time), "growing", "9 may yet start");
    builder_end_track(stream->builder, builder_track(stream->builder, 2), time + 3);
    store(stream, true, PROCESS_INCOMPLETE);
    cr_assert_str_eq(state_of(stream, "zones:2", time), "final");
    cr_assert_str_eq(state_of(stream, "zones:4", time), "growing", "the process may rejoin");
    store(stream, true, PROCESS_EXITED);
    cr_assert_str_eq(state_of(stream, "zones:3,zones:4,zones:9", time), "final");
}

/* Calls that nest @depth deep, as fast as a program can make them, on each of @tracks. */
static void add_calls(struct stream *stream, uint32_t tracks, uint32_t depth, int rounds,
                      int64_t *time) {
    struct step_buffer buffer;
    struct zone_steps steps = steps_of(&buffer);
    for (int round = 0; round < rounds; round++) {
        for (uint32_t step = 0; step < 2 * depth; step++) {
            steps.times[steps.count] = *time += 20 + g_rand_int(stream->random) % 3;
            steps.sites[steps.count++] = step < depth;
            if (steps.count < STEPS_AT_ONCE &&
                (step + 1 < 2 * depth || (tracks == 1 && round + 1 < rounds)))
                continue;
            uint32_t id = 1 + (uint32_t)round % tracks;
            g_assert(builder_add_steps(
                stream->builder,
                builder_track(stream->builder, id)
                    ?: builder_start_track(stream->builder, id, TRACK_THREAD, id, *time),
                &steps));
            steps.count = 0;
        }
    }
}

Test(zone_tiles, outlines_stay_small_and_keep_the_one_slow_call) {
    const struct {
        uint32_t tracks, depth;
        int rounds;
    } loads[] = {{1, 1, 100000}, {1, 30, 4000}, {2000, 2, 20000}, {1, TRACK_MAX_DEPTH, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        CLEANUP(stream_free)
        struct stream *stream = named_stream((struct stream_shape){4, 0, 2, 1});
        int64_t time = STREAM_START;
        for (int window = 0; window < 8; window++) {
            add_calls(stream, loads[i].tracks, loads[i].depth, loads[i].rounds, &time);
            add(stream, 1, time, window == 3 ? MATCHING_SITE : 1);
            add(stream, 1, time += window == 3 ? 2 * 22 * 2 * loads[i].depth : 1, 0);
            store(stream, true, PROCESS_RUNNING);
        }
        int64_t outlines = EXECUTE(stream->database, "SELECT sum(length(data)) FROM outline");
        int64_t rest = EXECUTE(stream->database,
                               "SELECT sum(bytes + length(tallies) + length(tree)) FROM window");
        cr_expect_lt(outlines, rest * 0.15, "load %zu: %ld of %ld", i, (long)outlines, (long)rest);
        CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
        CLEANUP(drawn_tile_clear)
        struct drawn_tile tile = drawn_tile_ask(stream->database, stream->process, cache,
                                                (struct tile_request){TOP_LEVEL, 0, "zones:1"});
        cr_expect_eq(g_array_index(tile.boxes, struct drawn_box, 0).site, MATCHING_SITE);
        cr_expect_eq(tile.height, loads[i].depth);
    }
}

Test(zone_tiles, a_bad_request_is_refused) {
    CLEANUP(stream_free) struct stream *stream = named_stream((struct stream_shape){5, 10, 1, 1});
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, 0, TRACE_MAX_TIME);
    CLEANUP(tile_cache_free) struct tile_cache *cache = tile_cache_new();
    g_autofree char *commas = g_strnfill(TILE_MAX_TRACKS, ',');
    const struct tile_request requests[] = {
        {-1, 0, "zones:1"},         {52, 0, "zones:1"}, {0, -1, "zones:1"}, {51, 2, "zones:1"},
        {0, 0, "zones:1", -1},      {0, 0, NULL},       {0, 0, "zones"},    {0, 0, "zones:-1"},
        {0, 0, "zones:4294967296"}, {0, 0, "other:1"},  {0, 0, commas},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        cr_expect_eq(tile_make(&(struct bytes){0}, catalog->processes->pdata[0], cache,
                               &requests[i], &(struct error){0}),
                     -EINVAL, "request %zu", i);
}
