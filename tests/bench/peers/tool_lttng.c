/* LTTng-UST. Its own library, preloaded, has the hooks for -finstrument-functions. */
#define _LGPL_SOURCE /* inlines the tracepoints' locking */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tool_lttng.h"

#include "tool.h"

/* The library's constructor has waited. */
void tool_wait_for_collector(void) {}

void tool_write_zones(long count) {
    for (long i = 0; i < count; i++) {
        lttng_ust_tracepoint(zone, begin, 1);
        lttng_ust_tracepoint(zone, end);
    }
}
