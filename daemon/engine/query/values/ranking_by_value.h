/* ranking_by_value.h: `query --by attr:KEY` and `--by text`. */
#pragma once

#include "query/questions/ranking.h"

int ranking_by_value(struct catalog *catalog, const struct question *question, const char *key,
                     struct table *table, struct error *err);
