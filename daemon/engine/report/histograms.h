/* histograms.h: how long each call took, as <figure> elements that charts.js draws. */
#pragma once

#include "store/read/selection.h"
#include "table/table.h"

#include <stdio.h>

/* A figure for each of @ranking's present rows, in their order. Its columns are those of `query`.
 */
void histograms_write(struct selection *selection, const struct table *ranking, FILE *out);
