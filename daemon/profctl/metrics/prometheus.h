/* prometheus.h: writing Prometheus's text format, and the metrics that profd has. A name is given
 * without its prefix "profd_". A metric's samples must follow its head, with no others between. */
#pragma once

#include "store/db/database.h"
#include "table/table.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The type is a counter if @name ends in "_total", and otherwise a gauge. */
void prometheus_head(GString *out, const char *name, const char *help);
void prometheus_histogram_head(GString *out, const char *name, const char *help);
/* Appends a label to @labels. @value is a text or an integer. */
void prometheus_label(GString *labels, const char *name, struct cell value);
/* @value is an integer, a boolean or a real. */
void prometheus_sample(GString *out, const char *name, const char *labels, struct cell value);
/* Writes @text to standard output. */
int prometheus_print(const GString *text, struct error *err);

/* These two take the answer of `profctl status`. */
void prometheus_add_daemon(GString *out, const struct table *status);
void prometheus_add_processes(GString *out, const struct table *status);

void prometheus_add_zones(GString *out, struct database *database);
void prometheus_add_watches(GString *out, struct database *database);
