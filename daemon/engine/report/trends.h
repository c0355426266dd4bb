/* trends.h: frame times, plots and live memory over time, as <figure> elements that
 * web/report/trend.ts draws. Time is cut into a fixed number of slots, each of which keeps its
 * least, mean and greatest value, so one slow frame among millions still shows. */
#pragma once

#include "export/export.h"

#include <stdio.h>

enum trend_kind { TREND_FRAMES, TREND_PLOTS, TREND_VITALS, TREND_MEMORY, TREND_KINDS };

struct trends;

/* Errors are left for catalog_check(). */
struct trends *trends_read(struct catalog *catalog);
void trends_free(struct trends *trends);
DEFINE_CLEANUP(struct trends *, trends_free)
void trends_write(const struct trends *trends, enum trend_kind kind, const struct export_job *job,
                  FILE *out);
