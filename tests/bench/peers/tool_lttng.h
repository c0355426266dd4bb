/* A zone as two LTTng tracepoints, as small as they can be. LTTng reads this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER zone
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/bench/peers/tool_lttng.h"

#if !defined(TOOL_LTTNG_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TOOL_LTTNG_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(zone, begin, LTTNG_UST_TP_ARGS(uint16_t, site),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint16_t, site, site)))
LTTNG_UST_TRACEPOINT_EVENT(zone, end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())

#endif

#include <lttng/tracepoint-event.h>
