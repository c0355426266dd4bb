/* requests.h: the zones and spans that the filters choose, each as the top of a trace or of a
 * process's part in one. */
#pragma once

#include "export/otlp/span.h"

struct request_choice {
    int64_t over_ns;
    bool with_zones;
    /* For the report: */
    int64_t n_requests, n_malformed, n_shortened;
    int64_t n_without_thread; /* spans that got no zones by their thread */
};

struct request {
    struct otlp_span span;
    GArray *members; /* of struct otlp_span: the zones and spans that belong to it */
};

/* @given is from otlp_given_ids(). */
bool request_is_chosen(const struct request_choice *choice, struct process *process,
                       const struct shipped_zone *shipped, const struct otlp_ids *given);
/* Exports those that ended after the source's checkpoint, and once the process has ended, the zones
 * that never did. */
int requests_export(struct request_choice *choice, struct otlp_source *source, struct error *err);
/* Fills in the members of each struct request, with their ids and their parents'. */
void requests_find_members(struct request_choice *choice, struct otlp_source *source,
                           GArray *requests);
