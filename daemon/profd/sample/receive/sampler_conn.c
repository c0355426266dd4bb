#include "sample/receive/sampler_conn.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/sample_cursor.h"
#include "store/read/sampled_threads.h"
#include "store/write/sampled_writer.h"

enum { MAX_IMAGES = 1 << 15, MAX_THREADS = 1 << 18, MAX_NAME_BYTES = 256 << 20 };

static void image_free(void *data) {
    struct image *image = data;
    batch_free(image->batch);
    builder_free(image->builder);
    g_hash_table_unref(image->tracks);
    g_hash_table_unref(image->frames);
    g_free(image->name);
    g_free(image->command);
    g_free(image);
}

static const struct producer *find_producer(const struct sampler_conn *conn, uint32_t pid) {
    POINTERS_FOR_EACH(const struct producer, producer, conn->producer_table->producers)
        if (!conn->is_foreign && producer->pid == (pid_t)pid && !producer->ending)
            return producer;
    return NULL;
}

struct sampler_conn *sampler_conn_new(struct producer_table *producer_table,
                                      const struct sampling_settings *settings, uint64_t token,
                                      const char *labels, bool is_foreign) {
    struct sampler_conn *conn = g_new(struct sampler_conn, 1);
    *conn = (struct sampler_conn){
        .settings = *settings,
        .token = token,
        .labels = g_strdup(labels),
        .is_foreign = is_foreign,
        .producer_table = producer_table,
        .frames = frame_table_new(),
        .images = g_ptr_array_new_with_free_func(image_free),
        .running = map_new(NULL),
        .seen_process = sampled_writer_newest_process(producer_table->database),
    };
    const struct producer *producer = find_producer(conn, (uint32_t)settings->pid);
    if (producer)
        conn->token = producer->view->identity.run_token;
    return conn;
}

void sampler_conn_free(struct sampler_conn *conn) {
    frame_table_free(conn->frames);
    g_ptr_array_unref(conn->images);
    g_hash_table_unref(conn->running);
    g_free(conn->labels);
    g_free(conn);
}

/* The process may have been sampled before, so continue the numbering of its stack frames. */
static void join_producer(struct sampler_conn *conn, struct image *image, int64_t process) {
    struct database *database = conn->producer_table->database;
    CLEANUP(frame_table_free) struct frame_table *stored = frame_table_new();
    if (!samples_load_frames(database, process, stored))
        return;
    frame_writer_skip(builder_stack_frames(image->builder), stored);
    int64_t last = sampled_writer_last_track(database, process);
    if (last >= TRACK_FIRST_SAMPLED)
        image->first_track = image->next_track = (uint32_t)last + 1;
    image->target = (struct image_target){.process = process, .is_shared = true};
}

static void end_thread(struct sampler_conn *conn, struct image *image, struct track *track,
                       int64_t time) {
    if (conn->settings.switches)
        builder_add(image->builder, track,
                    &(struct event){.time = time, .type = EVENT_SCHEDULE, .flags = CPU_UNKNOWN});
    builder_end_track(image->builder, track, time);
    conn->threads--;
}

static void end_image(struct sampler_conn *conn, struct image *image, int64_t time,
                      const char *state, const char *cause) {
    MAP_FOR_EACH(struct track, track, image->tracks)
        end_thread(conn, image, track, time);
    g_hash_table_remove_all(image->tracks);
    image->end = MAX(time, image->start);
    image->ending = state;
    image->cause = cause;
    map_remove(conn->running, image->pid);
}

void sampler_conn_end(struct sampler_conn *conn, const char *state, const char *cause) {
    POINTERS_FOR_EACH(struct image, image, conn->images)
        if (!image->ending)
            end_image(conn, image, conn->until, state, cause);
}

static void start_image(struct sampler_conn *conn, const struct sampler_record *record) {
    const char *text = (const char *)record->data.at;
    size_t length = reader_left(&record->data), name = strnlen(text, length);
    size_t command = MIN(name + 1, length);
    bool is_first = conn->images->len == 0 && !conn->run;
    struct image *image = g_new(struct image, 1);
    *image = (struct image){
        .pid = record->pid,
        .inner_pid = (uint32_t)(record->value >> 32),
        .uid = (uint32_t)record->value,
        .name = g_utf8_make_valid(text, (gssize)MIN(name, 255)),
        .command = g_utf8_make_valid(text + command, (gssize)MIN(length - command, 4096)),
        .builder = builder_new(),
        .tracks = map_new(NULL),
        .frames = map_new(NULL),
        .names = name_quota_join(conn->producer_table->names, (uint32_t)record->value),
        .first_track = TRACK_FIRST_SAMPLED,
        .next_track = TRACK_FIRST_SAMPLED,
        .start = record->time,
        .is_wanted = is_first,
    };
    g_ptr_array_add(conn->images, image);
    map_set(conn->running, image->pid, image);
    const struct producer *producer = is_first ? find_producer(conn, image->pid) : NULL;
    if (producer && producer->id && producer->id <= conn->seen_process)
        join_producer(conn, image, producer->id);
}

