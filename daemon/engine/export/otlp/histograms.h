/* histograms.h: a process's durations by name, as exponential histograms. There is a data point at
 * the end of each window, and one at the process's last stored time. */
#pragma once

#include "export/otlp/source.h"

struct otlp_histograms;

struct otlp_histograms *otlp_histograms_new(void);
void otlp_histograms_free(struct otlp_histograms *histograms);
/* Adds the points that are new since the last call. With @is_quiet it only takes note of them. */
int otlp_histograms_export(struct otlp_histograms *histograms, struct otlp_source *source,
                           bool is_quiet, struct error *err);
