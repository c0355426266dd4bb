/* The shipper: rounds of shipping, with pauses between them, and longer ones after failures. */
#include "export/export.h"

#include "base/text.h"
#include "fleet/clickhouse/tables.h"
#include "fleet/clickhouse/upload.h"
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

struct shipper {
    struct export_job *job;
    struct destination to;
    struct upload *upload; /* NULL until the server has said how far it is */
    int64_t interval_us;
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
static int ship_round(struct shipper *shipper, struct error *err) {
    const struct export_job *job = shipper->job;
    TRY(settle(job, err));
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, job->catalog->database->path, err));
    database->has_no_writer = !job->follow && job->catalog->database->has_no_writer;
    int64_t store = shipping_store_id(database);
    int64_t last = database_last_id(database, "process");
    TRY(database_check(database, err));
    CLEANUP(upload_free) struct upload *upload = STEAL(shipper->upload);
    if (upload && upload->store != store)
        g_clear_pointer(&upload, upload_free);
    if (!upload)
        TRY(upload_new(&upload, &shipper->to, database, store, err));
    TRY(clickhouse_clock_skew(shipper->to.server, &shipper->to.clock_skew, err));
    TRY(clickhouse_prepare_inserts(shipper->to.server, err));
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, database, &job->catalog->filter, err));
    TRY(wait_for_names(job, database, err));
    TRY(ship_store(upload, catalog, last, export_flag(job, "zones"), err));
    shipper->upload = STEAL(upload);
    return 0;
}

/* Adds jitter, so that hosts that started or failed together do not keep shipping together. */
static int64_t about(int64_t us) {
    return (int64_t)((double)us * g_random_double_range(0.75, 1.0));
}

/* Failures that differ only in numbers, such as how long the attempt took, are logged once. */
static bool says_the_same(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, G_CSET_DIGITS);
        b += strspn(b, G_CSET_DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static int ship_until_stopped(struct shipper *shipper, struct error *err) {
    bool follow = shipper->job->follow;
    struct error logged = {""};
    int64_t retry_us = FIRST_RETRY_US;
    for (int tries = 1;; tries++) {
        bool is_last = export_is_asked_to_stop();
        int result = ship_round(shipper, err);
        if (is_last || result == -EINVAL ||
            (!follow && (result == 0 || tries == TRIES_WITHOUT_FOLLOW)))
            return result;
        if (result == 0 && logged.text[0])
            log_line("shipping again");
        if (result < 0 && follow && !says_the_same(err->text, logged.text))
            log_line("%s; the store keeps what is not shipped, and shipping will be tried again",
                     err->text);
        logged = result < 0 ? *err : (struct error){""};
        pause_for(about(result < 0 ? retry_us : shipper->interval_us));
        retry_us = result < 0 ? MIN(2 * retry_us, LONGEST_RETRY_US) : FIRST_RETRY_US;
    }
}

static int read_flags(struct shipper *shipper, struct error *err) {
    const struct export_job *job = shipper->job;
    const struct filter *filter = &job->catalog->filter;
    const char *url = export_flag(job, "url"), *interval = export_flag(job, "interval"),
               *host = export_flag(job, "host");
    if (!url)
        return error_set(err, -EINVAL, "--format clickhouse needs --url, such as http://HOST:8123");
    if (!export_flag(job, "zones") && (filter->thread || filter->name || filter->category ||
                                       filter->since.set || filter->until.set || filter->miss))
        return error_set(err, -EINVAL,
                         "summaries are shipped whole; --thread, --zone, --category, --since, "
                         "--until and --miss choose single zones, and need --zones");
    uint64_t ns = USUAL_INTERVAL_US * UINT64_C(1000);
    if (interval && (!quantity_parse_time(interval, strlen(interval), &ns) || ns < 1000000))
        return error_set(err, -EINVAL, "--interval takes a time from 1ms up, such as 30s, not '%s'",
                         interval);
    if (interval && !job->follow)
        return error_set(err, -EINVAL, "--interval needs --follow");
    if (host && !host[0])
        return error_set(err, -EINVAL, "--host takes a name, not ''");
    shipper->interval_us = (int64_t)(ns / 1000);
    shipper->to.host = host ? host : g_get_host_name();
    if ((shipper->to.cluster = export_flag(job, "cluster")))
        TRY(tables_check_cluster_name(shipper->to.cluster, err));
    TRY(clickhouse_new(&shipper->to.server, url, err));
    if (clickhouse_url_count(shipper->to.server) > 1 && !shipper->to.cluster)
        return error_set(err, -EINVAL, "several URLs must be servers of one --cluster");
    return 0;
}

static void report(const struct shipper *shipper) {
    const struct shipped *shipped = &shipper->to.shipped;
    struct table *table = shipper->job->report;
    g_autofree char *zones = g_strdup_printf(" and %s single %s", text_count(shipped->zones).text,
                                             text_plural(shipped->zones, "zone", "zones"));
    table_set_title(table, "%s %s%s to %s, as host %s", text_count(shipped->summaries).text,
                    text_plural(shipped->summaries, "summary", "summaries"),
                    export_flag(shipper->job, "zones") ? zones : "",
                    clickhouse_name(shipper->to.server), shipper->to.host);
    if (!shipped->summaries && !shipped->zones)
        table_note(table, NOTE_EMPTY,
                   g_hash_table_size(shipper->upload->checkpoints)
                       ? "The server already had all that was to be shipped."
                       : "The store has no process to ship.");
}

static int ship(struct export_job *job, struct error *err) {
    struct shipper shipper = {.job = job};
    int result = read_flags(&shipper, err);
    if (result == 0)
        result = ship_until_stopped(&shipper, err);
    if (result == 0)
        report(&shipper);
    upload_free(shipper.upload);
    clickhouse_free(shipper.to.server);
    return result;
}

const struct exporter exporter_clickhouse = {
    .name = "clickhouse",
    .summary = "every run's summaries, shipped to a server for `query --clickhouse`",
    .write = ship,
    .flags =
        (const struct flag[]){
            {"url", 0, "URL[,URL]", "the HTTP address of ClickHouse, or of a cluster's servers"},
            {"cluster", 0, "NAME", "create ClickHouse's tables across this cluster"},
            {"host", 0, "NAME", "what to call this machine, in place of its host name"},
            {"zones", 0, NULL, "ship single zones too; the filters choose which"},
            {"interval", 0, "TIME", "with --follow, ship this often; 10s by default"},
            {0},
        },
    .can_follow = true,
    .delivers_itself = true,
    .keeps_own_place = true,
};
