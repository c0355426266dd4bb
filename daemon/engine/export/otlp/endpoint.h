/* endpoint.h: the OTLP/HTTP receiver of one signal, and the retries that the protocol asks for. */
#pragma once

#include "export/export.h"
#include "export/otlp/settings.h"
#include "fleet/common/http.h"

struct otlp_endpoint {
    const struct export_job *job;
    enum otlp_signal signal;
    bool is_json;
    char *url, *name; /* messages have the name, since a path may hold a token */
    struct http *http;
    struct http_request request;
};

/* From --url and the environment. Leaves *@out NULL if neither has an address for the signal. */
int otlp_endpoint_new(struct otlp_endpoint **out, const struct export_job *job,
                      enum otlp_signal signal, struct error *err);
void otlp_endpoint_free(struct otlp_endpoint *endpoint);
DEFINE_CLEANUP(struct otlp_endpoint *, otlp_endpoint_free)

/* Posts a request of @n_items spans or data points, until the receiver takes or refuses it. Returns
 * how many it rejected, with its words in @err, which are empty if it had none. Fails with:
 * -EFBIG if the request is too large; -EINVAL if the receiver would refuse any request; and
 * -ENOTCONN after the last try, which with --follow is when the export is asked to stop. */
int otlp_endpoint_post(struct otlp_endpoint *endpoint, struct bytes body, int n_items,
                       struct error *err);
