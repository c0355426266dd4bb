#include "maintain/watcher.h"

#include "analysis/frame_tracker.h"
#include "base/map.h"
#include "ring/clock.h"
#include "store/read/process_names.h"
#include "store/retention/watches.h"
#include "store/where/matches.h"

/* How many misses of one watch are listed between one kept miss and the next. The rest are only
 * counted. */
enum { MISSES_LISTED_EACH_PERIOD = 100 };

/* What is known of one process. */
struct watched_process {
    struct watcher *watcher;
    struct process *process;
    GArray *masks; /* by site: a bit for each watch that names it */
    uint64_t any;
    unsigned renamings;
    struct frame_tracker *frames;
    GHashTable *matches; /* by the place of a watch that has conditions */
};

struct watcher {
    struct database *database;
    GArray *watches;
    int listed[WATCH_MAX_RULES];
    struct conditions *conditions[WATCH_MAX_RULES];
    struct catalog *catalog;
    int64_t after_chunk;   /* the chunks up to this one have been judged */
    GHashTable *processes; /* by process id */
    uint64_t of_frames;
    int64_t unix_offset;
};

static void watched_process_free(void *data) {
    struct watched_process *watched = data;
    g_array_unref(watched->masks);
    frame_tracker_free(watched->frames);
    g_hash_table_unref(watched->matches);
    g_free(watched);
}

static struct watch *watch_at(const struct watcher *watcher, guint place) {
    return &g_array_index(watcher->watches, struct watch, place);
}

struct watcher *watcher_new(struct database *database) {
    g_autoptr(GArray) watches = watches_load(database);
    struct catalog *catalog;
    if (watches->len == 0 ||
        catalog_new(&catalog, database, &(struct filter){.live = true}, &(struct error){0}) < 0)
        return NULL;
    g_array_set_size(watches, MIN(watches->len, WATCH_MAX_RULES));
    struct watcher *watcher = g_new(struct watcher, 1);
    *watcher = (struct watcher){.database = database,
                                .watches = STEAL(watches),
                                .catalog = catalog,
                                .after_chunk = watches_last_judged_chunk(database),
                                .processes = map_new(watched_process_free)};
    for (guint i = 0; i < watcher->watches->len; i++) {
        const struct watch_rule *rule = &watch_at(watcher, i)->rule;
        watcher->of_frames |= (uint64_t)rule->of_frames << i;
        if (rule->where[0])
            conditions_new(&watcher->conditions[i], rule->where, &(struct error){0});
    }
    return watcher;
}

void watcher_free(struct watcher *watcher) {
    if (!watcher)
        return;
    g_hash_table_unref(watcher->processes);
    for (guint i = 0; i < watcher->watches->len; i++)
        conditions_free(watcher->conditions[i]);
    catalog_free(watcher->catalog);
    g_array_unref(watcher->watches);
    g_free(watcher);
}

static bool is_of_process(const struct watch_rule *rule, const struct process *process) {
    return !rule->process[0] || pattern_is_number(rule->process, process->pid) ||
           pattern_matches(rule->process, process->name, false);
}

static uint64_t watches_naming(const struct watched_process *watched, uint32_t site) {
    const struct site *named = process_site(watched->process, site);
    uint64_t mask = 0;
    for (guint i = 0; i < watched->watcher->watches->len; i++) {
        const struct watch_rule *rule = &watch_at(watched->watcher, i)->rule;
        if (is_of_process(rule, watched->process) && pattern_matches_site(rule->name, named, false))
            mask |= UINT64_C(1) << i;
    }
    return mask;
}

static void match_sites(struct watched_process *watched) {
    struct process *process = watched->process;
    process_site(process, 0);
    if (watched->renamings != process->renamings)
        g_array_set_size(watched->masks, 0);
    watched->renamings = process->renamings;
    for (uint32_t site = watched->masks->len; site <= process->sites->len; site++) {
        uint64_t mask = watches_naming(watched, site);
        g_array_append_val(watched->masks, mask);
        watched->any |= mask;
    }
}

static bool meets_conditions(const struct watched_process *watched, guint watch,
                             const struct item *item) {
    if (!watched->watcher->conditions[watch])
        return true;
    struct position position = position_of_item(item);
    return matches_have(map_get(watched->matches, watch), &position);
}

