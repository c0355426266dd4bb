#include "analysis/snapshot_job.h"

#include "analysis/fiber_tracker.h"
#include "analysis/flow_tracker.h"
#include "analysis/frame_tracker.h"
#include "analysis/heap_tracker.h"
#include "analysis/lock_tracker.h"
#include "analysis/span_tracker.h"
#include "store/write/tracker_snapshots.h"

/* A job that has a snapshot ends after this many events or call sites, which keeps it short and
 * small. One that has none yet gives up the trackers that have MAX_CALL_SITES. */
enum { ENOUGH_EVENTS = 1 << 20, ENOUGH_CALL_SITES = 1 << 16, MAX_CALL_SITES = 1 << 18 };
enum { EVENTS_BETWEEN_CHECKS = 64 };

#define SPAN_PAIRS (SPAN_EVENTS & EVENT_BITS_PAIRED)
static const uint64_t tracked_types[] = {SPAN_PAIRS,  FRAME_EVENTS, HEAP_EVENTS,
                                         LOCK_EVENTS, FLOW_EVENTS,  EVENT_BITS_FIBERS};
static_assert((SPAN_PAIRS | FRAME_EVENTS | HEAP_EVENTS | LOCK_EVENTS | FLOW_EVENTS |
               EVENT_BITS_FIBERS) == EVENT_BITS_PAIRED,
              "each paired type needs its tracker here");

struct snapshot_job {
    struct snapshot_plan plan;
    GArray *snapshots;     /* of struct new_snapshot */
    int64_t bytes_at_last; /* the chunks' bytes at the place of the last of those */
};

struct trackers {
    uint64_t types; /* of those that are still kept */
    struct call_sites *call_sites;
    struct span_tracker *spans;
    struct frame_tracker *frames;
    struct heap_tracker *heap;
    struct lock_tracker *locks;
    struct flow_tracker *flows;
    struct fiber_tracker *fibers;
};

static void note_call_site(void *call_sites, struct heap_pool *pool, struct heap_block *block,
                           const struct item *item) {
    (void)pool;
    block->data = (void *)call_sites_find(call_sites, item, item->event.site);
}

static struct trackers trackers_new(uint64_t types) {
    static const struct heap_sink sink = {.block_started = note_call_site};
    struct call_sites *call_sites = call_sites_new();
    return (struct trackers){types,
                             call_sites,
                             span_tracker_new(),
                             frame_tracker_new(),
                             heap_tracker_new(&sink, call_sites),
                             lock_tracker_new(NULL, NULL),
                             flow_tracker_new(),
                             fiber_tracker_new()};
}

static void trackers_clear(struct trackers *trackers) {
    span_tracker_free(trackers->spans);
    frame_tracker_free(trackers->frames);
    heap_tracker_free(trackers->heap);
    lock_tracker_free(trackers->locks);
    flow_tracker_free(trackers->flows);
    fiber_tracker_free(trackers->fibers);
    call_sites_free(trackers->call_sites);
}

static void apply(struct trackers *trackers, const struct item *item) {
    uint64_t type = EVENT_BIT(item->event.type) & trackers->types;
    struct fiber *fiber;
    if (type & LOCK_EVENTS)
        lock_tracker_apply(trackers->locks, item);
    else if (type & HEAP_EVENTS)
        heap_tracker_apply(trackers->heap, item);
    else if (type & SPAN_PAIRS)
        span_tracker_apply(trackers->spans, item, &(struct interval){0});
    else if (type & FRAME_EVENTS)
        frame_tracker_apply(trackers->frames, item);
    else if (type & FLOW_EVENTS)
        flow_tracker_apply(trackers->flows, item);
    else if (type && (fiber = fiber_tracker_apply(trackers->fibers, item)) && fiber->turn.is_open)
        fiber->data = (void *)call_sites_find(trackers->call_sites, item, item->event.site);
}

static void save(const struct trackers *trackers, uint64_t types, struct state_saver *saver) {
    if (types & LOCK_EVENTS)
        lock_tracker_save(trackers->locks, saver);
    if (types & HEAP_EVENTS)
        heap_tracker_save(trackers->heap, saver);
    if (types & SPAN_PAIRS)
        span_tracker_save(trackers->spans, saver);
    if (types & FRAME_EVENTS)
        frame_tracker_save(trackers->frames, saver);
    if (types & FLOW_EVENTS)
        flow_tracker_save(trackers->flows, saver);
    if (types & EVENT_BITS_FIBERS)
        fiber_tracker_save(trackers->fibers, saver);
}

/* This bounds the memory of a job, which runs in the daemon. */
static void drop_large_trackers(struct trackers *trackers, int64_t time) {
    for (size_t i = 0; i < G_N_ELEMENTS(tracked_types); i++) {
        struct state_saver counter = {.time = time};
        save(trackers, tracked_types[i] & trackers->types, &counter);
        if (counter.count > SNAPSHOT_MAX_OPEN)
            trackers->types &= ~tracked_types[i];
    }
}

static const struct new_snapshot *last_snapshot(const struct snapshot_job *job) {
    guint count = job->snapshots->len;
    return count ? &g_array_index(job->snapshots, struct new_snapshot, count - 1) : &job->plan.last;
}

