#include "export/shipper.h"

#include "store/read/shipping.h"

#include "proto/quantity.h"

#include <errno.h>

enum {
    USUAL_INTERVAL_US = 10000000,
    FIRST_RETRY_US = 250000,
    LONGEST_RETRY_US = 60000000,
    NAMING_US = 1000000,
    NAP_US = 100000,
    TRIES_WITHOUT_FOLLOW = 3,
};

static void pause_for(int64_t us) {
    for (; us > 0 && !export_is_asked_to_stop(); us -= NAP_US)
        g_usleep((gulong)MIN(us, NAP_US));
}

/* A daemon that has stopped has nothing more to store or to name. */
static int settle(const struct export_job *job, struct error *err) {
    int result = job->settle ? job->settle(err) : 0;
    return result == -ENOENT ? 0 : result;
}

/* A function is stored under its address, and named a moment later. A shipped name cannot be
 * changed, so this waits for the daemon. */
static int wait_for_names(const struct export_job *job, struct database *database,
                          struct error *err) {
    if (!job->settle && !job->catalog->database->has_no_writer &&
        shipping_has_unnamed_sites(database))
        g_usleep(NAMING_US);
    return settle(job, err);
}

/* The store is opened again for each round, since the daemon may have been restarted with another
 * store. */
static int run_round(const struct shipper *shipper, struct error *err) {
    const struct export_job *job = shipper->job;
    TRY(settle(job, err));
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, job->catalog->database->path, err));
    database->has_no_writer = !job->follow && job->catalog->database->has_no_writer;
    int64_t store = shipping_store_id(database);
    int64_t last = database_last_id(database, "process");
    TRY(database_check(database, err));
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, database, &job->catalog->filter, err));
    TRY(wait_for_names(job, database, err));
    return shipper->ship_round(shipper->data, &(struct shipping_round){catalog, store, last}, err);
}

/* Adds jitter, so that hosts that started or failed together do not keep shipping together. */
static int64_t about(int64_t us) {
    return (int64_t)((double)us * g_random_double_range(0.75, 1.0));
}

bool shipper_says_the_same(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, G_CSET_DIGITS);
        b += strspn(b, G_CSET_DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

void backoff_wait(struct backoff *backoff, const struct export_job *job,
                  const struct error *failure, int64_t asked_us) {
    if (job->follow && !shipper_says_the_same(failure->text, backoff->logged.text)) {
        log_line("%s; the store keeps what is not shipped, and shipping will be tried again",
                 failure->text);
        backoff->logged = *failure;
    }
    int64_t doubled = (int64_t)FIRST_RETRY_US << MIN(backoff->failures, 16);
    backoff->failures++;
    pause_for(asked_us + about(MIN(doubled, LONGEST_RETRY_US)));
}

void backoff_succeed(struct backoff *backoff) {
    if (backoff->logged.text[0])
        log_line("shipping again");
    *backoff = (struct backoff){0};
}

int shipper_run(const struct shipper *shipper, struct error *err) {
    bool follow = shipper->job->follow;
    for (struct backoff backoff = {0};;) {
        bool is_last = export_is_asked_to_stop();
        int result = run_round(shipper, err);
        if (is_last || result == -EINVAL ||
            (!follow && (result == 0 || backoff.failures + 1 == TRIES_WITHOUT_FOLLOW)))
            return result;
        if (result < 0) {
            backoff_wait(&backoff, shipper->job, err, 0);
        } else {
            backoff_succeed(&backoff);
            pause_for(about(shipper->interval_us));
        }
    }
}

int shipper_read_flags(struct shipper *shipper, struct error *err) {
    const struct export_job *job = shipper->job;
    const char *interval = export_flag(job, "interval"), *host = export_flag(job, "host");
    uint64_t ns = USUAL_INTERVAL_US * UINT64_C(1000);
    if (interval && (!quantity_parse_time(interval, strlen(interval), &ns) || ns < 1000000))
        return error_set(err, -EINVAL, "--interval takes a time from 1ms up, such as 30s, not '%s'",
                         interval);
    if (interval && !job->follow)
        return error_set(err, -EINVAL, "--interval needs --follow");
    if (host && !host[0])
        return error_set(err, -EINVAL, "--host takes a name, not ''");
    shipper->interval_us = (int64_t)(ns / 1000);
    shipper->host = host ? host : g_get_host_name();
    return 0;
}
