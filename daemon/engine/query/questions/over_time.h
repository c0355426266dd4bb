/* over_time.h: `query --every`, which has a row for each zone and period. */
#pragma once

#include "query/question.h"

int over_time_answer(struct catalog *catalog, const struct question *question, struct table *table,
                     struct error *err);