/* Adds @event with the stack of @record. */
static void add_with_stack(struct sampler_conn *conn, struct image *image, struct track *track,
                           struct event event, const struct sampler_record *record) {
    uint32_t frames[SAMPLE_MAX_FRAMES];
    event.text = (const char *)record->data.at;
    event.text_length = (uint32_t)reader_left(&record->data);
    uint32_t count = sample_unpack_stack(&event, frames);
    /* Past the quota of names, a new frame is stored as unknown, and a stack is written out in its
     * event instead of as a path. */
    bool has_room = name_share_room(&image->names) != ROOM_FOR_NOTHING;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t own = GPOINTER_TO_UINT(map_get(image->frames, frames[i]));
        if (!own && !has_room) {
            builder_count_mistake(image->builder, 0, MISTAKE_NAME_FOLDED);
        } else if (!own) {
            own = frame_writer_add(builder_stack_frames(image->builder),
                                   frame_table_get(conn->frames, frames[i]));
            map_set(image->frames, frames[i], GUINT_TO_POINTER(own));
        }
        frames[i] = own;
    }
    if (has_room)
        event.b = frame_writer_add_path(builder_stack_frames(image->builder), frames, &count);
    CLEANUP(bytes_clear) struct bytes stack = {0};
    sample_pack_stack(&stack, frames, count);
    event.text = (const char *)stack.data;
    event.text_length = (uint32_t)stack.length;
    builder_add(image->builder, track, &event);
}

static void add_sample(struct sampler_conn *conn, struct image *image, struct track *track,
                       const struct sampler_record *record) {
    struct event event = {.time = record->time,
                          .type = EVENT_SAMPLE,
                          .flags = SAMPLE_HAS_ENTRY_FILES,
                          .a = 1000000000 / (uint64_t)conn->settings.hz};
    add_with_stack(conn, image, track, event, record);
    image->is_wanted = true;
    conn->samples++;
}

static bool add_state(struct sampler_conn *conn, struct image *image, struct track *track,
                      const struct sampler_record *record) {
    struct event event = {.time = record->time,
                          .type = EVENT_SCHEDULE,
                          .flags = record->value % CPU_STATES,
                          .a = record->value / CPU_STATES};
    if (!reader_left(&record->data))
        return builder_add(image->builder, track, &event);
    add_with_stack(conn, image, track, event, record);
    return true;
}

/* The kernel does not say whose records were lost. Charge them to the oldest process that was
 * running, on track 0, which every thread filter includes. */
static void add_loss(struct sampler_conn *conn, const struct sampler_record *record) {
    struct image *image = NULL;
    POINTERS_FOR_EACH(struct image, each, conn->images)
        if (!each->is_finished && (!image || image->ending))
            image = each;
    if (!image)
        return;
    struct track *track = builder_track(image->builder, 0);
    if (!track)
        track = builder_start_track(image->builder, 0, TRACK_PROCESS, 0, image->start);
    uint64_t count = MIN(record->value, UINT32_MAX);
    int64_t since = MAX(conn->until, image->start);
    builder_add(image->builder, track,
                &(struct event){.time = record->time,
                                .type = EVENT_LOSS,
                                .flags = LOSS_SAMPLES,
                                .a = count,
                                .b = (uint64_t)MAX(record->time - since, 0)});
    image->is_wanted = true;
    conn->lost += (int64_t)count;
}

static bool take_thread_record(struct sampler_conn *conn, struct image *image,
                               const struct sampler_record *record) {
    struct track *track = map_get(image->tracks, record->tid);
    if (!track != (record->type == SAMPLER_THREAD))
        return false;
    switch (record->type) {
    case SAMPLER_THREAD:
        conn->threads++;
        map_set(image->tracks, record->tid,
                builder_start_track(image->builder, image->next_track++, TRACK_SAMPLED,
                                    (int32_t)record->value, record->time));
        return true;
    case SAMPLER_THREAD_NAME:
        builder_name_track(
            image->builder, track_id(track),
            (struct text){(const char *)record->data.at, MIN(reader_left(&record->data), 255)},
            false);
        return true;
    case SAMPLER_THREAD_END:
        end_thread(conn, image, track, record->time);
        map_remove(image->tracks, record->tid);
        return true;
    case SAMPLER_SAMPLE:
        add_sample(conn, image, track, record);
        return true;
    default:
        return add_state(conn, image, track, record);
    }
}

static bool take_record(struct sampler_conn *conn, const struct sampler_record *record) {
    struct image *image = map_get(conn->running, record->pid);
    if (record->type == SAMPLER_FRAMES)
        return frame_table_load(conn->frames, record->data);
    if (record->type == SAMPLER_LOSS) {
        add_loss(conn, record);
        return true;
    }
    if (record->type == SAMPLER_UNTIL) {
        conn->until = MAX(conn->until, record->time);
        conn->serial = MAX(conn->serial, record->value);
        return true;
    }
    if (!image != (record->type == SAMPLER_PROCESS))
        return false;
    if (record->type == SAMPLER_PROCESS)
        start_image(conn, record);
    else if (record->type == SAMPLER_PROCESS_END)
        end_image(conn, image, record->time, record->value ? PROCESS_REPLACED : PROCESS_EXITED,
                  record->value ? "exec" : NULL);
    else
        return take_thread_record(conn, image, record);
    return true;
}

static int check_limits(const struct sampler_conn *conn, struct error *err) {
    if (conn->images->len > MAX_IMAGES || conn->threads > MAX_THREADS)
        return error_set(err, -ENOSPC, "it has more than %d processes or %d threads", MAX_IMAGES,
                         MAX_THREADS);
    if (conn->frames->bytes > MAX_NAME_BYTES)
        return error_set(err, -ENOSPC, "its names take more than %d MiB", MAX_NAME_BYTES >> 20);
    return 0;
}

int sampler_conn_read_packet(struct sampler_conn *conn, struct reader packet, struct error *err) {
    /* Allow a second for the difference between clocks that are read on different CPUs. */
    int64_t latest = clock_now() + 1000000000;
    while (reader_left(&packet)) {
        struct sampler_record record = sampler_record_read(&packet);
        if (packet.broken || record.type >= SAMPLER_TYPES || record.time > latest ||
            !take_record(conn, &record))
            return error_set(err, -EINVAL, "it sent a record that cannot be");
        TRY(check_limits(conn, err));
    }
    return 0;
}
