/* batch.h: the spans or data points on their way out. It wraps them in requests of a bounded size,
 * and posts those or writes them as lines of JSON. */
#pragma once

#include "export/otlp/endpoint.h"
#include "export/otlp/message.h"

struct otlp_batch {
    enum otlp_signal signal;
    bool is_delta;                  /* for histograms; else they are cumulative */
    struct otlp_endpoint *endpoint; /* which the batch owns; if NULL, it writes to the output */
    struct output *output;
    struct otlp_message encoded; /* the items, one after another */
    GArray *items;
    guint n_done;
    size_t request_bytes;
    int64_t accepted, rejected;
    struct error last_words; /* of the receiver */
};

struct otlp_batch *otlp_batch_new(enum otlp_signal signal, struct otlp_endpoint *endpoint,
                                  struct output *output);
void otlp_batch_free(struct otlp_batch *batch);

/* Returns where to write one Span or ExponentialHistogramDataPoint, as an element of a list.
 * @resource is the field of that name, in the batch's encoding. */
struct otlp_message *otlp_batch_add(struct otlp_batch *batch, GBytes *resource);
/* After a failure, what was not sent stays in the batch. */
int otlp_batch_send(struct otlp_batch *batch, struct error *err);
int otlp_batch_send_if_full(struct otlp_batch *batch, struct error *err);
/* "span" or "data points". */
const char *otlp_batch_noun(const struct otlp_batch *batch, int64_t count);
