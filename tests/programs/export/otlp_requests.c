/* otlp-requests MODE: requests for the OTLP export. See main() for the modes. */
#include <profd/profd.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TRACE "0123456789abcdef00000000000000aa"
#define OTHER_TRACE "0123456789abcdef00000000000000bb"

static void leaf(const char *name) {
    profd_zone_end(profd_zone_begin_named(NULL, name, PROFD_TO_NUL));
}

static void holder(const char *name, const char *trace, const char *inner) {
    profd_zone zone = profd_zone_begin_named(NULL, name, PROFD_TO_NUL);
    leaf(inner);
    PROFD_ATTR(zone, "trace_id", trace);
    profd_zone_end(zone);
}

static void *help(void *unused) {
    leaf("unrelated");
    holder("helper", TRACE, "fetch");
    holder("stranger", OTHER_TRACE, "not ours");
    return unused;
}

static void on_another_thread(void *(*work)(void *), void *data) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, data);
    pthread_join(thread, NULL);
}

static void traced(void) {
    PROFD_ZONE_AS(request, "request");
    {
        PROFD_ZONE("db");
        leaf("parse");
    }
    holder("stranger", OTHER_TRACE, "not ours");
    on_another_thread(help, NULL);
    PROFD_ATTR(request, "traceparent", "00-" TRACE "-00000000000000cc-01");
    PROFD_ATTR(request, "tracestate", "shop=1");
    PROFD_ATTR(request, "span_id", UINT64_C(0xf0000000000000dd));
    PROFD_ATTR(request, "span.kind", "server");
    PROFD_ATTR(request, "error", "no stock");
    PROFD_ATTR(request, "route", "/\"cart\"\n\u00e9");
    PROFD_ATTR(request, "change", INT64_MIN);
    PROFD_ATTR(request, "share", 0.1);
    PROFD_ATTR(request, "limit", (double)INFINITY);
    PROFD_ATTR(request, "cached", (_Bool)0);
    PROFD_ATTR(request, "thread.name", "mine");
}

static void *end_span(void *span) {
    leaf("of another");
    PROFD_SPAN_END(*(profd_span *)span);
    return NULL;
}

static profd_span begin_job(const char *kind) {
    profd_span span = PROFD_SPAN_BEGIN("job");
    PROFD_ATTR(span, "kind", kind);
    return span;
}

static void jobs(void) {
    profd_span lone = begin_job("lone");
    leaf("step");
    PROFD_SPAN_END(lone);
    profd_span first = begin_job("first"), second = begin_job("second");
    PROFD_ATTR(second, "trace_id", TRACE);
    leaf("of either");
    holder("resumed", TRACE, "step");
    PROFD_SPAN_END(first);
    PROFD_SPAN_END(second);
    profd_span moved = begin_job("moved");
    on_another_thread(end_span, &moved);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "traced") == 0)
        traced();
    if (strcmp(mode, "jobs") == 0)
        jobs();
    if (strcmp(mode, "stuck") == 0) {
        profd_zone_begin_named(NULL, "request", PROFD_TO_NUL);
        leaf("parse");
        profd_zone_begin_named(NULL, "db", PROFD_TO_NUL);
        _exit(0);
    }
    /* Each line is a request's "KEY VALUE". */
    char key[32], value[128];
    while (strcmp(mode, "lines") == 0 && scanf("%31s %127s", key, value) == 2) {
        PROFD_ZONE_AS(request, "request");
        PROFD_ATTR(request, (const char *)key, (const char *)value);
    }
}
