/* What the trackers restore from a file. An input is a list of events, each of which goes into a
 * process's tracker snapshot, into the chunk after it, or into that chunk's extract. chunk.c covers
 * the codec that carries them. */
#include "fuzz.h"

#include "analysis/fiber_tracker.h"
#include "analysis/flow_tracker.h"
#include "analysis/frame_tracker.h"
#include "analysis/heap_tracker.h"
#include "analysis/lock_ids.h"
#include "analysis/snapshot_job.h"
#include "analysis/span_tracker.h"
#include "store/db/schema.h"
#include "store/write/writer.h"

enum blob { IN_SNAPSHOT, IN_CHUNK, IN_EXTRACT, BLOBS };
enum { SITES = 3, TRACKS = 3, MAX_ZONES = 3 };
/* An event's time is one byte. */
enum { SNAPSHOT_TIME = 100, END_TIME = 255 };

static struct database *database;

/* Small numbers meet each other, and huge ones overflow. */
static uint64_t read_number(struct reader *in) {
    static const uint64_t huge[] = {UINT64_MAX, INT64_MAX, UINT64_C(1) << 63, TRACE_MAX_TIME};
    unsigned byte = fuzz_byte(in);
    return byte < 240 ? byte % 4 : huge[byte % G_N_ELEMENTS(huge)];
}

/* Some of the sites and tracks are not in the store. */
static void add_event(struct reader *in, struct extract *blobs[BLOBS]) {
    struct extract *blob = blobs[fuzz_byte(in) % BLOBS];
    struct event event = {.type = (uint8_t)(fuzz_byte(in) % EVENT_TYPES)};
    event.flags = (uint8_t)fuzz_byte(in);
    event.time = fuzz_byte(in);
    event.site = fuzz_byte(in) % (SITES + 2);
    event.a = read_number(in);
    event.b = read_number(in);
    uint32_t track = fuzz_byte(in) % (TRACKS + 2), depth = fuzz_byte(in) % (MAX_ZONES + 1);
    if (event_kinds[event.type].role == ROLE_STANDALONE)
        extract_add(blob, track, (const uint32_t[MAX_ZONES]){1, SITES + 1, 2}, depth, &event);
}

static void store_blobs(struct reader in) {
    static const char *const statements[BLOBS] = {
        "UPDATE tracker_snapshot SET data = ?",
        "UPDATE chunk SET data = ?",
        "INSERT INTO extract VALUES (1, 1, -1, ?)",
    };
    struct extract *blobs[BLOBS] = {extract_new(), extract_new(), extract_new()};
    while (reader_left(&in))
        add_event(&in, blobs);
    for (enum blob blob = 0; blob < BLOBS; blob++) {
        CLEANUP(chunk_free) struct chunk *chunk = extract_take(blobs[blob], EVENT_BITS_ALL);
        if (chunk)
            EXECUTE(database, statements[blob], BLOB(chunk->blob));
        extract_free(blobs[blob]);
    }
}

static void check_lock(void *ids, const struct lock_interval *lock) {
    lock_ids_get(ids, lock->lock);
    g_assert(lock->interval.start <= lock->interval.end && lock->blocking >= 0);
}

static void check_open(GArray *intervals) {
    ARRAY_FOR_EACH(const struct interval, interval, intervals)
        g_assert(interval->start <= interval->end);
    g_array_unref(intervals);
}

