#include "export/otlp/batch.h"

#include "base/text.h"
#include "export/shipper.h"

#include <errno.h>

/* Well under the 1 MiB that proxies, and readers of lines, often allow. */
enum { USUAL_REQUEST_BYTES = 512 << 10 };
enum { TEMPORALITY_DELTA = 1, TEMPORALITY_CUMULATIVE };

struct batch_item {
    GBytes *resource;
    size_t start;
};

static void item_clear(void *item) {
    g_bytes_unref(((struct batch_item *)item)->resource);
}

struct otlp_batch *otlp_batch_new(enum otlp_signal signal, struct otlp_endpoint *endpoint,
                                  struct output *output) {
    struct otlp_batch *batch = g_new(struct otlp_batch, 1);
    *batch = (struct otlp_batch){.signal = signal,
                                 .endpoint = endpoint,
                                 .output = output,
                                 .encoded.is_json = !endpoint || endpoint->is_json,
                                 .items = g_array_new(FALSE, FALSE, sizeof(struct batch_item)),
                                 .request_bytes = USUAL_REQUEST_BYTES};
    g_array_set_clear_func(batch->items, item_clear);
    return batch;
}

void otlp_batch_free(struct otlp_batch *batch) {
    if (!batch)
        return;
    otlp_endpoint_free(batch->endpoint);
    bytes_clear(&batch->encoded.bytes);
    g_array_unref(batch->items);
    g_free(batch);
}

const char *otlp_batch_noun(const struct otlp_batch *batch, int64_t count) {
    return batch->signal == OTLP_TRACES ? text_plural(count, "span", "spans")
                                        : text_plural(count, "data point", "data points");
}

struct otlp_message *otlp_batch_add(struct otlp_batch *batch, GBytes *resource) {
    struct batch_item item = {g_bytes_ref(resource), batch->encoded.bytes.length};
    g_array_append_val(batch->items, item);
    return &batch->encoded;
}

static GBytes *resource_of(const struct otlp_batch *batch, guint item) {
    return g_array_index(batch->items, struct batch_item, item).resource;
}

static size_t start_of(const struct otlp_batch *batch, guint item) {
    return item < batch->items->len ? g_array_index(batch->items, struct batch_item, item).start
                                    : batch->encoded.bytes.length;
}

static void write_items(const struct otlp_batch *batch, guint first, guint end, const char *name,
                        struct otlp_message *out) {
    otlp_open_list(out, name);
    otlp_add_encoded(out, batch->encoded.bytes.data + start_of(batch, first),
                     start_of(batch, end) - start_of(batch, first));
    otlp_close_list(out);
}

static void write_metric(const struct otlp_batch *batch, guint first, guint end,
                         struct otlp_message *out) {
    otlp_open_list(out, "metrics");
    size_t metric = otlp_open(out, 2, NULL);
    otlp_text(out, 1, "name", "profd.zone.duration");
    otlp_text(out, 2, "description", "The durations of the zones and spans that have ended.");
    otlp_text(out, 3, "unit", "s");
    size_t histogram = otlp_open(out, 10, "exponentialHistogram");
    write_items(batch, first, end, "dataPoints", out);
    otlp_uint32(out, 2, "aggregationTemporality",
                batch->is_delta ? TEMPORALITY_DELTA : TEMPORALITY_CUMULATIVE);
    otlp_close(out, histogram);
    otlp_close(out, metric);
    otlp_close_list(out);
}

/* A ResourceSpans or a ResourceMetrics. */
static void write_group(const struct otlp_batch *batch, guint first, guint end,
                        struct otlp_message *out) {
    GBytes *resource = resource_of(batch, first);
    size_t group = otlp_open(out, 1, NULL);
    otlp_add_encoded(out, g_bytes_get_data(resource, NULL), g_bytes_get_size(resource));
    otlp_open_list(out, batch->signal == OTLP_TRACES ? "scopeSpans" : "scopeMetrics");
    size_t scoped = otlp_open(out, 2, NULL), scope = otlp_open(out, 1, "scope");
    otlp_text(out, 1, "name", "profd");
    otlp_close(out, scope);
    if (batch->signal == OTLP_TRACES)
        write_items(batch, first, end, "spans", out);
    else
        write_metric(batch, first, end, out);
    otlp_close(out, scoped);
    otlp_close_list(out);
    otlp_close(out, group);
}

/* Writes a request of the next items, at least one, and returns how many it has. */
static guint write_request(const struct otlp_batch *batch, struct otlp_message *out) {
    if (out->is_json)
        bytes_add_byte(&out->bytes, '{');
    otlp_open_list(out, batch->signal == OTLP_TRACES ? "resourceSpans" : "resourceMetrics");
    guint first = batch->n_done, end = first + 1;
    for (;; end++) {
        bool is_over = end == batch->items->len ||
                       out->bytes.length + start_of(batch, end + 1) - start_of(batch, first) >
                           batch->request_bytes;
        if (is_over || resource_of(batch, end) != resource_of(batch, first)) {
            write_group(batch, first, end, out);
            first = end;
        }
        if (is_over)
            break;
    }
    otlp_close_list(out);
    if (out->is_json)
        bytes_add(&out->bytes, "}\n", 2);
    return end - batch->n_done;
}

static void count_rejected(struct otlp_batch *batch, int rejected, const struct error *words) {
    batch->rejected += rejected;
    if (!words->text[0] || shipper_says_the_same(words->text, batch->last_words.text))
        return;
    batch->last_words = *words;
    if (rejected)
        log_line("%s; %s %s rejected, and will not be sent again", words->text,
                 text_count(rejected).text, otlp_batch_noun(batch, rejected));
    else
        log_line("%s", words->text);
}

static int send_request(struct otlp_batch *batch, struct error *err) {
    struct otlp_message request = {.is_json = batch->encoded.is_json};
    int count = (int)write_request(batch, &request), rejected = 0;
    CLEANUP(bytes_clear) struct bytes body = request.bytes;
    if (batch->endpoint) {
        rejected = otlp_endpoint_post(batch->endpoint, body, count, err);
        if (rejected == -EFBIG && count > 1) {
            /* A body is over the limit by its last resource, which may be most of it. */
            batch->request_bytes = MIN(batch->request_bytes, body.length) / 2;
            return 0;
        }
        TRY(rejected = rejected == -EFBIG ? count : rejected);
        count_rejected(batch, rejected, err);
    } else {
        bytes_add(&batch->output->pending, body.data, body.length);
        output_pace(batch->output);
    }
    batch->accepted += count - rejected;
    batch->n_done += (guint)count;
    return 0;
}

int otlp_batch_send(struct otlp_batch *batch, struct error *err) {
    while (batch->n_done < batch->items->len)
        TRY(send_request(batch, err));
    g_array_set_size(batch->items, batch->n_done = 0);
    batch->encoded.bytes.length = 0;
    return 0;
}

/* Several requests' worth, so that few requests are nearly empty. */
int otlp_batch_send_if_full(struct otlp_batch *batch, struct error *err) {
    return batch->encoded.bytes.length >= 8 * (size_t)USUAL_REQUEST_BYTES
               ? otlp_batch_send(batch, err)
               : 0;
}
