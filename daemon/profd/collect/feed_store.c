/* The half of a feed that writes the store. */
#include "collect/feed.h"

#include "base/map.h"
#include "proto/ticks.h"
#include "store/schema.h"

/* A shell's fork lives for less than the first before its exec, and is not worth a row. The second
 * is ample for a hello that was sent before a process ended to be heard. */
enum { SHORTEST_IMAGE_NS = 10000000, HELLO_NS = 200000000 };

static bool is_same_process(const struct feed *feed, const struct image *image, int64_t pid,
                            int64_t inner_pid, uint64_t token) {
    return feed->is_foreign ? image->inner_pid == inner_pid && token == feed->token
                            : image->pid == pid;
}

/* Of a pid's images, a producer is the last to have begun before its first event. */
static void match_producers(struct feed *feed, bool is_open) {
    QUERY(rows, feed->roster->database,
          "SELECT p.id, p.start_ns, p.pid, inner_pid, token FROM process p JOIN run r"
          " ON r.id = p.run WHERE p.id > ? AND +arena IS NOT NULL ORDER BY p.id",
          INTEGER(feed->seen_process));
    for (bool all_settled = true; rows_next(&rows);) {
        int64_t start = rows_integer(&rows, 1);
        struct image *match = NULL;
        POINTERS_FOR_EACH(struct image, image, feed->images)
            if (is_same_process(feed, image, rows_integer(&rows, 2), rows_integer(&rows, 3),
                                (uint64_t)rows_integer(&rows, 4)) &&
                (!match || image->start <= start))
                match = image;
        /* An exec may have come between, of which we have yet to hear. */
        bool is_settled = start <= feed->until || !is_open;
        if (match && is_settled && !match->home.is_shared)
            match->producer_process = rows_integer(&rows, 0);
        if ((all_settled &= is_settled))
            feed->seen_process = rows_integer(&rows, 0);
    }
}

static bool awaits_producer(const struct feed *feed, const struct image *image) {
    POINTERS_FOR_EACH(const struct producer, producer, feed->roster->producers)
        if (!producer->id &&
            is_same_process(feed, image, producer->pid, producer->view->identity.pid,
                            producer->view->identity.run_token))
            return true;
    return false;
}

bool feed_take_batches(struct feed *feed, bool hellos_are_heard, bool *postponed) {
    match_producers(feed, g_hash_table_size(feed->running) > 0);
    bool any = false;
    POINTERS_FOR_EACH(struct image, image, feed->images) {
        int64_t until = image->ending ? image->end : feed->until;
        bool has_home = image->home.process || image->producer_process;
        if (image->batch) {
            any = true;
        } else if (!image->home.is_shared &&
                   (awaits_producer(feed, image) ||
                    (image->ending && !hellos_are_heard && clock_now() - image->end < HELLO_NS))) {
            *postponed = true;
        } else if (has_home || image->is_wanted || until - image->start >= SHORTEST_IMAGE_NS) {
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

static int64_t start_process(struct feed *feed, const struct image *image) {
    struct database *database = feed->roster->database;
    int64_t unix_time = (int64_t)clock_ns(CLOCK_REALTIME) - (clock_now() - image->start);
    int64_t run = writer_start_run(database, &(struct run_start){.token = feed->token,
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
                                                        .labels = feed->labels});
}

static void move_process(struct database *database, int64_t from, int64_t to) {
    /* No reader looks past a process's end. */
    EXECUTE(
        database,
        "UPDATE process SET unsummarised_bytes = unsummarised_bytes + moved_bytes,"
        " end_ns = max(end_ns, moved_end) FROM (SELECT ifnull(sum(length(data)), 0) moved_bytes,"
        " ifnull(max(end_ns), 0) moved_end FROM chunk WHERE process = ?1) WHERE id = ?2",
        INTEGER(from), INTEGER(to));
    static const char *const steps[] = {
        "UPDATE chunk SET process = ?2 WHERE process = ?1",
        "UPDATE OR REPLACE track SET process = ?2 WHERE process = ?1",
        "UPDATE loss SET process = ?2 WHERE process = ?1",
        "UPDATE sample_frame SET process = ?2 WHERE process = ?1",
        "DELETE FROM window WHERE process = ?1 AND ?2",
        "DELETE FROM progress WHERE process = ?1 AND ?2",
        "DELETE FROM process WHERE id = ?1 AND ?2",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        EXECUTE(database, steps[i], INTEGER(from), INTEGER(to));
}

static void settle_home(struct feed *feed, struct image *image) {
    struct database *database = feed->roster->database;
    struct image_home *home = &image->written;
    *home = image->home;
    /* Another sampler may have been first. */
    if (image->producer_process &&
        !EXECUTE(database, "SELECT 1 FROM track WHERE process = ? AND kind = 'sampled'",
                 INTEGER(image->producer_process))) {
        if (home->process)
            move_process(database, home->process, image->producer_process);
        *home = (struct image_home){image->producer_process, true, home->until};
        EXECUTE(database,
                "UPDATE process SET start_ns = min(start_ns,"
                " max(?2, (SELECT start_ns FROM run WHERE id = run))) WHERE id = ?1",
                INTEGER(home->process), INTEGER(image->start));
    }
    if (!home->process)
        home->process = start_process(feed, image);
}

static void write_image(struct feed *feed, struct image *image) {
    struct database *database = feed->roster->database;
    settle_home(feed, image);
    struct image_home *home = &image->written;
    {
        QUERY(row, database, "SELECT run, state = '" PROCESS_RUNNING "' FROM process WHERE id = ?",
              INTEGER(home->process));
        if (!rows_next(&row))
            return;
        if (!feed->written_run)
            feed->written_run = rows_integer(&row, 0);
        /* A running producer's windows take in every chunk of its process. */
        if (home->is_shared && rows_integer(&row, 1))
            g_clear_pointer(&image->batch->window, summary_free);
    }
    struct process_progress progress = {
        .time = image->batch_until,
        .state = image->is_finished ? image->ending : PROCESS_RUNNING,
        .cause = image->is_finished ? image->cause : NULL,
    };
    writer_add_batch(database, home->process, image->batch, home->is_shared ? NULL : &progress);
    /* So that, should we be killed, no thread seems to stay in its last state for ever. */
    EXECUTE(database,
            "UPDATE track SET end_ns = ?3 WHERE process = ?1 AND id >= ?2 AND kind = 'sampled'"
            " AND (end_ns IS NULL OR end_ns = ?4)",
            INTEGER(home->process), INTEGER(image->first_track), INTEGER(image->batch_until),
            INTEGER(home->until));
    home->until = image->batch_until;
}

void feed_write_batches(struct feed *feed) {
    feed->written_run = feed->run;
    POINTERS_FOR_EACH(struct image, image, feed->images)
        if (image->batch)
            write_image(feed, image);
}

void feed_batches_committed(struct feed *feed) {
    feed->run = feed->written_run;
    for (guint i = feed->images->len; i-- > 0;) {
        struct image *image = feed->images->pdata[i];
        if (image->batch) {
            image->home = image->written;
            image->producer_process = 0;
        }
        g_clear_pointer(&image->batch, batch_free);
        if (image->is_finished)
            g_ptr_array_remove_index(feed->images, i);
    }
}
