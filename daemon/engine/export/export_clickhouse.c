#include "export/shipper.h"

#include "base/text.h"
#include "fleet/clickhouse/tables.h"
#include "fleet/clickhouse/upload.h"

#include <errno.h>

struct clickhouse_shipper {
    struct shipper rounds;
    struct destination to;
    struct upload *upload; /* NULL until the server has said how far it is */
};

static int ship_round(void *data, const struct shipping_round *round, struct error *err) {
    struct clickhouse_shipper *shipper = data;
    CLEANUP(upload_free) struct upload *upload = STEAL(shipper->upload);
    if (upload && upload->store != round->store)
        g_clear_pointer(&upload, upload_free);
    if (!upload)
        TRY(upload_new(&upload, &shipper->to, round->catalog->database, round->store, err));
    TRY(clickhouse_clock_skew(shipper->to.server, &shipper->to.clock_skew, err));
    TRY(clickhouse_prepare_inserts(shipper->to.server, err));
    TRY(ship_store(upload, round->catalog, round->last_numbered, err));
    shipper->upload = STEAL(upload);
    return 0;
}

static int read_flags(struct clickhouse_shipper *shipper, struct error *err) {
    const struct export_job *job = shipper->rounds.job;
    const struct filter *filter = &job->catalog->filter;
    const char *url = export_flag(job, "url");
    if (!url)
        return error_set(err, -EINVAL, "--format clickhouse needs --url, such as http://HOST:8123");
    if (filter->where)
        return error_set(err, -EINVAL, "--format clickhouse takes no --where");
    shipper->to.ships_zones = export_flag(job, "zones");
    if (!shipper->to.ships_zones && (filter->thread || filter->name || filter->category ||
                                     filter->since.set || filter->until.set || filter->miss))
        return error_set(err, -EINVAL,
                         "summaries are shipped whole; --thread, --zone, --category, --since, "
                         "--until and --miss choose single zones, and need --zones");
    TRY(shipper_read_flags(&shipper->rounds, err));
    shipper->to.host = shipper->rounds.host;
    if ((shipper->to.cluster = export_flag(job, "cluster")))
        TRY(tables_check_cluster_name(shipper->to.cluster, err));
    TRY(clickhouse_new(&shipper->to.server, url, err));
    if (clickhouse_url_count(shipper->to.server) > 1 && !shipper->to.cluster)
        return error_set(err, -EINVAL, "several URLs must be servers of one --cluster");
    return 0;
}

static void report(const struct clickhouse_shipper *shipper) {
    const struct shipped *shipped = &shipper->to.shipped;
    struct table *table = shipper->rounds.job->report;
    g_autofree char *zones = g_strdup_printf(" and %s single %s", text_count(shipped->zones).text,
                                             text_plural(shipped->zones, "zone", "zones"));
    table_set_title(table, "%s %s%s to %s, as host %s", text_count(shipped->summaries).text,
                    text_plural(shipped->summaries, "summary", "summaries"),
                    shipper->to.ships_zones ? zones : "", clickhouse_name(shipper->to.server),
                    shipper->to.host);
    if (!shipped->summaries && !shipped->zones)
        table_note(table, NOTE_EMPTY,
                   g_hash_table_size(shipper->upload->checkpoints)
                       ? "The server already had all that was to be shipped."
                       : "The store has no process to ship.");
}

static int ship(struct export_job *job, struct error *err) {
    struct clickhouse_shipper shipper = {{job, ship_round, &shipper}};
    int result = read_flags(&shipper, err);
    if (result == 0)
        result = shipper_run(&shipper.rounds, err);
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
            SHIPPER_FLAGS,
            {"cluster", 0, "NAME", "create ClickHouse's tables across this cluster"},
            {0},
        },
    .can_follow = true,
    .delivers_itself = true,
    .keeps_own_place = true,
};