static void judge(struct watched_process *watched, uint64_t kinds, const struct item *item,
                  const struct interval *interval, int64_t duration) {
    struct watcher *watcher = watched->watcher;
    uint64_t mask = interval->site < watched->masks->len
                        ? g_array_index(watched->masks, uint64_t, interval->site)
                        : 0;
    for (mask &= kinds; mask; mask &= mask - 1) {
        guint place = (guint)__builtin_ctzll(mask);
        struct watch *watch = watch_at(watcher, place);
        if (!meets_conditions(watched, place, item))
            continue;
        watch->seen++;
        watch->worst = MAX(watch->worst, duration);
        if (duration <= watch->rule.over)
            continue;
        watch->missed++;
        struct miss miss = {.process = watched->process->id,
                            .track = interval->track,
                            .site = interval->site,
                            .start = interval->start,
                            .duration = duration,
                            .start_unix_ns = interval->start + watcher->unix_offset};
        bool kept = ABS(miss.start_unix_ns - watch->last_kept_unix_ns) >= watch->rule.every;
        if (kept) {
            watch->last_kept_unix_ns = miss.start_unix_ns;
            watcher->listed[place] = 0;
        }
        if (watcher->listed[place] < MISSES_LISTED_EACH_PERIOD) {
            watcher->listed[place]++;
            watches_add_miss(watcher->database, watch, &miss, kept);
        }
    }
}

static void judge_item(struct watched_process *watched, const struct item *item) {
    const struct event *event = &item->event;
    uint64_t of_frames = watched->watcher->of_frames;
    if (event->type == EVENT_LOSS) {
        /* After lost frame events, start again. Otherwise the next mark would seem to end one very
         * long frame. */
        if (event->flags == LOSS_FRAMES)
            frame_tracker_start_again(watched->frames);
    } else if (event->type == EVENT_FRAME) {
        struct frame_change change = frame_tracker_apply_live(watched->frames, item);
        if (frame_change_has_ordinary_frame(&change))
            judge(watched, of_frames, item, &change.frame, change.frame.end - change.frame.start);
    } else {
        struct interval zone = interval_ended_by(item);
        judge(watched, ~of_frames, item, &zone, interval_duration_ended_by(item));
    }
}

/* The watched zone may be new to the process, and inside a span that began earlier. So a watch's
 * matches are kept current from the start. */
static void update_matches(struct watched_process *watched) {
    const struct watcher *watcher = watched->watcher;
    for (guint i = 0; i < watcher->watches->len; i++) {
        if (!watcher->conditions[i] ||
            !is_of_process(&watch_at(watcher, i)->rule, watched->process))
            continue;
        if (!map_get(watched->matches, i))
            map_set(watched->matches, i, matches_new(watcher->conditions[i]));
        matches_update(
            map_get(watched->matches, i),
            (struct scan_range){watched->process, 0, TRACE_MAX_TIME, watcher->after_chunk});
    }
}

/* Returns a bit for each watch that applies to the process. */
static uint64_t meet_process(struct watcher *watcher, struct process *process) {
    if (process->last_chunk <= watcher->after_chunk || strcmp(process->state, "imported") == 0)
        return 0;
    struct watched_process *watched =
        map_ensure(watcher->processes, (uint64_t)process->id, sizeof(*watched));
    if (!watched->watcher)
        *watched = (struct watched_process){
            watcher, process, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
            .frames = frame_tracker_new(), .matches = map_new((GDestroyNotify)matches_free)};
    match_sites(watched);
    update_matches(watched);
    return watched->any;
}

static void judge_new_chunks(struct watcher *watcher) {
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    uint64_t any = 0;
    POINTERS_FOR_EACH(struct process, process, watcher->catalog->processes) {
        uint64_t bearing = meet_process(watcher, process);
        struct scan_range range = {process, 0, TRACE_MAX_TIME, watcher->after_chunk};
        if (bearing)
            g_array_append_val(ranges, range);
        any |= bearing;
    }
    watcher->unix_offset = g_get_real_time() * 1000 - clock_now();
    bool of_frames = any & watcher->of_frames;
    uint64_t types = (of_frames ? FRAME_EVENTS | EVENT_BIT(EVENT_LOSS) : 0) |
                     (any & ~watcher->of_frames ? INTERVAL_END_EVENTS : 0);
    struct scan scan = {SCAN_RANGES(ranges), types, of_frames ? 0 : CURSOR_ANY_ORDER};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(watcher->catalog, &scan);
    struct watched_process *watched = NULL;
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (!watched || watched->process != item->process)
            watched = map_get(watcher->processes, (uint64_t)item->process->id);
        judge_item(watched, item);
    }
    for (guint i = 0; i < watcher->watches->len; i++)
        if (any >> i & 1)
            watches_store_counts(watcher->database, watch_at(watcher, i));
    watches_skip_stored(watcher->database);
}

void watcher_catch_up(struct watcher *watcher) {
    struct catalog *catalog = watcher->catalog;
    int has_news = catalog_advance(catalog, watcher->after_chunk, &watcher->database->error);
    if (has_news < 0)
        watcher->database->failure = has_news;
    if (has_news > 0)
        judge_new_chunks(watcher);
    watcher->after_chunk = catalog->newest_chunk;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (process->is_spent)
            map_remove(watcher->processes, (uint64_t)process->id);
    catalog_drop_spent(catalog, NULL);
}
