/* histograms.h: how long each call took, as <figure> elements that charts.js draws. */
#pragma once

#include "store/read/catalog.h"
#include "table/table.h"

#include <stdio.h>

/* A figure for each of @ranking's present rows, in their order. Its columns are those of `query`.
 */
void histograms_write(struct catalog *catalog, const struct table *ranking, FILE *out);
