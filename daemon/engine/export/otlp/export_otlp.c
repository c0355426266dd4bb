/* OpenTelemetry's protocol. A receiver keeps no checkpoint, so a follower keeps its own in memory,
 * and starts at the present. */
#include "export/otlp/histograms.h"
#include "export/otlp/requests.h"
#include "export/shipper.h"

#include "base/text.h"
#include "store/read/provenance.h"

#include "proto/quantity.h"

#include <errno.h>
#include <inttypes.h>

/* How far one process has been exported. */
struct progress {
    struct otlp_source sources[OTLP_SIGNALS];
    struct otlp_histograms *histograms; /* NULL once the process is done with */
    int64_t lost; /* zones that the program dropped, as far as they have been logged */
    bool is_past; /* what it has stored so far is not to be exported */
};

struct otlp_export {
    struct shipper shipper;
    struct otlp_batch *batches[OTLP_SIGNALS]; /* NULL for a signal that is not wanted */
    struct request_choice choice;
    GHashTable *common_attributes;
    GHashTable *progress;         /* by process id */
    int64_t store, last_numbered; /* as of the last round */
    bool skips_past;              /* in the next round */
};

static void progress_finish(struct progress *progress) {
    for (int signal = 0; signal < OTLP_SIGNALS; signal++)
        otlp_source_clear(&progress->sources[signal]);
    g_clear_pointer(&progress->histograms, otlp_histograms_free);
}

static void progress_free(void *progress) {
    progress_finish(progress);
    g_free(progress);
}

static struct progress *progress_new(struct otlp_export *export, struct process *process,
                                     uint64_t fingerprint) {
    struct progress *progress = g_new0(struct progress, 1);
    if (export->skips_past && shipping_has_ended(process))
        return progress;
    progress->histograms = otlp_histograms_new();
    progress->is_past = export->skips_past;
    for (int signal = 0; signal < OTLP_SIGNALS; signal++)
        if (export->batches[signal])
            otlp_source_init(&progress->sources[signal], process, export->batches[signal],
                             fingerprint, export->shipper.host, export->common_attributes);
    if (export->skips_past)
        progress->sources[OTLP_TRACES].chunk = shipping_newest_chunk(process);
    return progress;
}

static gboolean has_left_store(void *id, void *progress, void *fingerprints) {
    if (g_hash_table_contains(fingerprints, id))
        return FALSE;
    if (((struct progress *)progress)->histograms)
        log_line("retention or `profctl rm` took the rest of a process before it could be shipped");
    return TRUE;
}

static void log_losses(struct progress *progress, const struct process *process) {
    int64_t time, lost = shipping_count_lost_zones(process, &time), more = lost - progress->lost;
    if (more > 0 && !progress->is_past)
        log_line("%s (pid %" PRId64 ") dropped %s %s, which traces and histograms lack",
                 process->name, process->pid, text_count(more).text,
                 text_plural(more, "zone", "zones"));
    progress->lost = lost;
}

static int export_process(struct otlp_export *export, struct progress *progress,
                          struct process *process, struct error *err) {
    struct otlp_source *traces = &progress->sources[OTLP_TRACES],
                       *metrics = &progress->sources[OTLP_METRICS];
    otlp_source_attach(traces, process);
    otlp_source_attach(metrics, process);
    if (export->shipper.job->follow)
        log_losses(progress, process);
    if (traces->batch)
        TRY(requests_export(&export->choice, traces, err));
    if (metrics->batch)
        TRY(otlp_histograms_export(progress->histograms, metrics, progress->is_past, err));
    progress->is_past = false;
    TRY(catalog_check(process->catalog, err));
    if (shipping_has_ended(process))
        progress_finish(progress);
    return 0;
}

static int export_catalog(struct otlp_export *export, struct catalog *catalog, struct error *err) {
    g_autoptr(GHashTable) fingerprints = provenance_fingerprints(catalog->database);
    TRY(catalog_check(catalog, err));
    g_hash_table_foreach_remove(export->progress, has_left_store, fingerprints);
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        uint64_t id = (uint64_t)process->id, fingerprint = (uintptr_t)map_get(fingerprints, id);
        if (fingerprint && !map_get(export->progress, id))
            map_set(export->progress, id, progress_new(export, process, fingerprint));
    }
    export->skips_past = false;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        struct progress *progress = map_get(export->progress, (uint64_t)process->id);
        if (progress && progress->histograms)
            TRY(export_process(export, progress, process, err));
    }
    for (int signal = 0; signal < OTLP_SIGNALS; signal++)
        if (export->batches[signal])
            TRY(otlp_batch_send(export->batches[signal], err));
    return 0;
}

static void log_unseen(const struct otlp_export *export, const struct shipping_round *round) {
    int64_t count = shipping_count_removed(round->catalog->database, export->last_numbered,
                                           round->last_numbered);
    if (count > 0)
        log_line("retention or `profctl rm` took %s whole %s before %s could be shipped",
                 text_count(count).text, text_plural(count, "process", "processes"),
                 text_plural(count, "it", "they"));
}

static int ship_round(void *data, const struct shipping_round *round, struct error *err) {
    struct otlp_export *export = data;
    bool is_first = export->skips_past;
    if (round->store != export->store)
        g_hash_table_remove_all(export->progress);
    else
        log_unseen(export, round);
    export->store = round->store;
    export->last_numbered = round->last_numbered;
    TRY(export_catalog(export, round->catalog, err));
    if (is_first)
        log_at(LOG_LEVEL_INFO, "following from now on; --since starts earlier");
    struct output *output = export->shipper.job->output;
    if (output)
        output_publish(output);
    return output && output->failure ? -EINVAL : 0;
}