static bool is_due(const struct snapshot_job *job, const struct snapshot_place *place) {
    return tracker_snapshot_is_due(last_snapshot(job)->data.length,
                                   place->bytes - job->bytes_at_last);
}

static void add_snapshot(struct snapshot_job *job, const struct snapshot_place *place,
                         struct new_snapshot snapshot) {
    snapshot.time = place->time;
    g_array_append_val(job->snapshots, snapshot);
    job->bytes_at_last = place->bytes;
}

static void take_snapshot(struct snapshot_job *job, struct trackers *trackers,
                          const struct snapshot_place *place, const struct scan_status *status) {
    drop_large_trackers(trackers, place->time);
    CLEANUP(extract_free) struct extract *extract = extract_new();
    save(trackers, trackers->types, &(struct state_saver){extract, place->time});
    CLEANUP(chunk_free) struct chunk *chunk = extract_take(extract, EVENT_BITS_PAIRED);
    struct new_snapshot snapshot = {.types = trackers->types, .is_whole = !status->trimmed.set};
    if (chunk)
        bytes_add(&snapshot.data, chunk->blob.data, chunk->blob.length);
    add_snapshot(job, place, snapshot);
}

static void snapshot_clear(void *snapshot) {
    bytes_clear(&((struct new_snapshot *)snapshot)->data);
}

struct snapshot_job *snapshot_job_new(struct database *database, int64_t process) {
    struct snapshot_plan plan;
    if (!tracker_snapshots_plan(database, process, &plan))
        return NULL;
    struct snapshot_job *job = g_new(struct snapshot_job, 1);
    *job = (struct snapshot_job){plan, g_array_new(FALSE, FALSE, sizeof(struct new_snapshot))};
    g_array_set_clear_func(job->snapshots, snapshot_clear);
    ARRAY_FOR_EACH(const struct snapshot_place, place, plan.places) {
        if (plan.has_events || !is_due(job, place))
            continue;
        struct new_snapshot copy = {.types = plan.last.types, .is_whole = plan.last.is_whole};
        bytes_add(&copy.data, plan.last.data.data, plan.last.data.length);
        add_snapshot(job, place, copy);
    }
    return job;
}

void snapshot_job_free(struct snapshot_job *job) {
    if (!job)
        return;
    snapshot_plan_clear(&job->plan);
    g_array_unref(job->snapshots);
    g_free(job);
}

bool snapshot_job_has_events(const struct snapshot_job *job) {
    return job->plan.has_events;
}

static bool is_set(void *stop) {
    return atomic_load((atomic_bool *)stop);
}

/* Call sites are never freed, and a recursive program may make hundreds with each event. Returns
 * whether the job has done enough. */
static bool bound_job(const struct snapshot_job *job, struct trackers *trackers, int64_t events) {
    size_t of_locks = call_sites_count(trackers->locks->call_sites);
    size_t of_others = call_sites_count(trackers->call_sites);
    if (of_locks > MAX_CALL_SITES)
        trackers->types &= ~LOCK_EVENTS;
    if (of_others > MAX_CALL_SITES)
        trackers->types &= ~(HEAP_EVENTS | EVENT_BITS_FIBERS);
    return job->snapshots->len &&
           (events > ENOUGH_EVENTS || of_locks + of_others > ENOUGH_CALL_SITES);
}

static void read_events(struct snapshot_job *job, struct catalog *catalog) {
    const GArray *places = job->plan.places;
    const struct snapshot_place *place = (const void *)places->data, *end = place + places->len;
    const struct scan_status *status = &catalog->status;
    struct scan_range range = {catalog->processes->pdata[0], job->plan.last.time + 1, end[-1].time};
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_of_scan(catalog, &(struct scan){&range, 1, job->plan.last.types, CURSOR_REPLAY});
    struct trackers trackers = trackers_new(job->plan.last.types);
    for (int64_t count = 1; place < end; count++) {
        const struct item *item = cursor_next(cursor);
        for (; place < end && (!item || item->event.time > place->time); place++) {
            bool has_failed = status->database->failure || g_hash_table_size(status->damage) ||
                              scan_is_interrupted(status);
            if (has_failed)
                end = place;
            else if (is_due(job, place))
                take_snapshot(job, &trackers, place, status);
        }
        if (item)
            apply(&trackers, item);
        if (item && count % SNAPSHOT_MAX_OPEN == 0)
            drop_large_trackers(&trackers, item->event.time);
        if (count % EVENTS_BETWEEN_CHECKS == 0 && bound_job(job, &trackers, count))
            break;
    }
    trackers_clear(&trackers);
}

void snapshot_job_run(struct snapshot_job *job, struct database *database, atomic_bool *stop) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    struct filter filter = {.only_process = job->plan.process};
    if (catalog_new(&catalog, database, &filter, &(struct error){0}) < 0 ||
        catalog->processes->len == 0)
        return;
    catalog->status.interrupted = is_set;
    catalog->status.interrupted_data = stop;
    read_events(job, catalog);
    database_check(database, &(struct error){0});
}

bool snapshot_job_store(const struct snapshot_job *job, struct database *database) {
    bool any = false;
    ARRAY_FOR_EACH(const struct new_snapshot, snapshot, job->snapshots) {
        if (!tracker_snapshots_add(database, &job->plan, snapshot))
            break;
        any = true;
    }
    return any;
}
