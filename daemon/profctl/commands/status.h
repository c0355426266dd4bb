/* status.h: reading the daemon's status, which may be an older or a newer daemon's. */
#pragma once

#include "base/error.h"
#include "table/table.h"

static inline const char *status_text(struct cell cell) {
    return cell.type == CELL_TEXT ? cell.text : "";
}

/* A sink that writes a status to standard output in Prometheus's text format. */
struct sink *prometheus_sink_new(void);
void prometheus_sink_free(struct sink *sink);
DEFINE_CLEANUP(struct sink *, prometheus_sink_free)
