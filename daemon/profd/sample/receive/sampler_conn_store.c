/* The half of a connection that writes the store. */
#include "sample/receive/sampler_conn.h"

#include "base/map.h"
#include "proto/ticks.h"
#include "store/db/schema.h"
#include "store/write/sampled_writer.h"

/* SHORTEST_IMAGE_NS: ignore sampled processes that live under 10 ms, such as a shell's child
 * between fork and exec.
 *
 * HELLO_NS: after a sampled process exits, wait 200 ms for its client's hello, so that its samples
 * and zones are stored under one process. */
enum { SHORTEST_IMAGE_NS = 10000000, HELLO_NS = 200000000 };

static bool is_same_process(const struct sampler_conn *conn, const struct image *image, int64_t pid,
                            int64_t inner_pid, uint64_t token) {
    return conn->is_foreign ? image->inner_pid == inner_pid && token == conn->token
                            : image->pid == pid;
}

/* A producer matches the last image of its pid that began before the producer's first event. */
static void match_producers(struct sampler_conn *conn, bool is_open) {
    g_autoptr(GArray) processes =
        sampled_writer_list_recording(conn->producer_table->database, conn->seen_process);
    bool all_settled = true;
    ARRAY_FOR_EACH(const struct recording_process, process, processes) {
        struct image *match = NULL;
        POINTERS_FOR_EACH(struct image, image, conn->images)
            if (is_same_process(conn, image, process->pid, process->inner_pid,
                                process->run_token) &&
                (!match || image->start <= process->start))
                match = image;
        /* If the producer started after what the sampler has reported so far, there may be an exec
         * that we have not heard of yet. */
        bool is_settled = process->start <= conn->until || !is_open;
        if (match && is_settled && !match->target.is_shared)
            match->producer_process = process->id;
        if ((all_settled &= is_settled))
            conn->seen_process = process->id;
    }
}

static bool awaits_producer(const struct sampler_conn *conn, const struct image *image) {
    POINTERS_FOR_EACH(const struct producer, producer, conn->producer_table->producers)
        if (!producer->id &&
            is_same_process(conn, image, producer->pid, producer->view->identity.pid,
                            producer->view->identity.run_token))
            return true;
    return false;
}

bool sampler_conn_take_batches(struct sampler_conn *conn, bool hellos_are_heard, bool *postponed) {
    match_producers(conn, g_hash_table_size(conn->running) > 0);
    bool any = false;
    POINTERS_FOR_EACH(struct image, image, conn->images) {
        int64_t until = image->ending ? image->end : conn->until;
        bool has_target = image->target.process || image->producer_process;
        if (image->batch) {
            any = true;
        } else if (!image->target.is_shared &&
                   (awaits_producer(conn, image) ||
                    (image->ending && !hellos_are_heard && clock_now() - image->end < HELLO_NS))) {
            *postponed = true;
        } else if (has_target || image->is_wanted || until - image->start >= SHORTEST_IMAGE_NS) {
            image->batch =
                builder_take_batch(image->builder, image->ending || image->closes_window);
            name_share_charge(&image->names, (int64_t)image->batch->stack_frames.length);
            image->closes_window = false;
            image->batch_until = until;
            image->is_finished = image->ending != NULL;
            any = true;
        } else {
            any |= image->is_finished = image->ending != NULL;
        }
    }
    return any;
}

static int64_t start_process(struct sampler_conn *conn, const struct image *image) {
    struct database *database = conn->producer_table->database;
    int64_t unix_time = (int64_t)clock_ns(CLOCK_REALTIME) - (clock_now() - image->start);
    int64_t run = writer_start_run(database, &(struct run_start){.token = conn->token,
                                                                 .command = image->command,
                                                                 .time = image->start,
                                                                 .unix_time = unix_time});
    return writer_start_process(database, run,
                                &(struct process_start){.uid = image->uid,
                                                        .pid = image->pid,
                                                        .inner_pid = image->inner_pid,
                                                        .name = image->name,
                                                        .command = image->command,
                                                        .clock = "kernel",
                                                        .time = image->start,
                                                        .labels = conn->labels});
}

static void settle_target(struct sampler_conn *conn, struct image *image) {
    struct database *database = conn->producer_table->database;
    struct image_target *target = &image->written;
    *target = image->target;
    /* The merge fails if another sampler has already stored samples under that process. */
    if (image->producer_process &&
        sampled_writer_merge(database, target->process, image->producer_process, image->start))
        *target = (struct image_target){image->producer_process, true, target->until};
    if (!target->process)
        target->process = start_process(conn, image);
}

static void write_image(struct sampler_conn *conn, struct image *image) {
    struct database *database = conn->producer_table->database;
    settle_target(conn, image);
    struct image_target *target = &image->written;
    int64_t run;
    bool is_running;
    if (!sampled_writer_find(database, target->process, &run, &is_running))
        return;
    if (!conn->written_run)
        conn->written_run = run;
    /* A running producer's windows cover every chunk of its process, including these, so drop our
     * own window. */
    if (target->is_shared && is_running)
        g_clear_pointer(&image->batch->window, summary_free);
    struct process_progress progress = {
        .time = image->batch_until,
        .state = image->is_finished ? image->ending : PROCESS_RUNNING,
        .cause = image->is_finished ? image->cause : NULL,
    };
    writer_add_batch(database, target->process, image->batch, target->is_shared ? NULL : &progress);
    /* Extend the tracks' ends at each commit. Then, if the daemon is killed, no thread seems to
     * stay in its last state for ever. */
    sampled_writer_extend_tracks(database, target->process, image->first_track, target->until,
                                 image->batch_until);
    target->until = image->batch_until;
}

void sampler_conn_write_batches(struct sampler_conn *conn) {
    conn->written_run = conn->run;
    POINTERS_FOR_EACH(struct image, image, conn->images)
        if (image->batch)
            write_image(conn, image);
}

void sampler_conn_batches_committed(struct sampler_conn *conn) {
    conn->run = conn->written_run;
    for (guint i = conn->images->len; i-- > 0;) {
        struct image *image = conn->images->pdata[i];
        if (image->batch) {
            image->target = image->written;
            image->producer_process = 0;
        }
        g_clear_pointer(&image->batch, batch_free);
        if (image->is_finished)
            g_ptr_array_remove_index(conn->images, i);
    }
}