static void read_late_range(void) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    struct filter filter = {.all_runs = true, .since = {.set = true, .ns = SNAPSHOT_TIME + 1}};
    g_assert(catalog_new(&catalog, database, &filter, &(struct error){0}) == 0);
    struct lock_ids *ids = lock_ids_new();
    CLEANUP(lock_tracker_free) struct lock_tracker *locks = lock_tracker_new(check_lock, ids);
    CLEANUP(frame_tracker_free) struct frame_tracker *frames = frame_tracker_new();
    CLEANUP(heap_tracker_free) struct heap_tracker *heap = heap_tracker_new(NULL, NULL);
    CLEANUP(span_tracker_free) struct span_tracker *spans = span_tracker_new();
    CLEANUP(flow_tracker_free) struct flow_tracker *flows = flow_tracker_new();
    CLEANUP(fiber_tracker_free) struct fiber_tracker *fibers = fiber_tracker_new();
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_new(catalog, EVENT_BITS_PAIRED, CURSOR_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));) {
        /* Readers rely on this to keep made-up events out of their answers. */
        g_assert(item->is_restored == (item->event.time <= SNAPSHOT_TIME));
        uint64_t type = EVENT_BIT(item->event.type);
        if (type & LOCK_EVENTS)
            lock_tracker_apply(locks, item);
        else if (type & FRAME_EVENTS)
            frame_tracker_apply(frames, item);
        else if (type & HEAP_EVENTS)
            heap_tracker_apply(heap, item);
        else if (type & SPAN_EVENTS)
            span_tracker_apply(spans, item, &(struct interval){0});
        else if (type & FLOW_EVENTS)
            flow_tracker_apply(flows, item);
        else
            fiber_tracker_apply(fibers, item);
    }
    lock_tracker_finish(locks);
    lock_ids_free(ids);
    check_open(frame_tracker_open(frames));
    check_open(span_tracker_open(spans));
    g_assert(g_hash_table_size(catalog->status.damage) == 0);
}

/* What was restored must be fit to save again. */
static void make_next_snapshots(void) {
    atomic_bool stop = false;
    CLEANUP(snapshot_job_free) struct snapshot_job *job = snapshot_job_new(database, 1);
    g_assert(job && snapshot_job_has_events(job));
    snapshot_job_run(job, database, &stop);
    g_assert(snapshot_job_store(job, database));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    EXECUTE(database, "BEGIN");
    store_blobs(reader_of(data, size));
    read_late_range();
    make_next_snapshots();
    EXECUTE(database, "ROLLBACK");
    g_assert(!database->failure);
    return 0;
}

static void store_process(void) {
    int64_t run = writer_start_run(database, &(struct run_start){1, "fuzz"});
    int64_t process =
        writer_start_process(database, run, &(struct process_start){.name = "fuzz", "", ""});
    CLEANUP(builder_free) struct builder *builder = builder_new();
    /* The last site has the name of the first. */
    for (uint32_t site = 1; site <= SITES; site++)
        builder_site(builder, &(struct site_source){site, {&"aba"[site - 1], 1}, .line = site});
    for (uint32_t id = 1; id <= TRACKS; id++) {
        struct track *track = builder_start_track(builder, id, TRACK_THREAD, id, 0);
        builder_add(builder, track, &(struct event){0, EVENT_FRAME, .site = 1});
        builder_add(builder, track, &(struct event){END_TIME, EVENT_FRAME, .site = 1});
    }
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(builder, true);
    writer_add_batch(database, process, batch, &(struct process_progress){.state = PROCESS_EXITED});
    /* As if the chunk had every type, and were large enough to need snapshots. */
    EXECUTE(database, "UPDATE chunk SET types = -1");
    EXECUTE(database, "UPDATE window SET bytes = 2 << 20");
    EXECUTE(database, "INSERT INTO tracker_snapshot VALUES (1, 1, ?, 0, -1, 1, x'')",
            INTEGER(SNAPSHOT_TIME));
}

/* Each step of the type, restored and then true. */
static void seed_type(uint8_t type, enum blob later) {
    struct bytes seed = {0};
    for (uint8_t i = 0; i < 32; i++) {
        uint8_t blob = i < 16 ? IN_SNAPSHOT : later, time = (uint8_t)(6 * i + 7);
        bytes_add(&seed, (uint8_t[]){blob, type, i % 8, time, 1 + i % 3, i / 4 % 2, i, i % 3, i},
                  9);
    }
    fuzz_add_seed(&seed);
}

void fuzz_start(void) {
    g_autofree char *path = g_build_filename(fuzz_folder(), "store.db", NULL);
    struct error err;
    g_assert(database_open_for_writing(&database, path, &err) == 0);
    database_begin_writing(database);
    store_process();
    g_assert(database_commit(database, &err) == 0);
    for (unsigned type = 0; type < EVENT_TYPES; type++)
        for (enum blob later = IN_CHUNK; later < BLOBS && EVENT_BIT(type) & EVENT_BITS_PAIRED;
             later++)
            seed_type((uint8_t)type, later);
}