static int open_batches(struct otlp_export *export, struct error *err) {
    const struct export_job *job = export->shipper.job;
    int only;
    TRY(only = otlp_choose((struct otlp_setting){"--signal", export_flag(job, "signal")},
                           (const char *[]){"both", "traces", "metrics", NULL}, err));
    for (int signal = 0; signal < OTLP_SIGNALS; signal++) {
        struct otlp_endpoint *endpoint = NULL;
        if (only && only != signal + 1)
            continue;
        if (!job->output)
            TRY(otlp_endpoint_new(&endpoint, job, signal, err));
        if (endpoint || job->output)
            export->batches[signal] = otlp_batch_new(signal, endpoint, job->output);
    }
    if (!export->batches[OTLP_TRACES] && !export->batches[OTLP_METRICS])
        return error_set(err, -EINVAL,
                         "--post needs an address in OTEL_EXPORTER_OTLP_ENDPOINT; or give --url, "
                         "such as http://HOST:4318");
    if (!export->batches[OTLP_METRICS])
        return 0;
    /* For a histogram, "lowmemory" means deltas too. */
    int temporality;
    TRY(temporality =
            otlp_choose(otlp_variable("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"),
                        (const char *[]){"cumulative", "delta", "lowmemory", NULL}, err));
    export->batches[OTLP_METRICS]->is_delta = temporality > 0;
    return 0;
}

static int read_flags(struct otlp_export *export, struct error *err) {
    const struct export_job *job = export->shipper.job;
    const char *over = export_flag(job, "over");
    uint64_t ns = 0;
    if (over && !quantity_parse_time(over, strlen(over), &ns))
        return error_set(err, -EINVAL, "--over takes a time, such as 50ms, not '%s'", over);
    export->choice.over_ns = (int64_t)MIN(ns, TRACE_MAX_TIME);
    export->choice.with_zones = export_flag(job, "zones");
    export->skips_past =
        job->follow && !job->catalog->filter.since.set && !job->catalog->filter.miss;
    TRY(shipper_read_flags(&export->shipper, err));
    TRY(otlp_read_common_attributes(export->common_attributes, err));
    return open_batches(export, err);
}

static void note_requests(const struct request_choice *choice, struct table *table) {
    if (choice->n_requests == 0)
        table_note(table, NOTE_EMPTY,
                   "No request was chosen. Without --zone, the requests are the spans, and the "
                   "zones that have a trace id.");
    if (choice->n_malformed)
        table_note(table, NOTE_DETAIL,
                   "Spans with a malformed id, which was kept as a plain attribute: %s.",
                   text_count(choice->n_malformed).text);
    if (choice->n_shortened)
        table_note(table, NOTE_DETAIL,
                   "Requests with too many zones, of which the longest were kept: %s.",
                   text_count(choice->n_shortened).text);
    if (choice->n_without_thread)
        table_note(table, NOTE_DETAIL,
                   "Requests that moved between threads or shared one, and so have only the zones "
                   "with their trace id: %s.",
                   text_count(choice->n_without_thread).text);
}

/* Without --follow, it fails if the receiver rejected anything. */
static int report(const struct otlp_export *export, struct error *err) {
    const struct export_job *job = export->shipper.job;
    g_autoptr(GString) counts = g_string_new(NULL);
    bool has_rejected = false;
    for (int signal = 0; signal < OTLP_SIGNALS; signal++) {
        const struct otlp_batch *batch = export->batches[signal];
        if (!batch)
            continue;
        g_string_append_printf(counts, "%s%s %s", counts->len ? " and " : "",
                               text_count(batch->accepted).text,
                               otlp_batch_noun(batch, batch->accepted));
        if (batch->endpoint)
            g_string_append_printf(counts, " to %s", batch->endpoint->name);
        if (batch->rejected)
            g_string_append_printf(counts, " (%s more rejected)", text_count(batch->rejected).text);
        has_rejected |= batch->rejected > 0;
    }
    if (has_rejected && !job->follow)
        return error_set(err, -EREMOTEIO, "exported only %s", counts->str);
    g_autofree char *run = g_strdup(job->report->title);
    table_set_title(job->report, "%s%s%s", counts->str, job->follow ? "" : ", of ",
                    job->follow ? "" : run);
    if (export->batches[OTLP_TRACES])
        note_requests(&export->choice, job->report);
    return 0;
}

static int write_otlp(struct export_job *job, struct error *err) {
    g_autoptr(GHashTable) common_attributes = otlp_pairs_new();
    g_autoptr(GHashTable) progress = map_new(progress_free);
    struct otlp_export export = {
        {job, ship_round, &export}, .common_attributes = common_attributes, .progress = progress};
    int result = read_flags(&export, err);
    if (result == 0)
        result = job->follow ? shipper_run(&export.shipper, err)
                             : export_catalog(&export, job->catalog, err);
    if (result == 0)
        result = report(&export, err);
    for (int signal = 0; signal < OTLP_SIGNALS; signal++)
        otlp_batch_free(export.batches[signal]);
    return result;
}

const struct exporter exporter_otlp = {
    .name = "otlp",
    .summary = "requests as traces, and histograms, for OpenTelemetry",
    .write = write_otlp,
    .flags =
        (const struct flag[]){
            SHIPPER_FLAGS,
            {"post", 0, NULL, "post to the address in OTEL_EXPORTER_OTLP_ENDPOINT"},
            {"over", 0, "TIME", "only the requests that last this long or longer"},
            {"signal", 0, "traces|metrics", "only one of the two"},
            {0},
        },
    .delivery_flags = {"url", "post"},
    .can_follow = true,
    .follows_by_shipping = true,
};
