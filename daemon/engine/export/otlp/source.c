#include "export/otlp/source.h"

#include "base/text.h"
#include "store/read/provenance.h"
#include "store/read/run_dates.h"

#include <inttypes.h>

static void set_pair(GHashTable *pairs, const char *key, const char *value) {
    g_hash_table_replace(pairs, g_strdup(key), g_strdup(value));
}

int otlp_read_common_attributes(GHashTable *pairs, struct error *err) {
    TRY(otlp_read_pairs(otlp_variable("OTEL_RESOURCE_ATTRIBUTES"), pairs, err));
    const char *service = otlp_variable("OTEL_SERVICE_NAME").value;
    if (service)
        set_pair(pairs, "service.name", service);
    return 0;
}

/* The finaliser of SplitMix64, which is one to one. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t otlp_source_make_id(const struct otlp_source *source, int64_t number, uint64_t salt) {
    return mix(mix(source->seed + (uint64_t)number) + salt) ?: 1;
}

static void copy_pair(void *key, void *value, void *pairs) {
    set_pair(pairs, key, value);
}

/* Of the same key, a label beats the environment, which beats the defaults. */
static GHashTable *resource_attributes(const struct otlp_source *source, const char *host,
                                       GHashTable *common) {
    const struct process *process = source->process;
    GHashTable *pairs = otlp_pairs_new();
    g_autofree char *instance = g_strdup_printf("%016" PRIx64, source->seed);
    set_pair(pairs, "service.name", process->name);
    set_pair(pairs, "service.instance.id", instance);
    set_pair(pairs, "host.name", host);
    set_pair(pairs, "process.executable.name", process->name);
    g_hash_table_foreach(common, copy_pair, pairs);
    g_auto(GStrv) labels = g_strsplit(process->labels, ",", -1);
    for (char **label = labels; *label; label++) {
        g_auto(GStrv) halves = g_strsplit(*label, "=", 2);
        if (halves[0] && halves[1])
            set_pair(pairs, halves[0], halves[1]);
    }
    return pairs;
}

static void write_pair(void *key, void *value, void *out) {
    otlp_attribute(out, 1, key, CELL_STRING(value));
}

void otlp_source_init(struct otlp_source *source, struct process *process, struct otlp_batch *batch,
                      uint64_t fingerprint, const char *host, GHashTable *common) {
    *source =
        (struct otlp_source){process, batch, .seed = mix(mix(fingerprint) + (uint64_t)process->id)};
    g_autoptr(GHashTable) pairs = resource_attributes(source, host, common);
    struct otlp_message out = {.is_json = batch->encoded.is_json};
    size_t resource = otlp_open(&out, 1, "resource");
    otlp_open_list(&out, "attributes");
    g_hash_table_foreach(pairs, write_pair, &out);
    if (!g_hash_table_contains(pairs, "process.pid"))
        otlp_attribute(&out, 1, "process.pid", CELL_INT(process->pid));
    if (!g_hash_table_contains(pairs, "profd.run"))
        otlp_attribute(&out, 1, "profd.run", CELL_INT(process->run->id));
    otlp_close_list(&out);
    otlp_close(&out, resource);
    source->resource = g_bytes_new_take(out.bytes.data, out.bytes.length);
}

/* The wall clock may have been set since the last round. */
void otlp_source_attach(struct otlp_source *source, struct process *process) {
    source->process = process;
    source->unix_offset = provenance_unix_offset(process) - provenance_slept(process);
}

int64_t otlp_source_date(const struct otlp_source *source, int64_t time) {
    return time + source->unix_offset + run_slept_by(source->process->run, time);
}

void otlp_source_clear(struct otlp_source *source) {
    g_clear_pointer(&source->resource, g_bytes_unref);
}

void otlp_source_log_gap(const struct otlp_source *source, const char *what, int64_t start,
                         int64_t end) {
    g_autofree char *words = shipping_describe_gap(source->process, what, start, end);
    log_line("%s", words);
}
