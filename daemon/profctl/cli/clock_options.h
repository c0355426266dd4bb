/* clock_options.h: turns the dates and times of day in a command's options into "@SECONDS". The
 * engine, and a daemon in another time zone, then read what the user meant. */
#pragma once

#include "base/error.h"

#include <glib.h>
#include <stdbool.h>

/* Rewrites since, until and at in @values, with new texts from @texts. A time of day without a
 * date takes its day from the runs of @store, which is NULL for the usual one. A fleet has no
 * runs to go by. */
int clock_options_resolve(GHashTable *values, const char *store, bool is_fleet, GStringChunk *texts,
                          struct error *err);
